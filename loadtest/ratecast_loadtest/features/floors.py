"""The least time that a job could take on this machine."""

from functools import cache, partial
from math import sqrt

import numpy as np

from ratecast_data.names import HISTORY_MONTHS
from ratecast_export.timing import hyena_flops, matmul_ceiling, time_for
from ratecast_model.config import HyenaConfig


@cache
def flops_per_core() -> float:
    import torch

    return matmul_ceiling(size=1024) / torch.get_num_threads()


@cache
def bytes_per_second() -> float:
    """Of one core, copying more than its caches hold."""
    source = np.ones(128 << 20, np.uint8)
    return 1e3 * source.nbytes / min(time_for(partial(np.copyto, source.copy(), source), 0.1))


def network_ms(config: HyenaConfig, *lengths: int) -> float:
    """One pass for each length, on one core."""
    flops = sum(hyena_flops(config, n) + fft_flops(config, n) for n in lengths)
    return 1e3 * flops / flops_per_core()


def copying_ms(size: int) -> float:
    return 1e3 * size / bytes_per_second()


def fft_flops(config: HyenaConfig, tokens: int) -> float:
    """The long convolutions' matmuls, with no padding.

    A position costs N1 + 6 N2 multiplications each way, where N1 N2 is twice the block. That is
    least where the two terms are equal.
    """
    branches = (
        (config.text_blocks, tokens),
        (config.rate_blocks, HISTORY_MONTHS),
        (config.shared_blocks, tokens / config.stride),
    )
    products = sum(blocks * n * sqrt(48 * min(n, config.filter_length)) for blocks, n in branches)
    return 4 * (config.order - 1) * config.width * products
