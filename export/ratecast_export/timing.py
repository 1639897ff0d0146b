"""Timing side by side, and the arithmetic that a time is judged against."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from ratecast_data.names import HISTORY_MONTHS
from ratecast_model.config import HyenaConfig

if TYPE_CHECKING:
    import torch

Call = Callable[[], object]


@dataclass(frozen=True)
class Timing:
    p50_ms: float
    p99_ms: float  # the slowest sample, when there are under a hundred
    min_ms: float
    samples: int

    @classmethod
    def of(cls, milliseconds: list[float]) -> Self:
        p99 = np.percentile(milliseconds, 99, method="inverted_cdf")
        return cls(float(np.median(milliseconds)), float(p99), min(milliseconds), len(milliseconds))


def time_once(call: Call, synchronise: Call = lambda: None) -> float:
    """Milliseconds, including the work that `synchronise` waits for."""
    start = time.perf_counter()
    call()
    synchronise()
    return (time.perf_counter() - start) * 1e3


def time_for(call: Call, seconds: float, synchronise: Call = lambda: None) -> list[float]:
    """At least one sample, and more until `seconds` have passed."""
    end = time.perf_counter() + seconds
    samples = [time_once(call, synchronise)]
    while time.perf_counter() < end:
        samples.append(time_once(call, synchronise))
    return samples


def side_by_side(
    calls: Mapping[str, Call],
    *,
    rounds: int = 5,
    turn_s: float = 0.1,
    warm_up: int = 1,
    synchronise: Call = lambda: None,
) -> dict[str, Timing]:
    """The calls take turns, so that a drifting machine slows them all alike."""
    for call in calls.values():
        for _ in range(warm_up):
            time_once(call, synchronise)
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            samples[name] += time_for(call, turn_s, synchronise)
    return {name: Timing.of(times) for name, times in samples.items()}


def matmul_ceiling(
    device: str = "cpu", dtype: "torch.dtype | None" = None, size: int = 2048
) -> float:
    """FLOP/s in the quickest of many square matmuls, by the quickest library at hand."""
    import torch

    a, b = torch.randn(2, size, size, device=device, dtype=dtype)
    calls: dict[str, Call] = {"torch": partial(torch.mm, a, b, out=torch.empty_like(a))}
    if device == "cpu" and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        # torch's BLAS runs at half speed on some processors, which would flatter every share.
        calls["oneDNN"] = partial(torch.nn.functional.linear, a.to_mkldnn(), b.to_mkldnn())
    synchronise = torch.get_device_module(device).synchronize
    timings = side_by_side(calls, rounds=2, turn_s=0.5, synchronise=synchronise)
    return 2e3 * size**3 / min(timing.min_ms for timing in timings.values())


def hyena_flops(config: HyenaConfig, tokens: int) -> int:
    """The dense layers' operations. The FFTs and padding are left out, so no waste earns credit."""
    positions = -(-tokens // config.stride)
    block = config.order + 2 + 2 * config.mlp_factor  # in, out and MLP, in square matrices
    rows = (
        config.text_blocks * tokens
        + config.rate_blocks * HISTORY_MONTHS
        + config.shared_blocks * positions
    )
    return 2 * config.width**2 * (block * rows + positions)
