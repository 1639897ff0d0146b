"""From the network's logits and what was read in the text, to the calibrated answer."""

from math import exp, isfinite
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ratecast.results import Answer, Forecast, Tone
from ratecast_data.errors import EngineError
from ratecast_data.inputs import Notice, Reading
from ratecast_data.names import DIRECTIONS, KNOWN_ACTIONS
from ratecast_export.bundle import Bundle
from ratecast_export.engine import Outputs
from ratecast_model.calibration import Opinion
from ratecast_model.config import HEADS

_Name = TypeVar("_Name")

_OVERNIGHT_RATES = {"fomc": "effective federal funds rate", "ecb": "euro short-term rate"}
_NEXT_MEETING = "policy rate, from after this decision to after the next scheduled one"
_DISAGREEMENT = Notice(
    "network_disagrees",
    "The network expects another decision than the one read from the text, which the answer"
    " follows. Check decision.evidence.",
)
_CONFIDENT = 0.8
_NO_STANCE = [0.3, 0.4, 0.3]


class Answerer:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._orders = [bundle.class_order(head) for head in HEADS]
        calibration, labels = bundle.calibration, bundle.labels
        self._temperatures = calibration.week_temperature, 1.0, calibration.stance_temperature
        self._targets = {
            bank: f"{rate}, {labels.window_days} days after the release against the day before,"
            f" beyond {labels.threshold_bp:g} bp"
            for bank, rate in _OVERNIGHT_RATES.items()
        }

    def answer(self, reading: Reading, tokens: int, outputs: Outputs) -> Answer:
        logits = outputs.week, outputs.next_meeting, outputs.stance
        opinion = Opinion(*map(_probabilities, logits, self._orders, self._temperatures))
        network, _, stance = opinion
        calibration = self._bundle.calibration
        if reading.on_topic:
            week, ahead = (p.tolist() for p in calibration.probabilities(reading, opinion))
        else:
            week = ahead = [calibration.base_rates[action] for action in KNOWN_ACTIONS]
            stance = _NO_STANCE

        action = reading.decision.action if reading.decision else None
        disagrees = (
            action in KNOWN_ACTIONS
            and max(network) > _CONFIDENT
            and _likeliest(KNOWN_ACTIONS, network) != action
        )
        released = reading.released
        return Answer(
            label=_likeliest(DIRECTIONS, week),
            probabilities=_named(DIRECTIONS, week),
            target=self._targets[reading.bank],
            network_probabilities=_named(DIRECTIONS, network),
            next_meeting=Forecast(
                _likeliest(DIRECTIONS, ahead), _named(DIRECTIONS, ahead), _NEXT_MEETING
            ),
            decision=reading.decision,
            stance=Tone.of(stance),
            bank=reading.bank,
            kind=reading.kind,
            tokens=tokens,
            warnings=reading.warnings + ((_DISAGREEMENT,) if disagrees else ()),
            history_through=reading.history_through,
            in_sample=None if released is None else released <= self._bundle.trained_through,
        )


def _probabilities(
    logits: NDArray[np.float32], order: list[int], temperature: float
) -> list[float]:
    """A softmax in plain floats, which for three classes is several times quicker than NumPy's."""
    stored = logits.tolist()
    if not isfinite(sum(stored)):
        raise EngineError("the network's output is not finite")
    top = max(stored)
    odds = [exp((stored[at] - top) / temperature) for at in order]
    total = sum(odds)
    return [odd / total for odd in odds]


def _likeliest(names: tuple[_Name, ...], probabilities: list[float]) -> _Name:
    return names[probabilities.index(max(probabilities))]


def _named(names: tuple[_Name, ...], probabilities: list[float]) -> dict[_Name, float]:
    """Up first."""
    return dict(zip(names[::-1], probabilities[::-1], strict=True))
