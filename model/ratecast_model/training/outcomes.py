"""Fitting one target's layer, by walking forward through the training years.

Each candidate starts from the economic prior and learns one year at a time, letting its weights
drift between years (a Kalman filter, by Laplace's approximation). It is scored on each year before
it learns from it. The layer is the candidates' average, weighted for each source by those scores.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Literal

import numpy as np
from scipy.optimize import minimize

from ratecast_data.decision import read_decision
from ratecast_data.labels import Example
from ratecast_data.names import DIRECTIONS
from ratecast_model.calibration import SILENCE, SOURCES, Case, Doubles, Layer, Opinion, softmax
from ratecast_model.evidence import LEAN, TERMS, Evidence


@dataclass(frozen=True)
class Prior:
    target: Literal["week", "next_meeting"]
    follows_move: bool
    period: str  # a date format; commentary within one period shares its label
    weights: dict[str, tuple[float, float]]  # mean and standard deviation; other terms stay at zero


_TRENDS = ("trend_1", "trend_3", "trend_6", "trend_12")

# An announced move reaches the overnight rate, unless it is small or priced in. The rest is noise,
# which changes with the bank's way of operating, rises at a month's end, and shrinks near zero.
WEEK = Prior(
    target="week",
    follows_move=True,
    period="%G-%V",
    weights=dict.fromkeys(_TRENDS, (0, 0.2))
    | {
        "upward": (0, 0.3),
        "move": (1, 0.5),
        "floor": (0, 0.3),
        "catch_up": (0, 0.3),
        "month_end": (0, 0.7),
        "restless": (-1.5, 2),
        "moved": (1, 0.5),
        "large": (-1, 0.5),
        "priced_in": (1, 1),
        "near_zero": (-1.5, 0.5),
        "jitter": (0.5, 0.5),
        "turn_of_month": (1, 0.7),
    },
)
# Banks mostly hold, move in runs, seldom reverse, linger at zero, and wait for new projections.
NEXT_MEETING = Prior(
    target="next_meeting",
    follows_move=False,
    period="%Y-%m",
    weights=dict.fromkeys(_TRENDS, (0.3, 0.5))
    | {
        "upward": (0, 0.3),
        "move": (1.5, 1),
        "size": (0.3, 0.3),
        "floor": (0, 0.5),
        "catch_up": (0, 0.5),
        "restless": (-2.5, 1),
        "moved": (0, 1),
        "large": (0.3, 0.3),
        "near_zero": (-1, 1),
        "projections_next": (1, 1),
    },
)
# The two-year yield prices the path of the policy rate.
NEXT_MEETING_WITH_YIELD = replace(
    NEXT_MEETING,
    weights=NEXT_MEETING.weights
    | dict.fromkeys(("yield_over_policy", "yield_over_overnight"), (0.5, 0.5))
    | {"upward": (0, 0.7)},  # a yield holds a term premium too
)

# The candidates are every combination of these.
_WIDTHS = (0.25, 0.5, 1)  # times the prior's standard deviations
_DRIFTS = (0, 0.03, 0.3)  # the share of the prior's variance that each year adds
_LIKENESSES = (0, 0.5, 0.9)  # the correlation between the two banks' weights

_COMMENTARY_LIKENESS = 0.7
_SERVICE_YEARS = 4  # a candidate is scored on its forecasts from up to this many years before
_SCORE_HALF_LIFE_YEARS = 8
_TEMPER = 0.5  # neighbouring labels are alike, so each counts for less than one
_CUE_PRIOR = np.array([1, 1, 0.2])  # standard deviations, in the order of CUES


@dataclass(frozen=True)
class _Year:
    sources: Doubles  # (rows, sources), one-hot
    design: Doubles  # (rows, directions, sources x terms)
    outcomes: Doubles  # (rows, directions), one-hot

    def losses(self, weights: Doubles) -> Doubles:
        logits = self.design @ weights
        losses: Doubles = np.logaddexp.reduce(logits, 1) - (logits * self.outcomes).sum(1)
        return losses


def fit_layer(examples: list[Example], prior: Prior, window_days: int) -> Layer:
    free = [TERMS.index(term) for term in prior.weights]
    years = list(_years(examples, prior, window_days, free))
    means, deviations = np.array(list(prior.weights.values())).T
    start = np.tile(means, len(SOURCES))

    candidates, scores = [], []
    for width, drift, likeness in product(_WIDTHS, _DRIFTS, _LIKENESSES):
        alike = np.kron(_correlated(_COMMENTARY_LIKENESS), _correlated(likeness))
        covariance = np.kron(alike, np.diag(deviations**2))
        last, score = _walk_forward(years, start, width**2 * covariance, drift * covariance)
        candidates.append(last.reshape(len(SOURCES), -1))
        scores.append(score)

    weights = np.zeros((len(SOURCES), len(TERMS)))
    weights[:, free] = np.einsum("sc,cst->st", softmax(-_TEMPER * np.transpose(scores)), candidates)
    return Layer(dict(zip(SOURCES, weights, strict=True)), prior.follows_move)


def add_network(layer: Layer, meetings: list[tuple[Example, Opinion]], window_days: int) -> Layer:
    """What the network adds to a next-meeting layer: nothing, unless past meetings show it."""
    rows = [
        ((meeting.document.bank, True), [_case(meeting, window_days)], opinion.cues())
        for meeting, opinion in meetings
    ]
    outcomes = [DIRECTIONS.index(meeting.next_meeting) for meeting, _ in meetings]

    def with_network(weights: Doubles) -> Layer:
        return replace(layer, cue_weights=tuple(weights.tolist()))

    def loss(weights: Doubles) -> float:
        tried = with_network(weights)
        chances = [tried.probabilities(*row)[i] for row, i in zip(rows, outcomes, strict=True)]
        return float(np.square(weights / _CUE_PRIOR).sum() / 2 - _TEMPER * np.log(chances).sum())

    return with_network(minimize(loss, SILENCE, bounds=[(0, None)] * len(SILENCE)).x.round(4))


def _correlated(correlation: float) -> Doubles:
    return np.array([[1, correlation], [correlation, 1]])


def _walk_forward(
    years: list[_Year], weights: Doubles, covariance: Doubles, drift: Doubles
) -> tuple[Doubles, Doubles]:
    """The last weights, and each source's log loss on years not yet learnt from."""
    path, score = [weights], np.zeros(len(SOURCES))
    for year in years:
        losses = np.mean([year.losses(earlier) for earlier in path[-_SERVICE_YEARS:]], axis=0)
        score = score * 0.5 ** (1 / _SCORE_HALF_LIFE_YEARS) + losses @ year.sources
        weights, covariance = _learn(year, weights, covariance + drift)
        path.append(weights)
    return weights, score


def _learn(year: _Year, mean: Doubles, covariance: Doubles) -> tuple[Doubles, Doubles]:
    """The posterior's mode and covariance, by Newton's method."""
    precision, weights = np.linalg.inv(covariance), mean
    flat = year.design.reshape(-1, len(mean))

    def loss(tried: Doubles) -> float:
        return float(year.losses(tried).sum() + (tried - mean) @ precision @ (tried - mean) / 2)

    while True:
        chances = softmax(year.design @ weights)
        gradient = (chances - year.outcomes).ravel() @ flat + precision @ (weights - mean)
        expected = np.einsum("rs,rsw->rw", chances, year.design)
        hessian = precision + (flat.T * chances.ravel()) @ flat - expected.T @ expected
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-4:
            return weights, np.linalg.inv(hessian)
        while loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step


def _years(
    examples: list[Example], prior: Prior, window_days: int, free: list[int]
) -> Iterator[_Year]:
    # One row for each label. A press conference repeats its statement's.
    rows: dict[object, Example] = {}
    for example in sorted(examples, key=lambda example: example.document.released):
        document = example.document
        if getattr(example, prior.target) is None:
            continue
        if example.decision_bp is None:
            rows.setdefault((document.bank, document.released.strftime(prior.period)), example)
        elif document.kind == "statement":
            rows[document.id] = example

    for _, group in groupby(rows.values(), lambda example: example.document.released.year):
        year = list(group)
        indices = [SOURCES.index((e.document.bank, e.decision_bp is not None)) for e in year]
        sources = np.eye(len(SOURCES))[indices]
        by_term = np.array([_logits_by_term(_case(e, window_days), prior) for e in year])
        design = np.einsum("rs,rdt->rdst", sources, by_term[..., free])
        outcomes = np.eye(3)[[DIRECTIONS.index(getattr(e, prior.target)) for e in year]]
        yield _Year(sources, design.reshape(len(year), 3, -1), outcomes)


def _logits_by_term(case: Case, prior: Prior) -> Doubles:
    """(directions, terms): what a weight of one adds to each logit."""
    directions = np.array([-1, 0, 1])
    unexpected = directions != case.move * prior.follows_move
    lean, unrest = np.split(np.array(case.terms), [len(LEAN)])
    return np.hstack([np.outer(directions, lean), np.outer(unexpected, unrest)])


def _case(example: Example, window_days: int) -> Case:
    """The true move, with only as much of its size and level as serving would read."""
    document, decision = example.document, None
    if example.decision_bp is not None:
        decision = read_decision(document.text, document.bank, document.released)
    evidence = Evidence(
        document.bank,
        example.history,
        decision,
        document.released,
        example.fittable_yield,
        window_days,
    )
    return Case(example.move, 1.0, evidence.terms(example.move))
