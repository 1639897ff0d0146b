"""Walking forward: train before each cut-off, then forecast later texts as the service would."""

import logging
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ratecast import Nowcaster
from ratecast_data.corpus import Corpus
from ratecast_data.errors import CorpusError, InputError
from ratecast_data.inputs import read_inputs
from ratecast_data.labels import Example, build_examples
from ratecast_data.names import DIRECTIONS, Direction
from ratecast_export.bundle import load_bundle
from ratecast_export.export import export
from ratecast_model.checkpoint import load_checkpoint
from ratecast_model.recipe import Recipe
from ratecast_model.training.run import train
from ratecast_studies.baselines import baseline_rows
from ratecast_studies.forecasts import (
    TARGETS,
    Row,
    decisions,
    forecast_table,
    outcome_table,
    released_in,
    save,
)

Mask = NDArray[np.bool_]

FOLD_YEARS = 4
FOLDS = (2009, 2013, 2017, 2021)
STUDIED_FOLD = 2017  # the one for the ablations and for Longformer
_LOSS_POINTS = 40

_log = logging.getLogger(__name__)


def cutoff(year: int) -> date:
    return date(year, 1, 1)


def tested_span(year: int) -> tuple[date, date]:
    """A fold's first day, and the day after its last."""
    return cutoff(year), cutoff(year + FOLD_YEARS)


def split(year: int, dated: Any, resolved: Any) -> tuple[Mask, Mask]:
    """The rows that a fold learns from and those it is tested on, given the day of each row's
    forecast and the day on which its outcome is known."""
    start, end = map(pd.Timestamp, tested_span(year))
    return np.asarray(resolved < start), np.asarray((start <= dated) & (dated < end))


def bundle_folder(out: Path, year: int) -> Path:
    return out / str(year) / "bundle"


def walk_forward(recipe: Recipe, corpus: Corpus, out: Path) -> dict[str, pd.DataFrame]:
    """The result tables by name. Each fold resumes from `out`/YEAR."""
    examples = released_in(build_examples(corpus, recipe.labels), cutoff(FOLDS[0]))
    tables = {"outcomes": outcome_table(examples)}
    tested, losses = [], []
    for year in FOLDS:
        own = released_in(examples, *tested_span(year))
        if not decisions(own):
            continue
        later = decisions(released_in(examples, cutoff(year + FOLD_YEARS)))
        asked = own + later if year == STUDIED_FOLD else own
        rows = _fold(recipe.with_cutoff(cutoff(year)), corpus, asked, bundle_folder(out, year))
        tested.append(rows[rows.id.isin(example.document.id for example in own)])
        losses.append(_losses(out / str(year) / "run").assign(fold=year))
        if year == STUDIED_FOLD:
            tables["from_2017"] = rows[rows.id.isin(e.document.id for e in decisions(asked))]
    if not tested:
        raise CorpusError(f"the corpus has no decision statements from {FOLDS[0]} to 2024")
    return tables | {"walk_forward": pd.concat(tested), "losses": pd.concat(losses)}


def finished_run(recipe: Recipe, corpus: Corpus, fold: Path) -> Path:
    run = fold / "run"
    if not _is_finished(run, recipe):
        train(recipe, corpus, run)
    return run


def _is_finished(run: Path, recipe: Recipe) -> bool:
    return (run / "result.json").exists() and load_checkpoint(run).recipe == recipe


def _fold(recipe: Recipe, corpus: Corpus, asked: list[Example], bundle: Path) -> pd.DataFrame:
    run = bundle.with_name("run")
    if not (bundle.exists() and _is_finished(run, recipe)):
        train(recipe, corpus, run)
        export(load_checkpoint(run), bundle)
    stored = bundle.with_name(f"{load_bundle(bundle).id}.csv")
    if not stored.exists():
        past = build_examples(corpus.before(recipe.cutoff), recipe.labels)
        nowcaster = Nowcaster(bundle)
        rows = [row for example in asked for row in _model_rows(nowcaster, example)]
        save(forecast_table([*rows, *baseline_rows(past, asked)]), stored)
    return pd.read_csv(stored)


def _model_rows(nowcaster: Nowcaster, example: Example) -> Iterator[Row]:
    document = example.document
    inputs = (document.text, example.history)
    facts: dict[str, Any] = {
        "bank": document.bank,
        "kind": document.kind,
        "released": document.released,
    }
    try:
        served = nowcaster.nowcast(*inputs, **facts)
    except InputError as refusal:
        if example.is_decision:  # leaving one out would flatter the model
            raise CorpusError(f"the model refuses {document.id}: {refusal}") from refusal
        _log.warning("%s is left out: %s", document.id, refusal)
        return

    def ordered(*answers: dict[Direction, float]) -> list[list[float]]:
        return [[answer[direction] for direction in DIRECTIONS] for answer in answers]

    models: dict[str, Iterable[Any]] = {
        "served": ordered(served.probabilities, served.next_meeting.probabilities),
        "network": ordered(served.network_probabilities),  # it has no next meeting of its own
    }
    if example.is_decision:
        told = nowcaster.nowcast(*inputs, **facts, two_year_yield=example.two_year_yield)
        reading = read_inputs(*inputs, **facts)
        models["served_with_yield"] = ordered(told.probabilities, told.next_meeting.probabilities)
        models["served_without_network"] = nowcaster.bundle.calibration.probabilities(reading)
    for model, answers in models.items():
        for target, probabilities in zip(TARGETS, answers, strict=False):
            yield document.id, model, target, *probabilities


def _losses(run: Path) -> pd.DataFrame:
    """Each task's training loss, averaged over equal stretches of steps."""
    phases = []
    for phase in ("pretraining", "fine-tuning"):
        steps = pd.DataFrame(torch.load(run / f"{phase}.pt", "cpu", weights_only=True)["history"])
        stretch = -(-len(steps) // _LOSS_POINTS)
        means = steps.groupby((steps.index // stretch + 1) * stretch).mean()
        phases.append(means.reset_index(names="step").melt("step", None, "task", "loss"))
    return pd.concat(phases)
