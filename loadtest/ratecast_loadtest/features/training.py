"""A few steps of each training phase, and export."""

import io
from contextlib import ExitStack, redirect_stderr
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import perf_counter

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.flop_counter import FlopCounterMode

from ratecast_data.corpus import Corpus
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.contenders import write_untrained
from ratecast_loadtest.features import floors
from ratecast_loadtest.features.cases import (
    CLI,
    PYTHON,
    Case,
    cases_table,
    command_ms,
    rigged,
    timed,
)
from ratecast_loadtest.features.samples import corpus_in
from ratecast_loadtest.load import section
from ratecast_model.recipe import Recipe, load_recipe
from ratecast_model.training.run import train

_RECIPE = "compact"
_WARM, _TIMED, _COUNTED = 3, 8, 3  # steps
_STEPS = _WARM + _TIMED + _COUNTED
_STATEMENTS = 100  # a step does not depend on the corpus's size, but the set-up does


@dataclass
class _Meter:
    """Times some steps of each phase, then counts the next ones' operations, which slows them."""

    ends: list[float] = field(default_factory=list)
    counters: list[FlopCounterMode] = field(default_factory=list)
    counting: ExitStack = field(default_factory=ExitStack)

    def after_step(self, *_: object) -> None:
        self.ends.append(perf_counter())
        if len(self.ends) % _STEPS == _WARM + _TIMED:
            self.counters.append(FlopCounterMode(display=False))
            self.counting.enter_context(self.counters[-1])
        elif len(self.ends) % _STEPS == 0:
            self.counting.close()

    def row(self, phase: int, name: str, batch: str) -> Result:
        first = phase * _STEPS + _WARM - 1
        flops = self.counters[phase].get_total_flops() / _COUNTED
        return {
            "feature": name,
            "input": batch,
            "floor_ms": 1e3 * flops / (floors.flops_per_core() * torch.get_num_threads()),
            "ms": {PYTHON: 1e3 * (self.ends[first + _TIMED] - self.ends[first]) / _TIMED},
        }


def measure(options: Options) -> Result:
    with rigged(options) as rig:
        bundle, finished = rig.folder / "bundle", rig.folder / "run"
        write = partial(write_untrained, _RECIPE, rig.bundle, bundle)
        export = timed(Case("Export", f"`{_RECIPE}`", 0, {PYTHON: write}))
        export["floor_ms"] = floors.copying_ms(sum(f.stat().st_size for f in bundle.iterdir()))
        if options.data is None:
            return {"rows": [export]}
        recipe = load_recipe(_RECIPE)
        corpus = corpus_in(options.data).before(recipe.cutoff)
        statements = [one for one in corpus.documents if one.kind == "statement"][-_STATEMENTS:]
        phases = steps(recipe, replace(corpus, documents=statements), finished)
        export["ms"][CLI] = command_ms("export", str(finished), f"--out={bundle}")
        return {"rows": [*phases, export]}


def steps(recipe: Recipe, corpus: Corpus, out: Path) -> list[Result]:
    early = replace(recipe.pretraining, steps=_STEPS)
    late = replace(recipe.fine_tuning, stage1_steps=0, stage2_steps=_STEPS, delta_start=0)
    meter = _Meter()
    with (
        register_optimizer_step_post_hook(meter.after_step),
        meter.counting,
        redirect_stderr(io.StringIO()),  # its progress bars
    ):
        train(replace(recipe, pretraining=early, fine_tuning=late), corpus, out)
    return [
        meter.row(0, "Pretraining step", f"{early.batch_size * early.window:,} tokens"),
        meter.row(1, "Fine-tuning step", f"{late.batch_size * late.accumulation} documents"),
    ]


def report(result: Result) -> str:
    return section(
        "Training and export",
        f"A step is the mean of {_TIMED} in a shortened `{_RECIPE}` run, which needs a corpus. Its"
        " floor is the matmuls that torch counts, forward and backward, at every core's float32"
        " rate; torch's FFTs are not among them. Export includes its check against torch.",
        cases_table(result["rows"]),
    )
