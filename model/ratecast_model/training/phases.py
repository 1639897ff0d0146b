"""What each phase trains, and on what."""

from random import Random

import numpy as np
import torch
from torch import Tensor

from ratecast_data.tokens import Tokenizer
from ratecast_model.hyena import Hyena
from ratecast_model.recipe import FineTuning, Pretraining
from ratecast_model.training.augment import Inventor
from ratecast_model.training.loop import Phase
from ratecast_model.training.material import Material
from ratecast_model.training.objectives import MultiTask, next_token_loss
from ratecast_model.training.samples import Sampler

# Speeches are over half the corpus, and the least like what is served.
_REPEATS = {"statement": 4, "press_conference": 2, "minutes": 2, "speech": 1}


def invented_texts(material: Material, seed: int) -> list[str]:
    """For the tokenizer and pretraining, so that the invented wordings' words are known words."""
    inventor, random = Inventor(material), Random(seed)
    return [inventor.invent(random).text for _ in range(min(30_000, 30 * len(material.documents)))]


def pretraining(
    model: Hyena, tokenizer: Tokenizer, material: Material, invented: list[str], plan: Pretraining
) -> Phase:
    documents = [
        (tokenizer.tags(d.bank, d.kind) + tokenizer.tokenize(d.text), _REPEATS[d.kind])
        for d in material.documents
    ]
    real = np.concatenate([np.array(tokens * repeats, np.int32) for tokens, repeats in documents])
    made_up = np.array(tokenizer.tokenize(" ".join(invented)), np.int32)
    frequencies = sum(
        share * (np.bincount(stream, minlength=model.config.vocab_size) + 1) / len(stream)
        for stream, share in ((real, 1 - plan.invented_share), (made_up, plan.invented_share))
    )
    device = model.salience.weight.device
    frequency = torch.tensor(frequencies, dtype=torch.float32, device=device)

    def losses(step: int, random: Random) -> dict[str, Tensor]:
        # One step in eight reads four times as far, to train the filters' later taps.
        longer = 4 if step % 8 == 7 and 4 * plan.window <= model.config.filter_length else 1
        offsets = np.arange(longer * plan.window + 1)
        windows = []
        for _ in range(-(-plan.batch_size // longer)):
            stream = made_up if random.random() < plan.invented_share else real
            windows.append(stream.take(random.randrange(len(stream)) + offsets, mode="wrap"))
        batch = torch.from_numpy(np.stack(windows)).to(device, torch.int64)
        return {"next_token": next_token_loss(model, batch, frequency)}

    return Phase(
        "pretraining", model, plan.steps, plan.learning_rate, losses, lambda _: {"next_token": 1.0}
    )


def fine_tuning(
    model: MultiTask, tokenizer: Tokenizer, material: Material, plan: FineTuning
) -> Phase:
    sampler = Sampler(material, tokenizer, plan)
    first_blocks = [
        parameter
        for branch in (model.network.text_blocks, model.network.rate_blocks)
        for parameter in branch[: plan.frozen_blocks].parameters()
        if parameter.requires_grad
    ]

    def losses(step: int, random: Random) -> dict[str, Tensor]:
        for parameter in first_blocks:
            parameter.requires_grad_(step >= plan.stage1_steps)
        by_task: dict[str, Tensor] = model(sampler.draw(random))
        return by_task

    def delta_lambda(step: int) -> float:
        return plan.delta_lambda * (plan.method == "delta_lora" and step >= plan.delta_start)

    return Phase(
        name="fine-tuning",
        model=model,
        steps=plan.steps,
        learning_rate=plan.learning_rate,
        losses=losses,
        task_weights=model.weights,
        accumulation=plan.accumulation,
        delta_lambda=delta_lambda,
    )
