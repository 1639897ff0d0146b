"""The optimisation loop that both phases share: seeded, resumable and data-parallel."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
import torch.distributed as distributed
from torch import Tensor, nn
from tqdm import tqdm

from ratecast_data.files import replacing
from ratecast_model.lora import delta_step

SAVE_EVERY_S = 30.0
_WARMUP_SHARE, _DECAY_SHARE = 0.03, 0.6


@dataclass(frozen=True)
class Worker:
    """This process's place in the run."""

    device: torch.device
    rank: int = 0
    ranks: int = 1

    def wait_for_all(self) -> None:
        if self.ranks > 1:
            distributed.barrier()

    def average(self, gradients: list[Tensor]) -> None:
        if self.ranks > 1:
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.ranks
            distributed.all_reduce(flat)
            parts = torch.split(flat, [gradient.numel() for gradient in gradients])
            for gradient, part in zip(gradients, parts, strict=True):
                gradient.copy_(part.view_as(gradient))


def has_bfloat16(device: torch.device) -> bool:
    """Without the instructions it is emulated, at as little as an eighth of float32's speed."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16")))


@contextmanager
def join_run() -> Iterator[Worker]:
    """Use the GPU if there is one, and the other ranks if torchrun started this process."""
    cuda = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if not distributed.is_torchelastic_launched():
        yield Worker(device)
        return
    if cuda:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield Worker(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


@dataclass(frozen=True)
class Phase:
    name: str
    model: nn.Module
    steps: int
    learning_rate: float
    losses: Callable[[int, Random], dict[str, Tensor]]  # of one batch, by task
    task_weights: Callable[[int], dict[str, float]]
    accumulation: int = 1
    delta_lambda: Callable[[int], float] = lambda step: 0.0


def optimise(
    phase: Phase, file: Path, worker: Worker, seed: int, bfloat16: bool
) -> list[dict[str, float]]:
    """Run or resume a phase, and return each step's losses.

    A step's data depends only on the seed, the step and the rank, so a resumed run ends where an
    unbroken one would.
    """
    bfloat16 = bfloat16 and has_bfloat16(worker.device)
    parameters = [p for p in phase.model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(parameters, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    history: list[dict[str, float]] = []
    if file.exists():
        state = torch.load(file, worker.device, weights_only=True)
        phase.model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        history = state["history"]
    worker.wait_for_all()

    done, saved_at = len(history), time.monotonic()
    steps = range(done, phase.steps)
    progress = tqdm(steps, phase.name, phase.steps, initial=done, disable=worker.rank > 0)
    for step in progress:
        record: dict[str, float] = {}
        for part in range(phase.accumulation):
            random = Random(f"{seed} {phase.name} {step} {worker.rank + part * worker.ranks}")
            with torch.autocast(worker.device.type, torch.bfloat16, enabled=bfloat16):
                losses = phase.losses(step, random)
            weights = phase.task_weights(step)
            total = torch.stack([weights[task] * loss for task, loss in losses.items()]).sum()
            torch.autograd.backward(total / phase.accumulation)
            record |= {task: loss.item() for task, loss in losses.items()}
        # Ranks must agree on which gradients exist, whatever tasks their batches held.
        for parameter in parameters:
            if parameter.requires_grad and parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        worker.average([p.grad for p in parameters if p.grad is not None])
        nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True, foreach=True)
        optimizer.param_groups[0]["lr"] = phase.learning_rate * schedule(step, phase.steps)
        delta_step(phase.model, optimizer, phase.delta_lambda(step))
        optimizer.zero_grad()

        history.append(record)
        progress.set_postfix(record, refresh=False)
        due = time.monotonic() - saved_at > SAVE_EVERY_S or step + 1 == phase.steps
        if due and worker.rank == 0:
            state = {"model": phase.model.state_dict(), "optimizer": optimizer.state_dict()}
            with replacing(file) as out:
                torch.save(state | {"history": history}, out)
            saved_at = time.monotonic()
    return history


def schedule(step: int, steps: int) -> float:
    """Up, level, then down to zero."""
    return min(1.0, (step + 1) / (_WARMUP_SHARE * steps), (steps - step) / (_DECAY_SHARE * steps))
