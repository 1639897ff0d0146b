"""The network's shape, and its two presets. Serving reads this, so it imports no torch."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ratecast_data.names import DIRECTIONS, STANCES

HEADS: dict[str, tuple[str, ...]] = {
    "week": DIRECTIONS,
    "next_meeting": DIRECTIONS,
    "stance": STANCES,
}
NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class HyenaConfig:
    vocab_size: int
    width: int
    text_blocks: int
    rate_blocks: int
    shared_blocks: int
    mlp_factor: int
    stride: int  # tokens averaged into each position of the shared blocks
    filter_length: int  # positions that one long convolution reaches back
    rotary_dims: int
    rotary_base: float
    order: int = 2
    filter_width: int = 32
    keep_last: int | None = None  # read only this many tokens, from the document's end

    def padded_length(self, length: int, steps_per_octave: int = 8) -> int:
        """The next of a few lengths that have small prime factors and fill whole strides."""
        octave = 1 << (length - 1).bit_length() >> 1
        step = math.lcm(self.stride, max(16, octave // steps_per_octave))
        return -(-length // step) * step

    def rotary_angles(self, length: int) -> NDArray[np.float64]:
        """RoPE's angle for each position and pair of channels: (length, rotary_dims / 2)."""
        exponents = np.arange(0, self.rotary_dims, 2) / self.rotary_dims
        return np.outer(np.arange(length, dtype=np.float64), self.rotary_base**-exponents)


PRESETS = {
    # Every rotary wavelength fits in a training window, so no position of a long text looks new.
    "compact": HyenaConfig(
        vocab_size=8192,
        width=64,
        text_blocks=1,
        rate_blocks=1,
        shared_blocks=3,
        mlp_factor=2,
        stride=4,
        filter_length=1024,
        rotary_dims=8,
        rotary_base=100.0,
    ),
    "paper": HyenaConfig(
        vocab_size=50_000,
        width=768,
        text_blocks=3,
        rate_blocks=3,
        shared_blocks=3,
        mlp_factor=4,
        stride=1,
        filter_length=2048,
        rotary_dims=768,
        rotary_base=10_000.0,
        filter_width=64,
        keep_last=2000,
    ),
}
