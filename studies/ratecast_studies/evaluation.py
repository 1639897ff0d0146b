"""One out-of-time fold: train before a cut-off, then predict as the service would."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from ratecast import Nowcaster
from ratecast_data.corpus import Corpus
from ratecast_data.errors import CorpusError
from ratecast_data.labels import Example, build_examples
from ratecast_data.names import BANKS, DIRECTIONS, LabelSettings
from ratecast_export.export import export
from ratecast_model.checkpoint import load_checkpoint
from ratecast_model.recipe import Recipe
from ratecast_model.training.run import train
from ratecast_studies.baselines import BASELINES
from ratecast_studies.new_wording import score_new_wording

CUTOFF = date(2017, 1, 1)
END = date(2025, 1, 1)  # later texts are kept for the out-of-time test
TARGETS = ("week", "next_meeting")
PROBABILITIES = [f"p_{direction}" for direction in DIRECTIONS]


def evaluate(recipe: Recipe, corpus: Corpus, out: Path, cutoff: date = CUTOFF) -> str:
    """Write the fold's run, bundle, predictions and report under `out`; return the report."""
    past = _statements(corpus.before(cutoff), recipe.labels)
    new = [e for e in _statements(corpus, recipe.labels) if cutoff <= e.document.released < END]
    if not new:
        raise CorpusError(f"the corpus has no decision statements from {cutoff} on")

    train(recipe.with_cutoff(cutoff), corpus, out / "run")
    nowcaster = Nowcaster(export(load_checkpoint(out / "run"), out / "bundle").folder)
    rows = [*_model_rows(nowcaster, new), *_baseline_rows(past, new)]
    predictions = pd.DataFrame(rows, columns=["id", "model", "target", *PROBABILITIES])
    predictions.to_csv(out / "predictions.csv", index=False, float_format="%.6g")

    wording = pd.DataFrame([score_new_wording(model) for model in (nowcaster, Nowcaster())])
    wording.index = [f"cut-off {cutoff}", "shipped"]
    report = (
        f"Decision statements from {cutoff} to {new[-1].document.released}\n\n"
        f"{scores(predictions, new).to_string(float_format='%.3f')}\n\n"
        f"Invented statements in new wording\n\n{wording.T.to_string()}\n"
    )
    (out / "report.txt").write_text(report, "utf-8")
    return report


def scores(predictions: pd.DataFrame, examples: list[Example]) -> pd.DataFrame:
    truth = pd.DataFrame(
        {"id": e.document.id, "bank": e.document.bank, "target": target, "outcome": outcome}
        for e in examples
        for target in TARGETS
        if (outcome := getattr(e, target))
    )

    def score(rows: pd.DataFrame) -> pd.Series:
        predicted, outcomes = rows[PROBABILITIES].to_numpy(), rows.outcome.map(DIRECTIONS.index)
        return pd.Series(
            {
                "n": str(len(rows)),
                "macro_f1": f1_score(outcomes, predicted.argmax(1), average="macro"),
                "log_loss": -np.log(predicted[np.arange(len(rows)), outcomes]).mean(),
            }
        )

    return truth.merge(predictions).groupby(["target", "bank", "model"], sort=True).apply(score)


def _statements(corpus: Corpus, settings: LabelSettings) -> list[Example]:
    examples = build_examples(corpus, settings)
    return [e for e in examples if e.document.kind == "statement" and e.decision_bp is not None]


def _model_rows(nowcaster: Nowcaster, examples: list[Example]) -> Iterator[tuple[Any, ...]]:
    for example in examples:
        document = example.document
        result = nowcaster.nowcast(
            document.text, example.history, bank=document.bank, released=document.released
        )
        for model, target, probabilities in (
            ("served", "week", result.probabilities),
            ("network", "week", result.network_probabilities),
            ("served", "next_meeting", result.next_meeting.probabilities),
        ):
            yield document.id, model, target, *(probabilities[d] for d in DIRECTIONS)


def _baseline_rows(past: list[Example], new: list[Example]) -> Iterator[tuple[Any, ...]]:
    for bank in BANKS:
        tested = [example for example in new if example.document.bank == bank]
        for target in TARGETS if tested else ():
            known = [e for e in past if e.document.bank == bank and getattr(e, target)]
            outcomes = np.eye(3)[[DIRECTIONS.index(getattr(e, target)) for e in known]]
            for name, baseline in BASELINES.items():
                for example, row in zip(tested, baseline(known, outcomes, tested), strict=True):
                    yield example.document.id, name, target, *row
