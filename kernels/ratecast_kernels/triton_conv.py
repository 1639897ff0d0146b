"""Hyena's gates, short convolutions and long convolution, fused into one Triton kernel.

One program makes one block of one channel of one sequence. It reads each stream once, keeps the
transform in registers, and writes the block once. `triton_plan` has the mathematics.
"""

# The kernels are Triton, whose values have no Python types.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ratecast_kernels.triton_plan import Spectrum


def gated_conv(streams: Tensor, short: Tensor, filters: Sequence[Spectrum]) -> Tensor:
    """The Hyena recurrence between its two projections: (channels, batch, length).

    `streams` is (order + 1, channels, batch, length): the last gate, the other gates, then the
    value. `short` is (order + 1, channels, 4): each stream's three taps and its bias.
    """
    _, channels, batch, length = streams.shape
    if len(streams) != len(filters) + 2 or short.shape != (len(streams), channels, 4):
        raise ValueError("each filter needs a gate, and each stream three taps and a bias")
    if any(len(spectrum.gain) != channels or spectrum.length < length for spectrum in filters):
        raise ValueError("a filter was prepared for other channels, or for a shorter signal")
    streams, short = streams.contiguous(), short.contiguous()
    signal = streams[-1]
    for step, spectrum in enumerate(filters):
        out = torch.empty_like(signal)
        programs = channels * batch * triton.cdiv(length, spectrum.tile.block)
        gated_conv_kernel[(programs,)](
            **launch_arguments(out, signal, streams, short, spectrum, step)
        )
        signal = out
    return signal


def launch_arguments(
    out: Tensor, signal: Tensor, streams: Tensor, short: Tensor, spectrum: Spectrum, step: int
) -> dict[str, Any]:
    """What the kernel takes for one step of the recurrence."""
    gate = (step + 2) % (len(streams) - 1)  # 2, 3, ... and 0 for the last step
    return {
        "out_ptr": out,
        "signal_ptr": signal,
        "signal_short_ptr": short[-1],
        "in_gate_ptr": streams[1],
        "in_short_ptr": short[1],
        "out_gate_ptr": streams[gate],
        "out_short_ptr": short[gate],
        "spectrum_ptr": spectrum.values,
        "gain_ptr": spectrum.gain,
        "columns_ptr": spectrum.columns,
        "twiddles_ptr": spectrum.twiddles,
        "rows_ptr": spectrum.rows,
        "columns_inverse_ptr": spectrum.columns_inverse,
        "length": out.shape[2],
        "batch": out.shape[1],
        "parts": spectrum.values.shape[1],
        "step": step,
        "N1": spectrum.tile.n1,
        "N2": spectrum.tile.n2,
        "SEVERAL_BLOCKS": out.shape[2] > spectrum.tile.block,
        "num_warps": spectrum.tile.warps,
        "num_stages": 1,  # the loop is short, and prefetching would cost shared memory
        "enable_fp_fusion": True,
    }


@triton.jit(do_not_specialize=["batch", "parts", "step"])
def gated_conv_kernel(
    out_ptr,
    signal_ptr,
    signal_short_ptr,
    in_gate_ptr,
    in_short_ptr,
    out_gate_ptr,
    out_short_ptr,
    spectrum_ptr,
    gain_ptr,
    columns_ptr,
    twiddles_ptr,
    rows_ptr,
    columns_inverse_ptr,
    length,
    batch,
    parts,
    step,
    N1: tl.constexpr,
    N2: tl.constexpr,
    SEVERAL_BLOCKS: tl.constexpr,
):
    """out = short(out_gate) * long(z), where z = short(in_gate) * short(signal) at step 0.

    At later steps z is the signal itself: the step before has gated it.
    """
    BLOCK: tl.constexpr = N1 * N2
    blocks = tl.cdiv(length, BLOCK) if SEVERAL_BLOCKS else 1
    sequence, block = tl.program_id(0) // blocks, tl.program_id(0) % blocks
    channel = (sequence // batch).to(tl.int64)
    origin = sequence.to(tl.int64) * length  # a stream may hold more than 2^31 values
    starts = block * BLOCK + 8 * tl.arange(0, BLOCK // 8)
    out_gate = _short_conv(out_gate_ptr + origin, out_short_ptr + 4 * channel, starts, length)

    twiddles_re, twiddles_im = _load_complex(twiddles_ptr, N1, N2)
    rows_re, rows_im = _load_complex(rows_ptr, N2, N2)

    sum_re, sum_im = tl.full((N1, N2), 0, tl.float32), tl.full((N1, N2), 0, tl.float32)
    scale = 0.0
    for lag in range(tl.minimum(block + 1, parts) if SEVERAL_BLOCKS else 1):
        source = starts - lag * BLOCK
        if step == 0:
            z = _short_conv(signal_ptr + origin, signal_short_ptr + 4 * channel, source, length)
            z *= _short_conv(in_gate_ptr + origin, in_short_ptr + 4 * channel, source, length)
        else:
            z = _load_runs(signal_ptr + origin, source, length)
        # With |z| <= 1 and |spectrum| <= 1, no value below exceeds BLOCK * sqrt(N2) < 65,504.
        peak = tl.maximum(tl.max(tl.abs(z)), 1e-30)
        x = tl.reshape(z * (1 / peak), (N1, N2)).to(tl.float16)

        columns_re, columns_im = _load_complex(columns_ptr, N1, N1)
        re, im = _times(tl.dot(columns_re, x), tl.dot(columns_im, x), twiddles_re, twiddles_im)
        re, im = _matmul(re, im, rows_re, rows_im)
        filter_re, filter_im = _load_complex(
            spectrum_ptr + (channel * parts + lag) * 2 * BLOCK, N1, N2
        )
        re, im = _times(re, im, filter_re, filter_im)
        sum_re += re * peak
        sum_im += im * peak
        scale += peak

    # The inverse is the forward transform of the conjugate, so it shares two of its tables.
    re, im = _matmul(sum_re * (1 / scale), sum_im * (-1 / scale), rows_re, rows_im)
    re, im = _times(re, im, twiddles_re, twiddles_im)
    inverse_re, inverse_im = _load_complex(columns_inverse_ptr, N1, N1)
    y = tl.dot(inverse_im, im.to(tl.float16), tl.dot(inverse_re, re.to(tl.float16)))

    out = tl.reshape(y, (BLOCK // 8, 8)) * (scale * tl.load(gain_ptr + channel)) * out_gate
    positions = starts[:, None] + tl.arange(0, 8)[None, :]
    tl.store(out_ptr + origin + positions, out, mask=positions < length)


@triton.jit
def _short_conv(stream_ptr, short_ptr, starts, length):
    """Three causal taps and a bias, on runs of 8. Zero from `length` on, like the padding."""
    x = _load_runs(stream_ptr, starts, length)
    inside = (starts > 0) & (starts < length)
    before = tl.load(
        stream_ptr + starts[:, None] - 2 + tl.arange(0, 2)[None, :], inside[:, None], 0.0
    )
    two_before, one_before = tl.split(before.to(tl.float32))
    x1 = _delay(x, one_before)
    x2 = _delay(x1, two_before)
    y = tl.load(short_ptr + 3) + tl.load(short_ptr) * x
    y = y + tl.load(short_ptr + 1) * x1 + tl.load(short_ptr + 2) * x2
    return tl.where(starts[:, None] + tl.arange(0, 8)[None, :] < length, y, 0.0)


@triton.jit
def _load_runs(stream_ptr, starts, length):
    """Eight values from each start: one 16-byte load, into one thread's registers."""
    positions = starts[:, None] + tl.arange(0, 8)[None, :]
    return tl.load(stream_ptr + positions, positions < length, 0.0).to(tl.float32)


@triton.jit
def _delay(runs, first):
    """Each run one step later, led by `first`. It renames registers, where a load is unaligned."""
    even, odd = tl.split(tl.reshape(runs, (runs.shape[0], 2, 2, 2)))  # 0 2 4 6, 1 3 5 7
    one_five, three_seven = tl.split(odd)
    three, _ = tl.split(three_seven)
    return tl.reshape(tl.join(tl.join(tl.join(first, three), one_five), even), runs.shape)


@triton.jit
def _load_complex(table_ptr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    offsets = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return tl.load(table_ptr + offsets), tl.load(table_ptr + ROWS * COLUMNS + offsets)


@triton.jit
def _times(a_re, a_im, b_re, b_im):
    return a_re * b_re - a_im * b_im, a_re * b_im + a_im * b_re


@triton.jit
def _matmul(a_re, a_im, b_re, b_im):
    """A complex matmul on the tensor cores: float16 operands, float32 sums."""
    re, im = a_re.to(tl.float16), a_im.to(tl.float16)
    return tl.dot(-im, b_im, tl.dot(re, b_re)), tl.dot(im, b_re, tl.dot(re, b_im))
