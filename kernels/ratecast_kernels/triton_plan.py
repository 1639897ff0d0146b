"""The Triton kernel's tables: its transform's matrices, and a filter's cached spectrum.

A block of M values is a polynomial, evaluated at the M roots of X^M = -i (frequencies k + 1/4).
The product of two real blocks then comes back as head - i * tail, so a complex transform of size
M does the work of a zero-padded one of size 2 M, and the padding is never stored.

With M = N1 * N2 and the block seen as an (N1, N2) matrix x, the transform is

    X = ((columns @ x) * twiddles) @ rows,  with frequency k1 + N1 * k2 at X[k1, k2].

Longer signals and filters are cut into blocks. A block's tail belongs to the next block, and
tail = Re(i * (head - i * tail)), so output block j is the real part of the inverse of

    sum over p of (H[p] + i * H[p - 1]) * X[j - p].
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Tile:
    """How one program holds a block."""

    n1: int
    n2: int
    warps: int

    @property
    def block(self) -> int:
        return self.n1 * self.n2


# What tuning chooses from, for each block size. The first is the default. A matmul's sides are
# at least 16, and each warp takes whole rows, so the row transforms stay in its registers.
CANDIDATES = {
    256: (Tile(16, 16, 1),),
    512: (Tile(32, 16, 2), Tile(16, 32, 1)),
    1024: (Tile(64, 16, 4), Tile(32, 32, 2)),
    2048: (Tile(64, 32, 4), Tile(128, 16, 8)),
}
DEFAULT_TILES = {block: tiles[0] for block, tiles in CANDIDATES.items()}


def tile_for(length: int, tiles: Mapping[int, Tile] = DEFAULT_TILES) -> Tile:
    """The smallest tile that holds the signal, or else the largest."""
    return tiles[min((block for block in tiles if block >= length), default=max(tiles))]


@dataclass(frozen=True)
class Spectrum:
    """A filter, ready for the kernel. Complex tables are float16 (real, imaginary) planes."""

    length: int  # of the longest signal that it serves
    tile: Tile
    values: Tensor  # (channels, parts, 2, N1, N2), at most 1 in magnitude
    gain: Tensor  # (channels,) float32: what `values` was divided by, over M for the inverse
    columns: Tensor  # (2, N1, N1)
    twiddles: Tensor  # (2, N1, N2)
    rows: Tensor  # (2, N2, N2)
    columns_inverse: Tensor  # (2, N1, N1): loading it afresh frees the registers of `columns`


def prepare_filter(taps: Tensor, length: int, tile: Tile) -> Spectrum:
    """The spectrum of a (taps, channels) filter, for signals of up to `length` positions."""
    n1, n2, block = tile.n1, tile.n2, tile.block
    down, across = (torch.arange(n, dtype=torch.float64, device=taps.device) for n in (n1, n2))
    columns = _phases(torch.outer(down + 0.25, down) / n1)
    twiddles = _phases(torch.outer(down + 0.25, across) / block)
    rows = _phases(torch.outer(across, across) / n2)

    parts = min(math.ceil(len(taps) / block) + 1, math.ceil(length / block))
    reached = taps[:length].T.double()
    pieces = F.pad(reached, (0, parts * block - reached.shape[1])).reshape(-1, parts, n1, n2)
    pieces = torch.complex(pieces, F.pad(pieces, (0, 0, 0, 0, 1, 0))[:, :-1])
    values = ((columns @ pieces) * twiddles) @ rows
    peak = values.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-30)
    gain = (peak / block).flatten().float()
    tables = map(_planes, (columns, twiddles, rows, columns.mH.resolve_conj()))
    return Spectrum(length, tile, _planes(values / peak), gain, *tables)


def _phases(turns: Tensor) -> Tensor:
    return torch.polar(torch.ones_like(turns), -2 * math.pi * turns)


def _planes(table: Tensor) -> Tensor:
    return torch.stack([table.real, table.imag], dim=-3).half().contiguous()
