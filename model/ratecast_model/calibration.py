"""The small layer that turns the decision, the rates and the network's logits into the answer.

Given the announced move, one weighted sum of terms is the lean and another the unrest:

    logits(down, stable, up) = (-lean, 0, lean), plus the unrest on all but the expected outcome

The week is expected to follow the announced move, and the next meeting to hold. Where the reader
cannot tell the move, the answer is averaged over the network's belief in each.
"""

from dataclasses import dataclass
from functools import cached_property
from math import exp
from operator import itemgetter, mul
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ratecast_data.inputs import Reading
from ratecast_data.names import BANKS, KNOWN_ACTIONS, Bank
from ratecast_model.evidence import LEAN, OF_THE_MOVE, TERMS, Evidence

Doubles = NDArray[np.float64]

# Each has its own weights: a bank, and whether the document announces a decision.
Source = tuple[Bank, bool]
SOURCES: tuple[Source, ...] = tuple((bank, new) for new in (True, False) for bank in BANKS)

# What the network heard, each from -1 to 1: which way the guidance points; whether it signals a
# move or pledges none; and the tone. The second weighs on the unrest, and the others on the lean.
Cues = tuple[float, float, float]
CUES = ("guidance", "urgency", "stance")
SILENCE: Cues = (0, 0, 0)

# The share of the probability that is kept for a shock, unlike anything in the training years.
SURPRISE = 0.01


def softmax(logits: NDArray[Any]) -> Doubles:
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    probabilities: Doubles = weights / weights.sum(-1, keepdims=True)
    return probabilities


class Opinion(NamedTuple):
    """The network's probabilities: from cut, down or dovish, to hike, up or hawkish."""

    decision: list[float]
    next_meeting: list[float]
    stance: list[float]

    def cues(self) -> Cues:
        down, stable, up = self.next_meeting
        return up - down, 1 - 2 * stable, self.stance[2] - self.stance[0]


class Case(NamedTuple):
    """A move that the document may announce."""

    move: int
    belief: float
    terms: list[float]


@dataclass(frozen=True)
class Layer:
    weights: dict[Source, Doubles]  # in the order of TERMS
    follows_move: bool  # otherwise the expected outcome is stable
    cue_weights: Cues = SILENCE

    def probabilities(self, source: Source, cases: list[Case], cues: Cues = SILENCE) -> Doubles:
        """In the order of DIRECTIONS."""
        guidance, urgency, stance = map(mul, self.cue_weights, cues)
        pull = guidance + stance
        mixed = [SURPRISE / 3] * 3
        for move, belief, terms in cases:
            lean, unrest, lean_if_held, unrest_if_held = (self._sums[source] @ terms).tolist()
            chances = _chances(lean + pull, unrest + urgency, expected=move * self.follows_move)
            if move:
                # A reversal is no likelier than more of the same, nor than it is after a hold.
                if_held = _chances(lean_if_held + pull, unrest_if_held + urgency, expected=0)
                back = 1 - move
                chances[back] = min(chances[back], chances[1 + move], if_held[back])
                chances[1] = 1 - chances[0] - chances[2]
            for direction, chance in enumerate(chances):
                mixed[direction] += (1 - SURPRISE) * belief * chance
        return np.array(mixed)

    @cached_property
    def _sums(self) -> dict[Source, Doubles]:
        """Takes the terms to the lean and the unrest, with the move and without it."""
        lean, held = np.isin(TERMS, LEAN), ~np.isin(TERMS, OF_THE_MOVE)
        masks = np.array([lean, ~lean, lean & held, ~lean & held])
        return {source: masks * weights for source, weights in self.weights.items()}

    def to_json(self) -> dict[str, Any]:
        weights = {
            _name(source): dict(zip(TERMS, self.weights[source].tolist(), strict=True))
            for source in SOURCES
        }
        cue_weights = dict(zip(CUES, self.cue_weights, strict=True))
        return {"weights": weights, "follows_move": self.follows_move, "cue_weights": cue_weights}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        weights = {
            source: np.array([stored["weights"][_name(source)][term] for term in TERMS])
            for source in SOURCES
        }
        return cls(weights, stored["follows_move"], itemgetter(*CUES)(stored["cue_weights"]))


def _chances(lean: float, unrest: float, expected: int) -> list[float]:
    odds = [exp(-lean), 1.0, exp(lean)]
    odds[1 + expected] *= exp(-unrest)
    total = sum(odds)
    return [odd / total for odd in odds]


def _name(source: Source) -> str:
    bank, announces = source
    return f"{bank} {'announcement' if announces else 'commentary'}"


_LAYERS = ("week", "next_meeting", "next_meeting_with_yield")


@dataclass(frozen=True)
class Calibration:
    week_temperature: float
    stance_temperature: float
    window_days: int
    base_rates: dict[str, float]  # of each known action
    week: Layer
    next_meeting: Layer
    next_meeting_with_yield: Layer

    def probabilities(
        self, reading: Reading, opinion: Opinion | None = None
    ) -> tuple[Doubles, Doubles]:
        """Of the week and the next meeting. With no opinion, the network plays no part."""
        decision, market = reading.decision, reading.two_year_yield
        if decision is None:
            beliefs = {0: 1.0}
        elif decision.action != "unknown":
            beliefs = {KNOWN_ACTIONS.index(decision.action) - 1: 1.0}
        else:
            shares = opinion.decision if opinion else [self.base_rates[a] for a in KNOWN_ACTIONS]
            beliefs = dict(enumerate(shares, -1))
        evidence = Evidence(
            reading.bank, reading.history, decision, reading.released, market, self.window_days
        )
        cases = [Case(move, belief, evidence.terms(move)) for move, belief in beliefs.items()]
        source = reading.bank, decision is not None
        # What minutes and speeches quote could sway the network.
        cues = opinion.cues() if opinion and decision else SILENCE
        ahead = self.next_meeting if market is None else self.next_meeting_with_yield
        return self.week.probabilities(source, cases), ahead.probabilities(source, cases, cues)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {name: getattr(self, name).to_json() for name in _LAYERS}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        layers: dict[str, Any] = {name: Layer.from_json(stored[name]) for name in _LAYERS}
        return cls(**stored | layers)
