"""What a nowcast returns, in Python and as JSON."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Self

from ratecast.errors import Problem
from ratecast_data.decision import Decision
from ratecast_data.inputs import Notice
from ratecast_data.names import STANCES, Bank, Direction, Kind, Stance
from ratecast_data.votes import Dissent

Change = Literal["same", "added", "removed"]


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

    @classmethod
    def of(cls, probabilities: list[float]) -> Self:
        """From dovish, neutral and hawkish."""
        dovish, neutral, hawkish = probabilities
        named: dict[Stance, float] = {"hawkish": hawkish, "neutral": neutral, "dovish": dovish}
        return cls(STANCES[probabilities.index(max(probabilities))], hawkish - dovish, named)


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


@dataclass(frozen=True, slots=True)
class Latency:
    """In milliseconds. The stages are zero for a cached answer."""

    total: float
    preprocess: float
    queue: float
    inference: float


@dataclass(frozen=True, slots=True)
class Nowcast(Answer):
    """An answer, and the facts of the call that gave it."""

    cached: bool
    request_id: str
    input_hash: str
    model: ModelInfo
    latency_ms: Latency


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    contribution: dict[Direction, float]
    """What it adds to the logits of `network_probabilities`."""


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    paragraph: int
    stance: Tone | None
    """None if the network did not read it."""
    contribution: dict[Direction, float]
    """The sum of its phrases'."""
    phrases: tuple[Phrase, ...]


@dataclass(frozen=True, slots=True)
class Segment:
    change: Change
    text: str


@dataclass(frozen=True, slots=True)
class Redline:
    segments: tuple[Segment, ...]
    """Without those that were removed, they join up to the statement's clean text."""
    similarity: float
    """The share of both texts' words that they have in common and in order."""
    previous_stance: Tone | None
    """None unless both texts are about monetary policy."""
    stance_change: float | None
    """This score less the previous one: above zero is more hawkish."""


@dataclass(frozen=True, slots=True)
class Reasons:
    sentences: tuple[Sentence, ...]
    """Empty for a text that is off topic."""
    baseline: dict[Direction, float]
    """The part of the logits that belongs to no sentence."""
    dissents: tuple[Dissent, ...]
    redline: Redline | None
    rate_history: tuple[float, ...]
    """The monthly means that were used, oldest first."""


@dataclass(frozen=True, slots=True)
class Explanation(Reasons):
    nowcast: Nowcast


@dataclass(frozen=True, slots=True)
class FailedItem:
    error: Problem


@dataclass(frozen=True, slots=True)
class Batch:
    results: list[Nowcast | FailedItem]


@dataclass(frozen=True, slots=True)
class Failure:
    """The body of every response that is not a success."""

    error: Problem
    request_id: str


@dataclass(frozen=True, slots=True)
class Contender:
    latency_ms: float
    """Tokenizing and the forward pass."""
    tokens: int
    parameters: int
    truncated: bool
    probabilities: dict[Direction, float] | None
    """The network's own. None for a model that has not been fine-tuned."""


@dataclass(frozen=True, slots=True)
class Comparison:
    hyena: Contender
    longformer: Contender
    ratio: float | None
    """Longformer's latency over Hyena's. None unless both read the whole text."""
    request_id: str


@dataclass(frozen=True, slots=True)
class ModelCard(ModelInfo):
    version: str
    """Of the package."""
    config: dict[str, Any]
    labels: dict[str, Any]
    card: dict[str, Any]
    """The recipe, the data, the parameter counts and the held-out scores."""
