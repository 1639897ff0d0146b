"""What makes a torch network quicker on a CPU without changing its precision or its answer."""

import ctypes

import torch
from torch import Tensor, nn

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def use_onednn(network: nn.Module) -> None:
    """torch's own BLAS runs at half of oneDNN's speed on some processors."""
    for name, child in network.named_children():
        if isinstance(child, nn.Linear):
            setattr(network, name, _PackedLinear(child))
        else:
            use_onednn(child)


def keep_freed_memory() -> None:
    """Otherwise each large tensor is mapped afresh, and pays a fault for every page."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 2048)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = _linear(x, self.packed, self.bias)
        return out


# The compiler takes oneDNN's operator only with frozen weights, which would mean compiling every
# layer apart. As a custom operator it is left alone.
@torch.library.custom_op("ratecast::packed_linear", mutates_args=())
def _linear(x: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    out: Tensor = torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return out


_linear.register_fake(lambda x, packed, bias: x.new_empty(*x.shape[:-1], len(packed)))
