"""The Triton kernel against a float64 direct convolution, on a card or under the interpreter."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ratecast_kernels.reference import direct_conv
from ratecast_kernels.triton_conv import gated_conv
from ratecast_kernels.triton_plan import Tile, prepare_filter, tile_for

TOLERANCE = 0.003  # a few float16 roundings, of 0.0005 each
LENGTHS = (1, 2, 3, 77, *(2**power + step for power in range(8, 13) for step in (-1, 0, 1)))
LONG_LENGTHS = tuple(2**power + step for power in range(13, 16) for step in (-1, 0, 1))


@dataclass(frozen=True)
class Problem:
    streams: Tensor  # (order + 1, channels, batch, length)
    short: Tensor  # (order + 1, channels, 4)
    taps: Tensor  # (order - 1, taps, channels)

    def to(self, device: torch.device) -> "Problem":
        return Problem(self.streams.to(device), self.short.to(device), self.taps.to(device))

    def fused(self, tile: Tile | None = None) -> Tensor:
        length = self.streams.shape[-1]
        filters = [prepare_filter(taps, length, tile or tile_for(length)) for taps in self.taps]
        return gated_conv(self.streams, self.short, filters)

    def exact(self) -> Tensor:
        last_gate, *gates, z = (
            direct_conv(stream.permute(1, 2, 0), short[:, :3].T) + short[:, 3]
            for stream, short in zip(self.streams.double(), self.short.double(), strict=True)
        )
        for gate, taps in zip(gates, self.taps.double(), strict=True):
            z = direct_conv(z * gate, taps)
        return torch.permute(z * last_gate, (2, 0, 1))

    def error(self, tile: Tile | None = None) -> float:
        return relative_error(self.fused(tile), self.exact())


def random_problem(
    length: int,
    *,
    channels: int = 3,
    batch: int = 1,
    order: int = 2,
    filter_length: int | None = None,
    device: str = "cpu",
) -> Problem:
    """Seeded noise. The filters do not decay, so a fault at any lag shows."""
    generator = torch.Generator(device).manual_seed(length)
    taps = filter_length or length

    def noise(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=dtype, device=device)

    return Problem(
        noise(order + 1, channels, batch, length, dtype=torch.float16),
        noise(order + 1, channels, 4) / 2,
        noise(order - 1, taps, channels) / math.sqrt(taps),
    )


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """The worst over channels and sequences, so that a loud one cannot hide a quiet one."""
    return float(((actual.double() - expected).norm(dim=-1) / expected.norm(dim=-1)).max())
