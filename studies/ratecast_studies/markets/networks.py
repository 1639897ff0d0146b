"""The studies' small networks, and the one loop that trains them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

SEEDS = 50
_PATIENCE = 3  # epochs


class Recurrent(nn.Module):
    """Two LSTM layers and a dense one: (rows, steps, inputs) to (rows, outputs)."""

    def __init__(self, inputs: int, outputs: int, width: int = 32) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, num_layers=2, batch_first=True)
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
        )

    def forward(self, sequences: Tensor) -> Any:
        return self.head(self.lstm(sequences)[0][:, -1])


class Concatenated(nn.Module):
    """Text and market variables as one vector. Gives a logit for each seed: (SEEDS, rows)."""

    def __init__(self, text: int, market: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_hidden(text + market, 128), _hidden(128, 8), _Linears(8, 1))

    def forward(self, text: Tensor, market: Tensor) -> Any:
        return self.layers(torch.cat([text, market], -1))[..., 0]


class TwoBranch(nn.Module):
    """The same, with a layer of its own for each before they meet."""

    def __init__(self, text: int, market: int) -> None:
        super().__init__()
        self.text, self.market = _hidden(text, 128), _hidden(market, 8)
        self.layers = nn.Sequential(_hidden(128 + 8, 8), _Linears(8, 1))

    def forward(self, text: Tensor, market: Tensor) -> Any:
        return self.layers(torch.cat([self.text(text), self.market(market)], -1))[..., 0]


class _Linears(nn.Module):
    """One linear layer for each seed, so that all seeds train in one matmul."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(SEEDS, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(SEEDS, 1, outputs).uniform_(-bound, bound))

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight + self.bias


def _hidden(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_Linears(inputs, outputs), nn.ReLU(), nn.Dropout(0.3))


@contextmanager
def seeded() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def floats(array: Any) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def train(
    network: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    inputs: Sequence[Tensor],
    targets: Tensor,
    *,
    epochs: int,
    batch: int,
    held_out: int = 0,
) -> Callable[..., Any]:
    """The trained network, as a function that returns an array.

    With `held_out`, that many of the last rows choose the epoch to stop at.
    """

    def loss_on(rows: Tensor | slice) -> Tensor:
        return loss(network(*(tensor[rows] for tensor in inputs)), targets[rows])

    optimiser = torch.optim.AdamW(network.parameters(), 3e-3, fused=True)
    best_loss, best_epoch, best = torch.inf, 0, network
    for epoch in range(epochs):
        network.train()
        for rows in torch.randperm(len(targets) - held_out).split(batch):  # type: ignore[no-untyped-call]
            optimiser.zero_grad()
            torch.autograd.backward(loss_on(rows))
            optimiser.step()
        network.eval()
        if held_out:
            with torch.no_grad():
                checked = float(loss_on(slice(-held_out, None)))
            if checked < best_loss:
                best_loss, best_epoch, best = checked, epoch, deepcopy(network)
            elif epoch - best_epoch >= _PATIENCE:
                break
    return lambda *tensors: best(*tensors).detach().double().numpy()
