"""The losses: next-token prediction, then the multi-task loss of equations 9 and 10."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize

from ratecast_data.names import BANKS
from ratecast_model.batching import predict
from ratecast_model.hyena import Hyena, Prediction, pool
from ratecast_model.recipe import FineTuning
from ratecast_model.training.labelled import Shares
from ratecast_model.training.samples import Sample, by_length


def next_token_loss(model: Hyena, windows: Tensor, frequencies: Tensor) -> Tensor:
    """Sampled softmax over the batch's own tokens: the full one costs more than the network."""
    features = model.next_token_features(windows[:, :-1]).flatten(0, 1)
    candidates, targets = torch.unique(windows[:, 1:].flatten(), return_inverse=True)
    frequency = frequencies[candidates]
    inclusion = -torch.expm1(-len(targets) * frequency)
    logits = F.linear(features, model.embed_tokens(candidates), (frequency / inclusion).log())
    return F.cross_entropy(logits, targets)


class ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        return features.view_as(features)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return -gradient


class Adversary(nn.Sequential):
    """DANN's domain classifier. It learns to tell the bank, and the network learns to hide it."""

    def __init__(self, width: int) -> None:
        # Without the norm, the network would beat the classifier by inflating its features.
        super().__init__(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, len(BANKS))
        )

    def summed_loss(self, features: Tensor, banks: Sequence[str]) -> Tensor:
        targets = torch.tensor([BANKS.index(bank) for bank in banks], device=features.device)
        # The loss has no ceiling, so the network gains nothing from a bank that is already hidden.
        # Otherwise it learns to pass each bank off as the other, and the loss runs away.
        told = self(features.detach()).argmax(1) == targets
        reversed_features = ReverseGradient.apply(features)  # type: ignore[no-untyped-call]
        logits = self(torch.where(told[:, None], reversed_features, features.detach()))
        return F.cross_entropy(logits.float(), targets, reduction="sum")


class MultiTask(nn.Module):
    """The network with the domain classifier, which only training needs."""

    def __init__(self, network: Hyena, settings: FineTuning) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.domain = Adversary(network.config.width)

    def weights(self, step: int) -> dict[str, float]:
        warmed = min(1.0, step / max(1, self.settings.dann_warmup_steps))
        return {
            "week": 1.0,
            "next_meeting": self.settings.next_meeting_weight,
            "stance": self.settings.stance_weight,
            "salience": self.settings.salience_weight,
            "domain": self.settings.dann_weight * warmed,
        }

    def forward(self, samples: list[Sample]) -> dict[str, Tensor]:
        """Each task's mean loss."""
        totals: dict[str, Tensor] = {}
        with parametrize.cached():
            for group in by_length(samples):
                for task, loss in self._summed_losses(group).items():
                    totals[task] = totals.get(task, 0) + loss
        counts = {
            "week": sum(any(sample.week) for sample in samples),
            "next_meeting": sum(any(sample.next_meeting) for sample in samples),
            "stance": sum(len(sample.stances) for sample in samples),
            "salience": sum(bool(s.decision) + bool(s.guidance) for s in samples),
            "domain": len(samples),
        }
        return {task: totals[task] / count for task, count in counts.items() if count}

    def _summed_losses(self, group: list[Sample]) -> dict[str, Tensor]:
        prediction = predict(self.network, [sample.encoded for sample in group])

        def loss(logits: Tensor, targets: list[Shares]) -> Tensor:
            target = torch.tensor(targets, dtype=torch.float32, device=logits.device)
            return F.cross_entropy(logits.float(), target, reduction="sum")

        losses = {
            "week": loss(prediction.week, [sample.week for sample in group]),
            "next_meeting": loss(prediction.next_meeting, [s.next_meeting for s in group]),
            "domain": self.domain.summed_loss(prediction.middle, [s.bank for s in group]),
        }
        if spans := [(row, *span) for row, s in enumerate(group) for span, _ in s.stances]:
            rows, inside = self._positions(prediction, spans)
            pooled = pool(prediction.features[rows], inside / inside.sum(1, keepdim=True))
            stances = [shares for sample in group for _, shares in sample.stances]
            losses["stance"] = loss(self.network.heads["stance"](pooled), stances)
        # Where its sentence is known, a head should look there and at no decoy.
        if sought := [
            (row, *span, head)
            for row, sample in enumerate(group)
            for head, span in enumerate((sample.decision, sample.guidance))
            if span
        ]:
            rows, inside = self._positions(prediction, sought)
            attention = prediction.attention[rows, [head for *_, head in sought]]
            losses["salience"] = -((attention * inside).sum(1) + 1e-6).log().sum()
        return losses

    def _positions(
        self, prediction: Prediction, spans: Sequence[tuple[int, ...]]
    ) -> tuple[Tensor, Tensor]:
        """For each (row, first token, end): the row, and a mask of the positions touched."""
        device, stride = prediction.features.device, self.network.config.stride
        rows, starts, ends, *_ = torch.tensor(spans, device=device).T
        firsts = torch.arange(prediction.features.shape[1], device=device) * stride
        return rows, (firsts + stride > starts[:, None]) & (firsts < ends[:, None])
