"""A training recipe: every setting of a run, read from a TOML file."""

import tomllib
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ratecast_data.errors import RecipeError
from ratecast_data.names import LabelSettings
from ratecast_model.config import PRESETS, HyenaConfig

RECIPES = Path(__file__).with_name("recipes")
_MAY_BE_ZERO = ("seed", "_steps", "frozen_blocks", "delta_start")


@dataclass(frozen=True)
class Pretraining:
    steps: int
    batch_size: int
    window: int  # tokens
    learning_rate: float
    invented_share: float  # of windows, which then hold invented statements


@dataclass(frozen=True)
class FineTuning:
    method: Literal["delta_lora", "lora", "full"]
    stage1_steps: int
    stage2_steps: int
    frozen_blocks: int  # of each branch, in stage 1
    batch_size: int  # documents, on each rank
    accumulation: int
    learning_rate: float
    rank: int
    alpha: float
    adapt_embedding: bool
    delta_lambda: float
    delta_start: int  # K
    stance_passages: int  # in each batch, of three labelled sentences
    stance_weight: float
    next_meeting_weight: float
    salience_weight: float
    dann_weight: float
    dann_warmup_steps: int
    invented_share: float  # of documents
    token_noise: float  # share of an invented statement's tokens dropped or slipped in
    max_tokens: int
    labels_from: Literal["both", "fomc", "ecb"] = "both"  # the other bank feeds only the adversary

    @property
    def steps(self) -> int:
        return self.stage1_steps + self.stage2_steps


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    cutoff: date  # nothing released or resolved on or after this day is used
    bfloat16: bool  # where the hardware has it
    model: HyenaConfig
    labels: LabelSettings
    pretraining: Pretraining
    fine_tuning: FineTuning
    stance_labels: str = ""  # a file of key,stance rows, in place of the built-in ones
    teacher: str = ""  # a Hugging Face encoder that labels more sentences, for the built-in one
    human_stances: bool = False  # also learn from the sets whose licences forbid commercial use

    def with_cutoff(self, cutoff: date) -> "Recipe":
        return replace(self, cutoff=cutoff)


def load_recipe(name_or_path: str) -> Recipe:
    """A built-in recipe, or a file. A file with `base = "NAME"` gives only what it changes."""
    return recipe_from(_read(name_or_path))


def recipe_from(table: dict[str, Any]) -> Recipe:
    recipe: Recipe = _build(Recipe, table, "")
    model = recipe.model
    if recipe.pretraining.window % model.stride or model.filter_length % (8 * model.stride):
        raise RecipeError(
            "pretraining.window must be a multiple of model.stride, and model.filter_length of"
            " eight strides"
        )
    if model.rotary_dims % 2 or model.rotary_dims > model.width or model.order < 2:
        raise RecipeError(
            "model needs an order of 2 or more, and even rotary_dims within its width"
        )
    return recipe


def _read(name_or_path: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in RECIPES.glob("*.toml")}
    path = built_in.get(name_or_path, Path(name_or_path))
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError:
        names = ", ".join(sorted(built_in))
        raise RecipeError(f"{name_or_path} is not a recipe file, nor one of: {names}") from None
    except ValueError as error:
        raise RecipeError(f"{path} is not valid TOML: {error}") from None
    if (base := table.pop("base", None)) is not None and base not in built_in:
        raise RecipeError(f"base must be one of: {', '.join(sorted(built_in))}")
    merged = _read(base) if base else {}
    if (preset := table.pop("preset", None)) is not None:
        if preset not in PRESETS:
            raise RecipeError(f"preset must be one of: {', '.join(PRESETS)}")
        merged["model"] = vars(PRESETS[preset])
    for key, value in table.items():
        merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged | {"name": path.stem}


def _build(kind: Any, value: Any, where: str) -> Any:
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        known = {field.name: field for field in fields(kind)}
        prefix = f"{where}." if where else ""
        for name in value.keys() - known.keys():
            raise RecipeError(f"{prefix}{name} is not a setting")
        for name in known.keys() - value.keys():
            if known[name].default is MISSING:
                raise RecipeError(f"{prefix}{name} is missing")
        return kind(**{k: _build(known[k].type, v, prefix + k) for k, v in value.items()})
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise RecipeError(f"{where} must be one of: {', '.join(get_args(kind))}")
    elif kind is date:
        try:
            return date.fromisoformat(str(value))
        except ValueError:
            raise RecipeError(f"{where} must be a date, such as 2017-01-01") from None
    elif not isinstance(value, int | float if kind is float else kind):
        raise RecipeError(f"{where} must be of type {getattr(kind, '__name__', kind)}")
    elif isinstance(value, int | float) and value < 0:
        raise RecipeError(f"{where} must not be negative")
    elif value == 0 and kind is int and not where.endswith(_MAY_BE_ZERO):
        raise RecipeError(f"{where} must be above zero")
    return value
