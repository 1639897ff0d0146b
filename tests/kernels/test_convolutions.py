import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ratecast_kernels.matmul_fft import filter_spectrum, for_blocks, long_conv, make_plan
from ratecast_kernels.reference import direct_conv, fft_conv, short_conv


def noise(*shape):
    """Filters that do not decay expose any wrap-around."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def error(got, signal, taps):
    exact = direct_conv(signal.double(), taps.double())
    return ((torch.as_tensor(got) - exact).norm() / exact.norm()).item()


def matmul_conv(signal, taps, block):
    plan = for_blocks(make_plan(block, signal.shape[1]), len(signal) // block)
    return long_conv(signal.numpy(), filter_spectrum(taps.numpy(), plan), plan, signal.shape[1])


def test_the_direct_convolution_is_the_textbook_sum():
    signal, taps = noise(20, 1).double(), noise(7, 1).double()
    expected = np.convolve(signal[:, 0].numpy(), taps[:, 0].numpy())[:20]
    np.testing.assert_allclose(direct_conv(signal, taps)[:, 0].numpy(), expected)


@given(st.integers(1, 200), st.integers(1, 250), st.integers(1, 5))
def test_both_long_convolutions_equal_the_direct_one(length, count, channels):
    signal, taps = noise(length, channels), noise(count, channels)
    assert error(fft_conv(signal, taps), signal, taps) < 1e-5
    assert error(matmul_conv(signal, taps, length), signal, taps) < 1e-5


@pytest.mark.parametrize(("block", "blocks"), [(1, 4), (7, 3), (64, 2), (1024, 5), (2048, 1)])
def test_blocks_join_without_a_seam(block, blocks):
    signal, taps = noise(block * blocks, 3), noise(block, 3)
    assert error(matmul_conv(signal, taps, block), signal, taps) < 1e-5


@pytest.mark.parametrize("length", [1, 2, 33])
def test_the_short_convolution_equals_the_direct_one(length):
    signal, taps, bias = noise(2, length, 5), noise(3, 5), noise(5)
    assert error(short_conv(signal, taps, bias) - bias, signal, taps) < 1e-5


@pytest.mark.parametrize(("length", "taps"), [(1, 1), (7, 3), (6, 9)])
def test_the_fft_convolutions_gradients_are_those_of_its_output(length, taps):
    torch.manual_seed(0)
    inputs = [torch.randn(*shape, 3, dtype=torch.float64) for shape in ((2, length), (taps,))]
    assert torch.autograd.gradcheck(fft_conv, [x.requires_grad_() for x in inputs])
