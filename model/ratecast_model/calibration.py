"""The small layer that turns the network's logits, the decision and rate trends into the answer.

    p(outcome) = sum over situations s of belief(s) softmax(intercept[bank, s] + trends + network)

The situation is what the text announces. The belief in it is certain where the reader knows the
decision, and the network's where it does not.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ratecast_data.names import BANKS, DIRECTIONS, KNOWN_ACTIONS, Action

Doubles = NDArray[np.float64]

SITUATIONS = (*KNOWN_ACTIONS, "no_announcement")
_CERTAIN = np.eye(len(SITUATIONS))


def softmax(logits: NDArray[Any]) -> Doubles:
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    probabilities: Doubles = weights / weights.sum(-1, keepdims=True)
    return probabilities


def belief(action: Action | None, network_week: Doubles) -> Doubles:
    """Over SITUATIONS. `action` is None for a document that announces nothing."""
    if action == "unknown":
        return np.append(network_week, 0.0)
    certain: Doubles = _CERTAIN[SITUATIONS.index(action or "no_announcement")]
    return certain


@dataclass(frozen=True)
class Outcome:
    """One target's layer. Every last axis is in the order of DIRECTIONS."""

    intercepts: Doubles  # (banks, situations, 3)
    trend_weights: Doubles  # (situations, trends, 3)
    network_weight: float

    def probabilities(
        self, bank: Any, belief: Doubles, trends: Doubles, network_logits: NDArray[Any]
    ) -> Doubles:
        """For one document, or along a leading axis. `bank` is an index into BANKS."""
        by_trends = (trends[..., None, None, :] @ self.trend_weights)[..., 0, :]
        by_network = self.network_weight * network_logits[..., None, :]
        given_situation = softmax(self.intercepts[bank] + by_trends + by_network)
        mixed: Doubles = (belief[..., None, :] @ given_situation)[..., 0, :]
        return mixed

    def to_json(self) -> dict[str, Any]:
        return {
            "banks": list(BANKS),
            "situations": list(SITUATIONS),
            "intercepts": {d: self.intercepts[..., i].tolist() for i, d in enumerate(DIRECTIONS)},
            "trends": {d: self.trend_weights[..., i].tolist() for i, d in enumerate(DIRECTIONS)},
            "network_weight": self.network_weight,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        banks = [stored["banks"].index(bank) for bank in BANKS]
        situations = [stored["situations"].index(situation) for situation in SITUATIONS]
        intercepts, trends = (
            np.stack([stored[table][direction] for direction in DIRECTIONS], axis=-1)
            for table in ("intercepts", "trends")
        )
        return cls(intercepts[banks][:, situations], trends[situations], stored["network_weight"])


@dataclass(frozen=True)
class Calibration:
    week_temperature: float
    stance_temperature: float
    week: Outcome
    next_meeting: Outcome

    def to_json(self) -> dict[str, Any]:
        outcomes = {"week": self.week.to_json(), "next_meeting": self.next_meeting.to_json()}
        return vars(self) | outcomes

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        week, next_meeting = (Outcome.from_json(stored[name]) for name in ("week", "next_meeting"))
        return cls(stored["week_temperature"], stored["stance_temperature"], week, next_meeting)
