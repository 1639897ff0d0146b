"""A training run's folder.

run.json         the format version, the recipe and a fingerprint of the data
tokenizer.json
pretraining.pt   each phase's latest weights, optimiser state and losses: tensors and
fine-tuning.pt   plain values only, loaded with `weights_only`
result.json      the calibration and the run's figures; written last
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from ratecast_data.errors import RecipeError
from ratecast_data.files import write_file
from ratecast_data.tokens import Tokenizer
from ratecast_model.hyena import Hyena
from ratecast_model.lora import add_adapters
from ratecast_model.recipe import FineTuning, Recipe, recipe_from

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    tokenizer: Tokenizer
    network: Hyena  # with its adapters, not merged
    calibration: dict[str, Any]
    figures: dict[str, Any]


def adapt(network: Hyena, plan: FineTuning) -> None:
    if plan.method != "full":
        add_adapters(network, plan.rank, plan.alpha, plan.adapt_embedding)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_file(path, json.dumps(content, indent=1, default=str).encode())


def claim(folder: Path, recipe: Recipe, data_fingerprint: str) -> None:
    """Start a run in `folder`, or make sure that the one already there is this run."""
    if (folder / "run.json").exists():
        stored = _read_run(folder)
        if recipe_from(stored["recipe"]) != recipe or stored["data"] != data_fingerprint:
            raise RecipeError(f"{folder} holds a run of another recipe or corpus: use a new folder")
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise RecipeError(f"{folder} is not empty and holds no run: use a new folder")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        run = {"format": FORMAT_VERSION, "recipe": asdict(recipe), "data": data_fingerprint}
        write_json(folder / "run.json", run)


def copy_pretraining(source: Path, folder: Path, recipe: Recipe) -> None:
    theirs = recipe_from(_read_run(source)["recipe"])
    for setting in ("cutoff", "model", "pretraining"):
        if getattr(theirs, setting) != getattr(recipe, setting):
            raise RecipeError(f"the run in {source} differs from this recipe in its {setting}")
    for name in ("tokenizer.json", "pretraining.pt"):
        write_file(folder / name, (source / name).read_bytes())


def load_checkpoint(folder: Path) -> Checkpoint:
    recipe = recipe_from(_read_run(folder)["recipe"])
    if not (folder / "result.json").exists():
        raise RecipeError(f"the run in {folder} is not finished: repeat `ratecast train` to resume")
    network = Hyena(recipe.model)
    adapt(network, recipe.fine_tuning)
    state = torch.load(folder / "fine-tuning.pt", "cpu", weights_only=True)["model"]
    network.load_state_dict(
        {k.removeprefix("network."): v for k, v in state.items() if k.startswith("network.")}
    )
    result = json.loads((folder / "result.json").read_bytes())
    tokenizer = Tokenizer((folder / "tokenizer.json").read_text("utf-8"), recipe.model.keep_last)
    return Checkpoint(recipe, tokenizer, network.eval(), result["calibration"], result["figures"])


def _read_run(folder: Path) -> dict[str, Any]:
    try:
        run: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError) as error:
        raise RecipeError(f"{folder} is not a training run: {error}") from None
    if run.get("format") != FORMAT_VERSION:
        raise RecipeError(
            f"{folder} has checkpoint format {run.get('format')}, not {FORMAT_VERSION}"
        )
    return run
