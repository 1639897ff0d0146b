"""What every engine does, and the choice between them."""

import ctypes
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ratecast_data.errors import EngineError
from ratecast_data.tokens import Encoded
from ratecast_export.bundle import Bundle

ENGINES = ("auto", "triton", "onnx-cuda", "onnx-cpu")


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
    """`auto` gives the fastest engine that works. One that is named either works or raises."""
    if name not in ENGINES:
        raise EngineError(f"there is no engine {name!r}: choose from {', '.join(ENGINES)}")
    from ratecast_export.onnx_engine import OnnxEngine

    # Export held this engine to the float32 network, so it is the others' reference too.
    cpu_engine = OnnxEngine(bundle, threads)
    if name == cpu_engine.name:
        return cpu_engine
    if not has_card():
        if name == "auto":
            return cpu_engine
        raise EngineError(f"{name} cannot start: no NVIDIA card with a working driver is visible")
    from ratecast_export.gpu_start import fastest, start

    return fastest(bundle, cpu_engine) if name == "auto" else start(name, bundle, cpu_engine)


def has_card() -> bool:
    """Asks the driver itself, which takes microseconds where importing torch takes seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)
