"""Delta-LoRA (equations 6 to 8), with plain LoRA as the case lambda = 0."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from ratecast_model.hyena import Block, Hyena


class LowRank(nn.Module):
    """W -> W + (alpha / r) AB. There is no dropout, so AB's gradient is also W's."""

    def __init__(self, weight: Tensor, rank: int, alpha: float) -> None:
        super().__init__()
        rows, columns = weight.shape
        self.scale = alpha / rank
        self.a = nn.Parameter(weight.new_zeros(rows, rank))
        self.b = nn.Parameter(weight.new_empty(rank, columns))
        nn.init.kaiming_uniform_(self.b, a=math.sqrt(5))  # the factor that meets the input

    def product(self) -> Tensor:
        with torch.autocast(self.a.device.type, enabled=False):
            return self.scale * self.a @ self.b

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.product()


def add_adapters(model: Hyena, rank: int, alpha: float, embedding: bool) -> None:
    """Freeze what pretraining learned, and adapt its matrices. The new layers train in full."""
    model.requires_grad_(False)
    layers: list[Any] = [model.fuse_text, model.fuse_rates]
    for block in model.modules():
        if isinstance(block, Block):
            layers += [block.mixer.project_in, block.mixer.project_out, block.mlp_in, block.mlp_out]
            layers += [implicit_filter.last for implicit_filter in block.mixer.filters]
    if embedding:
        layers.append(model.embed_tokens)
    for layer in layers:
        parametrize.register_parametrization(layer, "weight", LowRank(layer.weight, rank, alpha))
    for new in (model.embed_rates, model.norm, model.salience, model.heads):
        new.requires_grad_(True)


def adapted_weights(model: nn.Module) -> list[tuple[Tensor, LowRank]]:
    """Each frozen W, with its adapter."""
    chains: list[Any] = [m for m in model.modules() if type(m) is parametrize.ParametrizationList]
    return [(chain.original, chain[0]) for chain in chains]


@torch.no_grad()
def delta_step(model: nn.Module, optimizer: torch.optim.Optimizer, strength: float) -> None:
    """One optimiser step, then W += lambda (alpha / r) (AB now - AB before)."""
    adapted = adapted_weights(model) if strength else []
    before = [adapter.product() for _, adapter in adapted]
    optimizer.step()
    for (weight, adapter), old in zip(adapted, before, strict=True):
        weight.add_(adapter.product() - old, alpha=strength)


def merged_weights(model: Hyena) -> dict[str, Tensor]:
    """W_final for every layer, under the names of a model with no adapters."""
    weights = {k: v for k, v in model.state_dict().items() if ".parametrizations." not in k}
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear | nn.Embedding):
            weights[f"{name}.weight"] = layer.weight.detach()
    return weights
