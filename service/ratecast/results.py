"""What a nowcast returns, in Python and as JSON."""

from dataclasses import dataclass
from datetime import date

from ratecast_data.decision import Decision
from ratecast_data.inputs import Notice
from ratecast_data.names import Bank, Direction, Kind, Stance


@dataclass(frozen=True, slots=True)
class Forecast:
    label: Direction
    probabilities: dict[Direction, float]
    target: str


@dataclass(frozen=True, slots=True)
class Tone:
    label: Stance
    score: float
    """Hawkish less dovish."""
    probabilities: dict[Stance, float]


@dataclass(frozen=True, slots=True)
class Answer:
    """What the inputs and the model determine: the same on every call, so it may be cached."""

    label: Direction
    probabilities: dict[Direction, float]
    target: str
    network_probabilities: dict[Direction, float]
    next_meeting: Forecast
    decision: Decision | None
    stance: Tone
    bank: Bank
    kind: Kind
    tokens: int
    warnings: tuple[Notice, ...]
    history_through: str | None
    in_sample: bool | None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    id: str
    engine: str
    trained_through: date
