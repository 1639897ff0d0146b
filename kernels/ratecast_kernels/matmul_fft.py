"""The causal long convolution as real matmuls, for runtimes whose own FFT is slow.

A four-step FFT of size N = N1 * N2 runs on a (length, channels) array with no transposes. Three
choices keep it to matmuls and one elementwise product:

- Frequencies sit at k + 1/2, so a real signal has exactly N1 / 2 distinct complex rows.
- A complex product takes three real ones (Gauss), and the sums around them go into the matrices.
- A signal longer than the filter is cut into blocks, whose tails are added to their successors.
"""

from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Array(Protocol):
    """A NumPy array, or a value in a graph that records these operations."""

    def __matmul__(self, other: Any, /) -> Self: ...
    def __mul__(self, other: Any, /) -> Self: ...
    def reshape(self, shape: Any, /) -> Self: ...


A = TypeVar("A", bound=Array)


@dataclass(frozen=True)
class Plan(Generic[A]):
    """Everything that depends on the signal's shape and not on the filter."""

    columns: A  # (N1, N1/2): the zero half of the padding is never stored
    rows: A  # (N1/2, 3 N2, 2 N2), with the twiddles folded in
    rows_inverse: A  # (N1/2, 2 N2, 3 N2)
    columns_inverse: A  # (N1, N1), or only its first half for a single block
    overlap: A  # (blocks, halves): adds each block's tail to the next block
    signal_shape: A
    rows_shape: A
    columns_shape: A
    halves_shape: A


def long_conv(signal: A, spectrum: A, plan: Plan[A], channels: int) -> A:
    """Convolve a (length, channels) signal with the filter that `spectrum` came from."""
    product = _transform(signal, plan) * spectrum
    halves = plan.columns_inverse @ (plan.rows_inverse @ product).reshape(plan.columns_shape)
    return (plan.overlap @ halves.reshape(plan.halves_shape)).reshape((-1, channels))


def _transform(signal: A, plan: Plan[A]) -> A:
    """(a + b, a, b) for each frequency a + ib: (blocks, N1/2, 3 N2, channels)."""
    return plan.rows @ (plan.columns @ signal.reshape(plan.signal_shape)).reshape(plan.rows_shape)


def filter_spectrum(taps: Floats, plan: Plan[Any]) -> Floats:
    """(c, d - c, c + d) for each frequency c + id of a (taps, channels) filter."""
    _, half_n1, width = plan.signal_shape
    block = half_n1 * width // taps.shape[1]
    padded = np.pad(taps[:block], ((0, max(0, block - len(taps))), (0, 0)))
    total, real, imaginary = np.split(_transform(padded, plan)[0], 3, axis=1)
    return np.concatenate([real, imaginary - real, total], axis=1)


def make_plan(block: int, channels: int) -> Plan[Any]:
    """The plan for a signal of `block` positions."""
    # A position costs N1 + 6 N2 multiplications each way.
    n2 = min((n for n in range(1, block + 1) if block % n == 0), key=lambda n: block / n + 3 * n)
    n1, size = 2 * block // n2, 2 * block
    k1 = np.arange(n1 // 2) + 0.5

    outer = _phases(k1[:, None] * np.arange(n1) / n1)  # (k1, n1)
    columns = np.stack([outer.real, outer.imag], axis=1).reshape(n1, n1)

    frequency = k1[:, None] + n1 * np.arange(n2)
    inner = _phases(frequency[..., None] * np.arange(n2) / size)  # (k1, k2, n2)
    real = np.concatenate([inner.real, -inner.imag], axis=2)
    imaginary = np.concatenate([inner.imag, inner.real], axis=2)
    # Of Gauss's products p, q and r, the real part is p - r and the imaginary part p + q.
    rows_inverse = np.concatenate([real + imaginary, imaginary, -real], axis=1).mT

    def dense(matrix: NDArray[Any]) -> Floats:
        return np.ascontiguousarray(matrix, np.float32)

    return Plan(
        columns=dense(columns[:, : n1 // 2]),
        rows=dense(np.concatenate([real + imaginary, real, imaginary], axis=1)),
        rows_inverse=dense(rows_inverse * 2 / size),
        columns_inverse=dense(columns.T),
        overlap=np.eye(1, 2, dtype=np.float32),
        signal_shape=np.array([-1, n1 // 2, n2 * channels]),
        rows_shape=np.array([-1, n1 // 2, 2 * n2, channels]),
        columns_shape=np.array([-1, n1, n2 * channels]),
        halves_shape=np.array([-1, block * channels]),
    )


def for_blocks(plan: Plan[Any], blocks: int) -> Plan[Any]:
    """The plan for several blocks in a row. The filter must not be longer than one block."""
    if blocks == 1:
        first_half = plan.columns_inverse[: len(plan.columns_inverse) // 2]
        return replace(plan, columns_inverse=first_half, overlap=plan.overlap[:, :1].copy())
    lands_in = (np.arange(2 * blocks) + 1) // 2
    return replace(plan, overlap=(np.arange(blocks)[:, None] == lands_in).astype(np.float32))


def _phases(turns: NDArray[Any]) -> NDArray[np.complex128]:
    phases: NDArray[np.complex128] = np.exp(-2j * np.pi * turns)
    return phases
