"""One training run, from the tokenizer to the calibration."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

import torch

from ratecast_data.corpus import Corpus
from ratecast_data.files import write_file
from ratecast_data.tokens import Tokenizer
from ratecast_model.checkpoint import adapt, claim, copy_pretraining, write_json
from ratecast_model.hyena import Hyena
from ratecast_model.recipe import Recipe
from ratecast_model.training import phases
from ratecast_model.training.calibrate import calibrate
from ratecast_model.training.loop import Phase, join_run, optimise
from ratecast_model.training.material import Material, gather
from ratecast_model.training.objectives import MultiTask


def train(recipe: Recipe, corpus: Corpus, out: Path, pretrained: Path | None = None) -> None:
    """Train into `out`, resuming whatever part of this run is already there.

    `pretrained` names a run whose tokenizer and pretraining this one shares.
    """
    fitted, held_out = gather(corpus, recipe)
    invented = phases.invented_texts(fitted, recipe.seed)
    tokenizer_file, taught_file = out / "tokenizer.json", out / "taught.csv"

    with join_run() as worker:
        if worker.rank == 0:
            claim(out, recipe, _fingerprint(fitted, held_out))
            if pretrained and not (out / "pretraining.pt").exists():
                copy_pretraining(pretrained, out, recipe)
            if not tokenizer_file.exists():
                texts = [document.text for document in fitted.documents] + invented
                trained = Tokenizer.train(texts, recipe.model.vocab_size)
                write_file(tokenizer_file, trained.json.encode())
            if recipe.teacher and not taught_file.exists():
                from ratecast_model.training.teacher import teach  # it imports transformers

                write_file(taught_file, teach(recipe.teacher, fitted, corpus.folder))
        worker.wait_for_all()
        if recipe.teacher:
            fitted = fitted.taught(taught_file)
        tokenizer = Tokenizer(tokenizer_file.read_text("utf-8"), recipe.model.keep_last)

        def run(phase: Phase) -> list[dict[str, float]]:
            phase.model.to(worker.device)
            return optimise(phase, out / f"{phase.name}.pt", worker, recipe.seed, recipe.bfloat16)

        torch.manual_seed(recipe.seed)
        network = Hyena(recipe.model).to(worker.device)
        parameters = sum(p.numel() for p in network.parameters())
        pretraining = run(
            phases.pretraining(network, tokenizer, fitted, invented, recipe.pretraining)
        )

        adapt(network, recipe.fine_tuning)
        trained_parameters = sum(p.numel() for p in network.parameters() if p.requires_grad)
        tasks = MultiTask(network, recipe.fine_tuning)
        fine_tuning = run(phases.fine_tuning(tasks, tokenizer, fitted, recipe.fine_tuning))

        if worker.rank == 0:
            calibration, held_out_scores = calibrate(network, tokenizer, fitted, held_out, recipe)
            figures: dict[str, Any] = {
                "parameters": parameters,
                "parameters_trained": trained_parameters,
                "documents": Counter(f"{d.bank} {d.kind}" for d in fitted.documents),
                "stance_sentences": len(fitted.stances),
                "guidance_sentences": len(fitted.guidance),
                "final_losses": _final_losses(pretraining) | _final_losses(fine_tuning),
                "held_out": held_out_scores,
            }
            result = {"calibration": calibration.to_json(), "figures": figures}
            write_json(out / "result.json", result)


def _fingerprint(*materials: Material) -> str:
    digest = hashlib.sha256()
    for material in materials:
        for document in material.documents:
            digest.update(f"{document.id} {document.released} {document.text}".encode())
        for example in material.examples:
            digest.update(f"{example.week} {example.next_meeting}".encode())
            digest.update(example.history.tobytes())
        wordings = sorted(material.phrasing.templates.items())
        digest.update(f"{material.stances} {material.guidance} {wordings}".encode())
    return digest.hexdigest()


def _final_losses(history: list[dict[str, float]]) -> dict[str, float]:
    last = history[-100:]
    by_task = {task: [r[task] for r in last if task in r] for record in last for task in record}
    return {task: round(sum(losses) / len(losses), 4) for task, losses in by_task.items()}
