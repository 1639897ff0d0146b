"""Do the FOMC's texts give its rate away, or does shuffling?

Each classifier is scored on the same rows twice: under five shuffled folds, and walking forward.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from torch.nn.functional import cross_entropy

from ratecast_data.errors import StudyError
from ratecast_data.labels import Example
from ratecast_data.rates import DailyRates
from ratecast_model.calibration import Doubles
from ratecast_studies.folds import FOLDS, Mask, split
from ratecast_studies.forecasts import released_in
from ratecast_studies.markets.findings import Tables, Test, tests_table
from ratecast_studies.markets.networks import Recurrent, floats, seeded, train
from ratecast_studies.markets.prices import START
from ratecast_studies.markets.signals import Signals
from ratecast_studies.markets.sources import WORD
from ratecast_studies.scores import interval, mean_gain

_KINDS = ("statement", "minutes", "speech")
DOCUMENTS = {("fomc", kind) for kind in _KINDS}

_SEQUENCE = 16  # documents
_VOCABULARY = 2000
_FEWEST_ROWS = 24
_DAY = timedelta(days=1)

# From the rows to learn from and those to call, to each model's calls.
_Classify = Callable[[Mask, Mask], dict[str, Any]]


def study(signals: Signals, examples: list[Example], rates: DailyRates) -> Tables:
    calls = pd.concat([directions(signals), bands(examples, rates)])
    cases = [(*case, rows) for case, rows in calls.groupby(["task", "model"], sort=False)]
    return {
        "tests": tests_table(test for case in cases for test in _tests(*case)),
        "scores": pd.DataFrame(row for case in cases for row in _scores(*case)),
    }


def directions(signals: Signals) -> pd.DataFrame:
    """Each decision, from the scores of the documents since the one before."""
    folds = {year: _sequences(signals, rows) for year, rows in signals.of("fomc", *_KINDS)}
    rows, _ = folds[max(folds)]
    # Shuffled, each decision is read by its own fold's model, and the earliest by the first.
    stitched = np.zeros_like(folds[max(folds)][1])
    for _, sequences in reversed(folds.values()):
        stitched[: len(sequences)] = sequences

    def classify(sequences: Doubles, past: Mask, own: Mask) -> dict[str, Any]:
        inputs = floats(sequences[past[: len(sequences)]])
        with seeded():
            network = Recurrent(inputs.shape[-1], 3)
            moves = torch.tensor(rows.actual[past].to_numpy() + 1)
            predict = train(network, cross_entropy, [inputs], moves, epochs=50, batch=32)
        return {"lstm": predict(floats(sequences[own[: len(sequences)]])).argmax(-1) - 1}

    walking = {year: partial(classify, sequences) for year, (_, sequences) in folds.items()}
    return _both_ways("direction", rows, walking, partial(classify, stitched))


def _sequences(signals: Signals, documents: pd.DataFrame) -> tuple[pd.DataFrame, Doubles]:
    scores = signals.standardised(documents).to_numpy()
    decisions = documents[documents.kind == "statement"].dropna(subset="decision_bp")
    days, moves = decisions.released.to_numpy(), np.sign(decisions.decision_bp).astype(int).array
    rows = pd.DataFrame({"day": days[1:], "actual": moves[1:], "same_as_last": moves[:-1]})
    sequences = np.zeros((len(rows), _SEQUENCE, scores.shape[1]))
    # Nothing from the day of the decision, whose statement announces it.
    for sequence, since, day in zip(sequences, days, days[1:], strict=False):
        between = scores[documents.released.between(since, day, "left")][-_SEQUENCE:]
        sequence[_SEQUENCE - len(between) :] = between
    return rows, sequences


def bands(examples: list[Example], rates: DailyRates) -> pd.DataFrame:
    """The band of the rate on the day after each document, by when a decision is in effect."""
    documents = [example.document for example in released_in(examples, START.date())]
    counter = CountVectorizer(token_pattern=WORD, stop_words="english", dtype=np.float32)
    counts = counter.fit_transform(document.text for document in documents)
    days = [document.released for document in documents]
    tasks = []
    for name, series in (("target", rates.policy), ("effective", rates.effective)):
        around = [(series.on(day + _DAY), series.on(day - _DAY)) for day in days]
        levels = pd.DataFrame(around, columns=["actual", "same_as_last"], dtype=float).dropna()
        for width in (0.5, 1):
            rows = (levels // width).astype(int).assign(day=pd.to_datetime(days)[levels.index])
            classify = partial(_by_words, counts[levels.index], rows.actual.to_numpy())
            task = f"{name} rate, {width}-point band"
            tasks.append(_both_ways(task, rows, dict.fromkeys(FOLDS, classify), classify))
    return pd.concat(tasks)


def _by_words(counts: Any, labels: Any, past: Mask, own: Mask) -> dict[str, Any]:
    """The training rows alone choose the vocabulary and its weights."""
    if len(set(labels[past])) == 1:
        return dict.fromkeys(("svm", "network"), labels[past][0])
    spread = counts[past].getnnz(axis=0)
    words = np.argsort(-spread, kind="stable")[: min(_VOCABULARY, np.count_nonzero(spread))]
    tfidf = TfidfTransformer().fit(counts[past][:, words])
    known, asked = (tfidf.transform(counts[rows][:, words]) for rows in (past, own))
    models = {
        "svm": LinearSVC(dual=True, random_state=0),
        "network": MLPClassifier(
            (128, 64), batch_size=min(32, past.sum()), max_iter=10, random_state=0
        ),
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # ten epochs
        return {name: one.fit(known, labels[past]).predict(asked) for name, one in models.items()}


def _both_ways(
    task: str, rows: pd.DataFrame, walking: Mapping[int, _Classify], shuffled: _Classify
) -> pd.DataFrame:
    def calls(classify: _Classify, past: Mask, own: Mask) -> pd.DataFrame:
        return pd.DataFrame(classify(past, own), rows.index[own])

    splits = {year: split(year, rows.day, rows.day + _DAY) for year in walking}
    forward = [
        calls(walking[year], past, own)
        for year, (past, own) in splits.items()
        if past.sum() >= _FEWEST_ROWS and own.any()
    ]
    if not forward:
        raise StudyError(f"{task}: no fold has {_FEWEST_ROWS} FOMC documents before its cut-off")
    fifths = KFold(5, shuffle=True, random_state=42).split(rows)
    masks = (np.isin(np.arange(len(rows)), fifth) for _, fifth in fifths)
    mixed = pd.concat(calls(shuffled, ~own, own) for own in masks)
    walked = pd.concat(forward)
    return pd.concat(
        rows.loc[walked.index].assign(
            task=task, model=model, shuffled=mixed[model], walk_forward=walked[model]
        )
        for model in walked
    )


def _rows_a_year(rows: pd.DataFrame) -> int:
    """Errors come in runs as long as the rate's regimes, so a block is a year."""
    return int(len(rows) // rows.day.dt.year.nunique())


def _hits(rows: pd.DataFrame, calls: str) -> Doubles:
    return np.asarray(rows[calls] == rows.actual, float)


def _scores(task: str, model: str, rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for calls in ("shuffled", "walk_forward", "same_as_last"):
        hits = _hits(rows, calls)
        low, high = interval(lambda sample: sample.mean(-1), hits, block=_rows_a_year(rows))
        yield {
            "task": task,
            "model": model,
            "calls": calls,
            "n": len(rows),
            "accuracy": hits.mean(),
            "low": low,
            "high": high,
            "weighted_f1": f1_score(rows.actual, rows[calls], average="weighted"),
        }


def _tests(task: str, model: str, rows: pd.DataFrame) -> Iterator[Test]:
    for calls, rival in (("shuffled", "walk_forward"), ("walk_forward", "same_as_last")):
        gains = 100 * (_hits(rows, calls) - _hits(rows, rival))
        yield f"{calls} against {rival}", task, model, mean_gain(gains, _rows_a_year(rows))
