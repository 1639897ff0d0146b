"""The report's tables."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ratecast_data.names import BANKS
from ratecast_studies.results import Results
from ratecast_studies.scores import (
    SCORES,
    Score,
    arrays,
    brier,
    diebold_mariano,
    interval,
    log_loss,
    macro_f1,
)

Rows = Iterator[dict[str, Any]]

_HEADLINE: dict[str, Score] = {"week": macro_f1, "next_meeting": log_loss}
_BEST_BASELINES = {"week": ("decision_counts",), "next_meeting": ("rate_trends", "decision_trends")}
_PERIODS = (  # the paper's regimes, then the folds
    *((2009, 2009), (2010, 2015), (2016, 2024)),
    *((2009, 2012), (2013, 2016), (2017, 2020), (2021, 2024)),
)
_CONTESTS = (
    ("week", "served", "decision_counts"),
    ("week", "served", "decision_trends"),
    ("week", "served", "served_without_network"),
    ("week", "network", "tfidf"),
    ("week", "network", "longformer_lora"),
    ("next_meeting", "served", "class_frequencies"),
    ("next_meeting", "served", "rate_trends"),
    ("next_meeting", "served", "decision_trends"),
    ("next_meeting", "served", "served_without_network"),
    ("next_meeting", "served", "longformer_lora"),
    ("next_meeting", "served_with_yield", "decision_trends_yield"),
)


def select(rows: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    for column, value in wanted.items():
        rows = rows[rows[column] == value]
    return rows


def _groups(rows: pd.DataFrame, *columns: str) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """By bank, then by `columns` in the order in which their values first appear."""
    for bank in BANKS:
        for values, group in select(rows, bank=bank).groupby(list(columns), sort=False):
            names = (column.capitalize() for column in columns)
            yield {"Bank": bank.upper(), **dict(zip(names, values, strict=True))}, group


def _with_interval(score: Score, rows: pd.DataFrame) -> str:
    p, y = arrays(rows)
    low, high = interval(score, p, y)
    return f"{score(p, y):.3f} ({low:.2f}-{high:.2f})"


def _all_scores(rows: pd.DataFrame, target: str) -> Rows:
    for names, group in _groups(select(rows, target=target), "model"):
        scores = {name: _with_interval(score, group) for name, score in SCORES.items()}
        yield names | {"n": len(group)} | scores


def week(results: Results) -> Rows:
    return _all_scores(results.statements(), "week")


def next_meeting(results: Results) -> Rows:
    return _all_scores(results.statements(), "next_meeting")


def from_2017(results: Results) -> Rows:
    for names, group in _groups(results.from_2017(), "model"):
        week, ahead = select(group, target="week"), select(group, target="next_meeting")
        yield names | {
            "Week macro-F1": _with_interval(macro_f1, week),
            "Week log loss": _with_interval(log_loss, week),
            "Next-meeting log loss": _with_interval(log_loss, ahead) if len(ahead) else "",
        }


def significance(results: Results) -> Rows:
    for target, model, rival in _CONTESTS:
        if rival == "longformer_lora" and "longformer" not in results:
            continue
        rows = results.from_2017() if rival == "longformer_lora" else results.statements()
        row = {"Target": target, "Model": model, "Against": rival}
        for bank in BANKS:
            contest = select(rows, target=target, bank=bank)
            (p, y), (other, _) = (arrays(select(contest, model=name)) for name in (model, rival))
            for name, score in (("Brier", brier), ("log loss", log_loss)):
                statistic, chance = diebold_mariano(score, p, other, y)
                row[f"{bank.upper()} {name}"] = f"{statistic:+.2f} ({chance:.3f})"
        yield row


def moves(results: Results) -> Rows:
    def count(happened: Any) -> str:
        return f"{happened.sum()} of {len(happened)}"

    for target, baselines in _BEST_BASELINES.items():
        rows = select(results.statements(), target=target)
        shown = rows.model.isin(("served", "served_with_yield", "network", *baselines))
        for names, group in _groups(rows[shown], "target", "model"):
            called, actual = (part.argmax(1) - 1 for part in arrays(group))
            right, changed = called == actual, np.diff(actual, prepend=actual[0]) != 0
            yield names | {
                "Moves called": count(right[actual != 0]),
                "False alarms": count(~right[actual == 0]),
                "Turning points called": count(right[changed & (actual != 0)]),
            }


def periods(results: Results) -> Rows:
    for target, baselines in _BEST_BASELINES.items():
        rows = select(results.statements(), target=target)
        shown = rows.model.isin(("served", "network", *baselines))
        for names, group in _groups(rows[shown], "target", "model"):
            yield names | {
                f"{first}-{last}".removesuffix(f"-{first}"): _HEADLINE[target](
                    *arrays(within)
                ).item()
                for first, last in _PERIODS
                if len(within := group[group.year.between(first, last)])
            }


def other_documents(results: Results) -> Rows:
    rows = results.resolved("walk_forward").query("decision_bp.isna() and kind != 'statement'")
    for names, group in _groups(rows.sort_values("kind", kind="stable"), "kind"):
        row = names | {"n": len(select(group, model="served", target="week"))}
        for title, target, score, models in (
            ("Week macro-F1", "week", macro_f1, ("served", "network", "class_frequencies")),
            ("Week log loss", "week", log_loss, ("served", "class_frequencies")),
            ("Next-meeting log loss", "next_meeting", log_loss, ("served", "class_frequencies")),
        ):
            each = (score(*arrays(select(group, target=target, model=name))) for name in models)
            row[title] = " / ".join(f"{value:.3f}" for value in each)
        yield row


def stance(results: Results) -> Rows:
    for names, group in _groups(results["stance"], "bundle"):
        tests, (whole,) = group[group.subset != "all"], select(group, subset="all").itertuples()
        yield names | {
            "Mean of the test sets": tests.weighted_f1.mean(),
            "Each": " / ".join(f"{value:.3f}" for value in tests.weighted_f1),
            "All sentences": f"{whole.weighted_f1:.3f} (n = {whole.n:,})",
        }


def new_wording(results: Results) -> Rows:
    yield from results["new_wording"].rename(columns=str.capitalize).to_dict("records")


def _over_seeds(rows: pd.DataFrame) -> str:
    return f"{rows.macro_f1.mean():.3f} ± {rows.macro_f1.std():.3f}"


def ablations(results: Results) -> Rows:
    for variant, runs in results["ablations"].groupby("variant", sort=False):
        share = f"{runs.share_trained.iloc[0]:.1%}"
        yield {"Variant": variant, "Seeds": runs.seed.nunique(), "Trained": share} | {
            f"{bank.upper()} {texts}": _over_seeds(select(runs, test=f"{bank} {texts}"))
            for texts in ("statements", "invented")
            for bank in BANKS
        }


def ablation_inputs(results: Results) -> Rows:
    runs = results["ablations"]
    base_only = runs[~runs.test.str.endswith(("statements", "invented"))]
    for test, rows in base_only.groupby("test", sort=False):
        yield {"Test": test, "n": rows.n.iloc[0], "Week macro-F1": _over_seeds(rows)}


def targets(results: Results) -> Rows:
    def row(figure: str, measured: float, at_least: bool, bound: float) -> dict[str, Any]:
        met = measured >= bound if at_least else measured <= bound
        return {
            "Figure": figure,
            "Measured": measured,
            "Target": f"at {'least' if at_least else 'most'} {bound:.3f}",
            "Met": "yes" if met else "**no**",
        }

    def rows_for(years: str, rows: pd.DataFrame, goals: list[tuple[Any, ...]]) -> Rows:
        for target, score, model, bounds in goals:
            for bank, bound in zip(BANKS, bounds, strict=False):
                title = f"{years}, {bank.upper()}: {target} {_NAMES[score]}, {model}"
                yield row(
                    title, measure(rows, target, score, model, bank), score is macro_f1, bound
                )

    def measure(rows: pd.DataFrame, target: str, score: Score, model: str, bank: str) -> float:
        return float(score(*arrays(select(rows, target=target, model=model, bank=bank))))

    rows = results.statements()
    near_served = [measure(rows, "week", macro_f1, "served", bank) - 0.04 for bank in BANKS]
    yield from rows_for(
        "2009-2024",
        rows,
        [
            ("week", macro_f1, "served", (0.90, 0.775)),
            ("week", macro_f1, "network", near_served),
            ("week", log_loss, "served", (0.30, 0.48)),
            ("next_meeting", log_loss, "served", (0.50, 0.48)),
            ("next_meeting", log_loss, "served_with_yield", (0.44,)),
        ],
    )
    if "from_2017" in results:
        rows = results.from_2017()
        baseline = [measure(rows, "next_meeting", log_loss, "decision_trends", b) for b in BANKS]
        yield from rows_for(
            "2017-2024",
            rows,
            [
                ("week", macro_f1, "served", (0.90, 0.90)),
                ("week", macro_f1, "network", (0.87, 0.87)),
                ("next_meeting", log_loss, "served", baseline),
            ],
        )
    if "stance" in results:
        tests = results["stance"].query("bank == 'fomc' and subset != 'all'")
        for bundle, f1 in tests.groupby("bundle", sort=False).weighted_f1.mean().items():
            bound = 0.66 if bundle.startswith("research") else 0.60
            yield row(f"FOMC stance, weighted F1, {bundle}", f1, True, bound)


_NAMES = {macro_f1: "macro-F1", log_loss: "log loss"}

# Each table, and the result that it cannot do without.
TABLES: dict[str, tuple[Callable[[Results], Rows], str]] = {
    table.__name__: (table, needs)
    for needs, tables in {
        "walk_forward": (
            targets,
            week,
            next_meeting,
            significance,
            moves,
            periods,
            other_documents,
        ),
        "from_2017": (from_2017,),
        "stance": (stance,),
        "new_wording": (new_wording,),
        "ablations": (ablations, ablation_inputs),
    }.items()
    for table in tables
}


def render(results: Results) -> dict[str, str]:
    """As Markdown, every table that these results allow."""
    tables = {
        name: pd.DataFrame(table(results))
        for name, (table, needs) in TABLES.items()
        if needs in results
    }
    return {
        name: table.to_markdown(index=False, floatfmt=".3f")
        for name, table in tables.items()
        if len(table)
    }
