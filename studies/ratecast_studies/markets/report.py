"""Each study's report, and the docs' tables, from the stored results alone.

In docs/studies.md a table goes between `<!-- study NAME -->` and `<!-- end -->`.
"""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ratecast_studies.markets.command import STUDIES
from ratecast_studies.publish import with_tables as fill_page
from ratecast_studies.results import Results

LEVEL = 0.05

_ESTIMATES = {"equities": "+.2f", "rates": "+.1f", "volatility": "+#.3g"}
_HEADINGS = {"n": "n", "p": "p", "p_holm": "Holm's p", "breusch_pagan_p": "Breusch-Pagan p"}
_CAPTIONS = {
    "summary": "Tests by question",
    "gains": "MSE saved, in percent, with Diebold-Mariano tests",
    "errors": "Errors, averaged over the markets",
    "fits": "Stationarity and orders, in each market's last fold",
    "accuracy": "Accuracy, and weighted F1",
    "leak": "Differences in accuracy, in points",
    "effects": "Estimates; those of regressions are per standard deviation of the signal",
    "diagnostics": "Regression diagnostics",
    "networks": "Whether volatility rises: accuracy (5th to 95th percentile of seeds)",
    "strategy": "The similarity strategy, after costs",
    "thresholds": "The similarity ranks at which each fold trades",
}


def report(results: Results, study: str) -> str:
    about = results[f"{study}_about"].iloc[0]
    parts = [
        f"# The {study} study",
        f"Signals: {about.source}. Brackets hold 95% intervals. A * marks what survives Holm's"
        f" correction at {LEVEL:.0%} over all of the study's tests.",
        *(f"## {_CAPTIONS[name]}\n\n{table}" for name, table in _tables(results, study).items()),
        f"![Plots]({study}.png)",
    ]
    return "\n\n".join(parts) + "\n"


def with_tables(page: str, results: Results) -> str:
    tables = {
        f"{study}_{name}": table
        for study in STUDIES
        if f"{study}_tests" in results
        for name, table in _tables(results, study).items()
    }
    return fill_page(page, tables, "study")


def _tables(results: Results, study: str) -> dict[str, str]:
    tests = results[f"{study}_tests"]
    stars = (tests.p_holm < LEVEL).map({True: " *", False: ""})
    tests["shown"] = _with_interval(tests, "estimate", _ESTIMATES[study]) + stars
    tables = {"summary": _summary(tests), **_DETAILS[study](results, tests)}
    return {
        name: table.rename(columns=_heading).to_markdown(index=False, floatfmt=".3g")
        for name, table in tables.items()
    }


def _heading(column: str) -> str:
    words = _HEADINGS.get(column) or column.replace("_", " ").capitalize()
    return re.sub(r"(?i)\b(mse|ma[ps]e|adf|[ab]ic|vif|f1)\b", lambda w: w[0].upper(), words)


def _with_interval(rows: pd.DataFrame, column: str, form: str) -> pd.Series:
    cells = rows[[column, "low", "high"]].map(lambda value: format(value, form))
    return cells[column] + " (" + cells.low + " to " + cells.high + ")"


def _wide(rows: pd.DataFrame, index: list[str], columns: str) -> pd.DataFrame:
    return rows.pivot_table("shown", index, columns, "first", sort=False).reset_index()


def _summary(tests: pd.DataFrame) -> pd.DataFrame:
    survives = tests.p_holm < LEVEL
    counts = {
        "tests": 1,
        "significant_alone": tests.p < LEVEL,
        "above_zero_*": survives & (tests.estimate > 0),
        "below_zero_*": survives & (tests.estimate < 0),
    }
    return pd.DataFrame(counts).groupby(tests.question, sort=False).sum().reset_index()


def _equities(results: Results, tests: pd.DataFrame) -> dict[str, pd.DataFrame]:
    gains = _wide(tests, ["question", "subject"], "case")
    errors = results["equities_scores"].groupby(["horizon", "model"], sort=False)
    return {
        "gains": pd.concat(rows for _, rows in gains.groupby("question", sort=False)),
        "errors": errors.mean(numeric_only=True).reset_index(),
        "fits": results["equities_fits"].groupby("market").tail(1),
    }


def _rates(results: Results, tests: pd.DataFrame) -> dict[str, pd.DataFrame]:
    scores = results["rates_scores"]
    scores["shown"] = _with_interval(scores, "accuracy", ".2f")
    scores["shown"] += scores.weighted_f1.map(", F1 {:.2f}".format)
    return {
        "accuracy": _wide(scores, ["task", "model", "n"], "calls"),
        "leak": _wide(tests, ["subject", "case"], "question"),
    }


def _volatility(results: Results, tests: pd.DataFrame) -> dict[str, pd.DataFrame]:
    def merged(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        cells = _with_interval(rows, column, ".2f")
        return rows.assign(**{column: cells}).drop(columns=["low", "high"])

    effects = tests.assign(estimate=tests.shown)
    return {
        "effects": effects[["question", "subject", "case", "n", "estimate", "p", "p_holm"]],
        "diagnostics": results["volatility_diagnostics"],
        "networks": merged(results["volatility_networks"], "accuracy"),
        "strategy": merged(results["volatility_strategy"], "sharpe"),
        "thresholds": results["volatility_thresholds"].astype({"fold": object}),
    }


_DETAILS: dict[str, Callable[[Results, pd.DataFrame], dict[str, pd.DataFrame]]] = {
    "equities": _equities,
    "rates": _rates,
    "volatility": _volatility,
}


def publish(results: Results, study: str, docs: Path) -> None:
    """Copies the study's tables and plot, which hold no price and no text."""
    published = Results(docs / "studies")
    published.folder.mkdir(exist_ok=True)
    for file in (*results.folder.glob(f"{study}_*.csv"), results.folder / f"{study}.png"):
        shutil.copy(file, published.folder)
    page = docs / "studies.md"
    page.write_text(with_tables(page.read_text("utf-8"), published), "utf-8")
