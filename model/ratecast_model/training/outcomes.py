"""What followed each kind of decision: the fit of one target's calibrated layer."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from ratecast_data.labels import Example
from ratecast_data.names import BANKS, DIRECTIONS
from ratecast_data.rates import TREND_MONTHS, trends
from ratecast_model.calibration import SITUATIONS, Doubles, Outcome


@dataclass(frozen=True)
class Prior:
    """How far each part of the layer may stray, as a standard deviation in logits."""

    target: Literal["week", "next_meeting"]
    half_life_years: float
    shared: float  # both banks alike, and cuts the mirror image of hikes
    asymmetry: float
    bank: float
    trend: float


# Chosen by walking forward through the years before 2017. The week forgets quickly, because the
# effective rate was far noisier before 2009 than it is now.
WEEK = Prior("week", half_life_years=2, shared=5, asymmetry=0.3, bank=0.3, trend=0.2)
NEXT_MEETING = Prior("next_meeting", half_life_years=10, shared=3, asymmetry=0.1, bank=0.5, trend=1)

_NETWORK_WEIGHT_PRIOR = 0.1


def fit_outcome(examples: list[Example], prior: Prior, cutoff: date) -> Outcome:
    # A press conference repeats its statement's decision and labels.
    used = [
        example
        for example in examples
        if getattr(example, prior.target)
        and (example.decision_bp is None or example.document.kind == "statement")
    ]
    rows = _Rows(used, prior.target)
    age_years = np.array([(cutoff - example.document.released).days / 365.25 for example in used])
    weights = 0.5 ** (age_years / prior.half_life_years)

    table, slopes = (len(SITUATIONS), 3), (2, len(TREND_MONTHS))
    shapes = [table, table, (len(BANKS), *table), slopes]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    mirrored, announces = [2, 1, 0, 3], [0, 0, 0, 1]

    def outcome(parameters: Doubles) -> Outcome:
        shared, asymmetry, bank, trend = (
            part.reshape(shape)
            for part, shape in zip(np.split(parameters, ends[:-1]), shapes, strict=True)
        )
        symmetric = (shared + shared[mirrored, ::-1]) / 2
        return Outcome(
            intercepts=prior.shared * symmetric + prior.asymmetry * asymmetry + prior.bank * bank,
            trend_weights=prior.trend * trend[announces, :, None] * np.array([-1, 0, 1]),
            network_weight=0.0,
        )

    def loss(parameters: Doubles) -> float:
        return float(weights @ rows.losses(outcome(parameters)) + parameters @ parameters / 2)

    return outcome(minimize(loss, np.zeros(ends[-1]), method="L-BFGS-B").x)


def fit_network_weight(outcome: Outcome, examples: list[Example], logits: Doubles) -> float:
    """How much the network adds to the next-meeting forecast: nothing, unless shown otherwise."""
    rows = _Rows(examples, "next_meeting")

    def loss(weight: float) -> float:
        losses = rows.losses(replace(outcome, network_weight=weight), logits)
        return float(losses.sum() + (weight / _NETWORK_WEIGHT_PRIOR) ** 2 / 2)

    return round(float(minimize_scalar(loss, bounds=(0, 1), method="bounded").x), 4)


class _Rows:
    def __init__(self, examples: list[Example], target: str) -> None:
        situations = [3 if e.decision_bp is None else 1 + np.sign(e.decision_bp) for e in examples]
        self._beliefs = np.eye(len(SITUATIONS))[situations]
        self._banks = [BANKS.index(example.document.bank) for example in examples]
        self._trends = np.reshape([trends(e.history) for e in examples], (-1, len(TREND_MONTHS)))
        self._outcomes = np.eye(3)[[DIRECTIONS.index(getattr(e, target)) for e in examples]]

    def losses(self, outcome: Outcome, logits: Doubles | None = None) -> Doubles:
        network = np.zeros(3) if logits is None else logits
        predicted = outcome.probabilities(self._banks, self._beliefs, self._trends, network)
        losses: Doubles = -np.log((predicted * self._outcomes).sum(1))
        return losses
