"""The causal convolutions in plain torch: what training runs, and what faster kernels must equal.

Signals are (batch, length, channels) and filters are (taps, channels).
"""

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
    length = signal.shape[-2]
    size = 2 * length  # room for the tail, which would otherwise wrap round to the start
    precise = torch.promote_types(signal.dtype, torch.float32)
    spectrum = torch.fft.rfft(taps[:length].T.to(precise).contiguous(), size)
    product = torch.fft.rfft(signal.mT.to(precise).contiguous(), size) * spectrum
    out: Tensor = torch.fft.irfft(product, size)[..., :length]
    return out.mT.to(signal.dtype, memory_format=torch.contiguous_format)
