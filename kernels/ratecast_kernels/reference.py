"""The causal convolutions in plain torch: what training runs, and what faster kernels must equal.

Signals are (batch, length, channels) and filters are (taps, channels).
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def direct_conv(signal: Tensor, taps: Tensor) -> Tensor:
    """y[t] = sum over s of taps[s] * signal[t - s], term by term. Exact, and quadratic."""
    length = signal.shape[-2]
    out = signal * taps[0]
    for lag in range(1, min(len(taps), length)):
        out[..., lag:, :] += signal[..., : length - lag, :] * taps[lag]
    return out


def short_conv(signal: Tensor, taps: Tensor, bias: Tensor) -> Tensor:
    """The same sum plus a bias, as a depthwise convolution: the fastest way for a few taps."""
    count, channels = taps.shape
    image = F.pad(signal, (0, 0, count - 1, 0)).mT.unsqueeze(2)  # channels-last in memory
    kernel = taps.flip(0).T.reshape(channels, 1, 1, count)
    return F.conv2d(image, kernel, bias, groups=channels).squeeze(2).mT


def fft_conv(signal: Tensor, taps: Tensor) -> Tensor:
    """The same sum through the FFT, in at least float32."""
    out: Tensor = _FftConv.apply(signal, taps[: signal.shape[-2]])  # type: ignore[no-untyped-call]
    return out


class _FftConv(torch.autograd.Function):
    """Its gradients are correlations. Autograd's own go through complex FFTs of twice the size."""

    @staticmethod
    def forward(ctx: Any, signal: Tensor, taps: Tensor) -> Tensor:
        length = signal.shape[-2]
        spectra = _spectrum(signal, length), _spectrum(taps.to(_precise(signal)), length)
        ctx.save_for_backward(*spectra)
        ctx.taps = len(taps), taps.dtype
        return _first_rows(spectra[0] * spectra[1], length, signal.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        signal, taps = ctx.saved_tensors
        length = gradient.shape[-2]
        spectrum = _spectrum(gradient, length)
        to_signal = _first_rows(spectrum * taps.conj_physical(), length, gradient.dtype)
        to_taps = (spectrum.conj_physical_() * signal).sum_to_size(taps.shape).conj_physical()
        return to_signal, _first_rows(to_taps, *ctx.taps)


def _precise(x: Tensor) -> torch.dtype:
    return torch.promote_types(x.dtype, torch.float32)


def _spectrum(rows: Tensor, length: int) -> Tensor:  # (..., rows, D) -> (..., D, length + 1)
    # Twice the length leaves room for the tail, which would otherwise wrap round to the start.
    padded = rows.new_zeros((*rows.shape[:-2], rows.shape[-1], 2 * length), dtype=_precise(rows))
    padded[..., : rows.shape[-2]] = rows.mT
    spectrum: Tensor = torch.fft.rfft(padded)
    return spectrum


def _first_rows(spectrum: Tensor, count: int, dtype: torch.dtype) -> Tensor:
    rows: Tensor = torch.fft.irfft(spectrum)[..., :count].mT
    return rows.to(dtype, memory_format=torch.contiguous_format)
