"""The paper's main rival: Longformer-base with LoRA, fine-tuned on both targets."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import pandas as pd
import torch
import torch.nn.functional as F
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn

from ratecast_data.corpus import Corpus
from ratecast_data.labels import build_examples
from ratecast_data.names import DIRECTIONS, Direction
from ratecast_model.longformer import Longformer
from ratecast_model.recipe import Recipe
from ratecast_model.rivals import LeanLongformer
from ratecast_model.training.augment import Inventor
from ratecast_model.training.loop import Phase, has_bfloat16, join_run, optimise
from ratecast_model.training.material import Material
from ratecast_model.training.phrasing import Phrasing
from ratecast_studies.forecasts import TARGETS, Row, decisions, forecast_table, released_in

_STATEMENTS_PER_STEP = 8
_INVENTED_SHARE = 0.6
_LEARNING_RATE = 5e-4
_RANK = 16  # the paper's


@dataclass(frozen=True)
class Budget:
    steps: int
    max_tokens: int  # from the start, where the decision is

    def folder(self, out: Path) -> Path:
        return out / f"{self.steps}-steps-{self.max_tokens}-tokens"


def forecast(
    longformer: Longformer, budget: Budget, recipe: Recipe, corpus: Corpus, out: Path
) -> pd.DataFrame:
    """Train before the recipe's cut-off, resuming from `out`, and forecast later statements."""
    past = decisions(build_examples(corpus.before(recipe.cutoff), recipe.labels))
    inventor = Inventor(Material([], past, {}, [], [], Phrasing(held_out=False)))
    longformer.max_tokens = min(longformer.max_tokens, budget.max_tokens)
    torch.manual_seed(recipe.seed)

    with join_run() as worker:
        bfloat16 = recipe.bfloat16 and has_bfloat16(worker.device)
        network = _adapted(longformer, bfloat16).to(worker.device)

        def logits(text: str) -> Tensor:  # (targets, 3)
            tokens, _ = longformer.encode(text)
            both: Tensor = network(tokens.to(worker.device)).float().view(len(TARGETS), -1)
            return both

        def losses(step: int, random: Random) -> dict[str, Tensor]:
            labels: list[Direction | None] = []
            while not any(labels):
                if random.random() < _INVENTED_SHARE:
                    invented = inventor.invent(random)
                    week = None if invented.action is None else DIRECTIONS[invented.action]
                    text, labels = invented.text, [week, None]
                else:
                    example = random.choice(past)
                    text, labels = example.document.text, [example.week, example.next_meeting]
            return {
                target: -F.log_softmax(row, 0)[DIRECTIONS.index(label)]
                for target, row, label in zip(TARGETS, logits(text), labels, strict=True)
                if label
            }

        phase = Phase(
            name="longformer",
            model=nn.ParameterList(p for p in network.parameters() if p.requires_grad),
            steps=budget.steps,
            learning_rate=_LEARNING_RATE,
            losses=losses,
            task_weights=lambda _: {"week": 1.0, "next_meeting": 0.3},
            accumulation=_STATEMENTS_PER_STEP,
        )
        out.mkdir(parents=True, exist_ok=True)
        optimise(phase, out / "adapters.pt", worker, recipe.seed, bfloat16)

        rows: list[Row] = []
        autocast = torch.autocast(worker.device.type, torch.bfloat16, enabled=bfloat16)
        with torch.inference_mode(), autocast:
            for example in released_in(
                decisions(build_examples(corpus, recipe.labels)), recipe.cutoff
            ):
                both = logits(example.document.text).softmax(1).tolist()
                for target, row in zip(TARGETS, both, strict=True):
                    rows.append((example.document.id, "longformer_lora", target, *row))
    return forecast_table(rows)


def _adapted(longformer: Longformer, bfloat16: bool) -> nn.Module:
    network = longformer.network
    for layer in network.longformer.modules():
        if bfloat16 and isinstance(layer, nn.Linear):
            layer.bfloat16()  # or autocast would convert the frozen weights on every pass
    lora = LoraConfig(
        r=_RANK, lora_alpha=2 * _RANK, target_modules=["query", "value", "query_global"]
    )
    inject_adapter_in_model(lora, network)
    head = network.classifier
    head.dense.reset_parameters()  # from the seed
    head.out_proj = nn.Linear(head.out_proj.in_features, len(TARGETS) * len(DIRECTIONS))
    head.requires_grad_(True)
    for parameter in network.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()
    return LeanLongformer(network)
