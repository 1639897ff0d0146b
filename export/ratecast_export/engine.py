"""What every engine does, and the choice between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ratecast_data.errors import EngineError
from ratecast_data.tokens import Encoded
from ratecast_export.bundle import Bundle

ENGINES = ("auto", "onnx-cpu")


@dataclass(frozen=True, slots=True)
class Outputs:
    """One document's logits, in the bundle's class order, and its mean features."""

    week: NDArray[np.float32]
    next_meeting: NDArray[np.float32]
    stance: NDArray[np.float32]
    pooled: NDArray[np.float32]


class Engine(Protocol):
    name: str
    batch_tokens: int
    """The padded tokens that a batch should hold at most; 0 if batching gains nothing."""

    def run(self, batch: Sequence[Encoded]) -> list[Outputs]:
        """An item's outputs do not depend on its neighbours. Safe to call from several threads."""

    def warm(self) -> None:
        """Do now what would otherwise slow the first request of each length."""


def open_engine(bundle: Bundle, name: str = "auto", threads: int | None = None) -> Engine:
    if name not in ENGINES:
        raise EngineError(f"there is no engine {name!r}: choose from {', '.join(ENGINES)}")
    from ratecast_export.onnx_engine import OnnxEngine

    return OnnxEngine(bundle, threads)
