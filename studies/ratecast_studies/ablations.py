"""The paper's ablations: short fine-tunings from one fold's pretraining, scored on the network."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import torch

from ratecast_data.corpus import Corpus
from ratecast_data.labels import Example, build_examples
from ratecast_data.names import BANKS, DIRECTIONS
from ratecast_data.tokens import Encoded, Tokenizer
from ratecast_model.batching import predict
from ratecast_model.checkpoint import adapt, load_checkpoint
from ratecast_model.hyena import Hyena
from ratecast_model.recipe import FineTuning, Recipe
from ratecast_model.training import phases
from ratecast_model.training.augment import Inventor
from ratecast_model.training.loop import join_run, optimise
from ratecast_model.training.material import Material, gather
from ratecast_model.training.objectives import MultiTask
from ratecast_studies.forecasts import decisions, released_in, save
from ratecast_studies.scores import macro_f1

BASE = "Delta-LoRA"
SEEDS = (0, 1, 2)
WINDOWS = (3, 7, 14)
_LAST_TOKENS = 2000
_INVENTED = 1200

Test = list[tuple[Encoded, int]]  # documents and their classes


def variants(plan: FineTuning, steps: int) -> dict[str, FineTuning]:
    """Each differs in one thing from the recipe, whose schedule is shrunk to `steps`."""
    scale = steps / plan.steps
    stage1 = round(scale * plan.stage1_steps)
    base = replace(
        plan,
        stage1_steps=stage1,
        stage2_steps=steps - stage1,
        delta_start=round(scale * plan.delta_start),
        dann_warmup_steps=round(scale * plan.dann_warmup_steps),
    )
    return {
        BASE: base,
        "LoRA": replace(base, method="lora"),
        "LoRA at the matched scale": replace(
            base, method="lora", alpha=base.alpha * (1 + base.delta_lambda)
        ),
        "Full fine-tuning": replace(base, method="full", learning_rate=base.learning_rate / 2),
        **{
            f"Rank {rank}": replace(base, rank=rank, alpha=base.alpha * rank / base.rank)
            for rank in (8, 16, 32)
            if rank != base.rank
        },
        "No stance task": replace(base, stance_weight=0.0),
        "FOMC labels only": replace(base, labels_from="fomc"),
        "FOMC labels only, no DANN": replace(base, labels_from="fomc", dann_weight=0.0),
    }


def ablate(run: Path, corpus: Corpus, steps: int, out: Path) -> Iterator[pd.DataFrame]:
    """Each variant's scores for each seed in turn, from the finished `run`. Resumes from `out`."""
    checkpoint = load_checkpoint(run)
    recipe, tokenizer = checkpoint.recipe, checkpoint.tokenizer
    fitted, held_out = gather(corpus, recipe)
    common, for_base = _tests(recipe, tokenizer, corpus, held_out)
    for seed in SEEDS:
        for name, plan in variants(recipe.fine_tuning, steps).items():
            folder = out / f"{steps}-steps" / re.sub(r"\W+", "-", f"{name} seed {seed}".lower())
            if not (folder / "scores.csv").exists():
                variant = replace(recipe, seed=seed, fine_tuning=plan)
                network, share = _fine_tune(run, variant, tokenizer, fitted, folder)
                tests = common | for_base if name == BASE else common
                rows = [
                    (name, seed, steps, share, test, len(documents), _score(network, documents))
                    for test, documents in tests.items()
                    if documents
                ]
                columns = ["variant", "seed", "steps", "share_trained", "test", "n", "macro_f1"]
                save(pd.DataFrame(rows, columns=columns), folder / "scores.csv")
            yield pd.read_csv(folder / "scores.csv")


def _fine_tune(
    run: Path, recipe: Recipe, tokenizer: Tokenizer, material: Material, folder: Path
) -> tuple[Hyena, float]:
    """The network, and the share of its parameters that were trained."""
    torch.manual_seed(recipe.seed)
    network = Hyena(recipe.model)
    network.load_state_dict(torch.load(run / "pretraining.pt", "cpu", weights_only=True)["model"])
    parameters = sum(p.numel() for p in network.parameters())
    adapt(network, recipe.fine_tuning)
    trained = sum(p.numel() for p in network.parameters() if p.requires_grad)
    tasks = MultiTask(network, recipe.fine_tuning)
    phase = phases.fine_tuning(tasks, tokenizer, material, recipe.fine_tuning)
    folder.mkdir(parents=True, exist_ok=True)
    with join_run() as worker:
        tasks.to(worker.device)
        optimise(phase, folder / "fine-tuning.pt", worker, recipe.seed, recipe.bfloat16)
    return network.eval(), trained / parameters


def _tests(
    recipe: Recipe, tokenizer: Tokenizer, corpus: Corpus, held_out: Material
) -> tuple[dict[str, Test], dict[str, Test]]:
    """Those for every variant, and those that need no other network than the base's."""

    def encode(text: str, example: Example, reader: Tokenizer = tokenizer) -> Encoded:
        document = example.document
        return reader.assemble(reader.tokenize(text), document.bank, document.kind, example.history)

    def real(examples: list[Example], bank: str, reader: Tokenizer = tokenizer) -> Test:
        return [
            (encode(example.document.text, example, reader), DIRECTIONS.index(example.week))
            for example in examples
            if example.week and example.document.bank == bank
        ]

    def later(window_days: int) -> list[Example]:
        labels = replace(recipe.labels, window_days=window_days)
        return released_in(build_examples(corpus, labels), recipe.cutoff)

    examples = later(recipe.labels.window_days)
    inventor, random = Inventor(held_out), Random(0)
    invented = [inventor.invent(random) for _ in range(_INVENTED)]
    common = {f"{bank} statements": real(decisions(examples), bank) for bank in BANKS}
    for bank in BANKS:
        common[f"{bank} invented"] = [
            (encode(statement.text, statement.host), statement.action)
            for statement in invented
            if statement.action is not None and statement.host.document.bank == bank
        ]

    for_base = {f"window of {days} days": real(decisions(later(days)), "fomc") for days in WINDOWS}
    readers = {"whole": Tokenizer(tokenizer.json), "end": Tokenizer(tokenizer.json, _LAST_TOKENS)}
    for bank, kind in product(BANKS, ("press_conference", "minutes")):
        long = [example for example in examples if example.document.kind == kind]
        for part, reader in readers.items():
            for_base[f"{bank} {kind} {part}"] = real(long, bank, reader)
    return common, for_base


@torch.inference_mode()
def _score(network: Hyena, test: Test) -> float:
    logits = [predict(network, [document]).week[0].tolist() for document, _ in test]
    return float(macro_f1(np.array(logits), np.eye(3)[[outcome for _, outcome in test]]))
