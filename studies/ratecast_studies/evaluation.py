"""Running a study, and storing and reporting its results."""

import shutil
from argparse import Namespace

import pandas as pd

from ratecast import Nowcaster
from ratecast_data.corpus import Corpus, load_corpus
from ratecast_model.recipe import Recipe, load_recipe
from ratecast_studies.ablations import ablate
from ratecast_studies.folds import STUDIED_FOLD, cutoff, finished_run, walk_forward
from ratecast_studies.new_wording import score_new_wording
from ratecast_studies.plots import draw
from ratecast_studies.publish import refresh
from ratecast_studies.results import Results
from ratecast_studies.stance import score_stance
from ratecast_studies.tables import render


def evaluate(options: Namespace) -> str:
    """The report: every table that the results in `options.out` allow."""
    study = {"folds": _folds, "longformer": _longformer, "ablations": _ablations}[options.study]
    results = Results(options.out / "results")
    study(options, load_recipe(options.recipe), load_corpus(options.data), results)
    if options.publish:
        shutil.copytree(results.folder, options.publish / "results", dirs_exist_ok=True)
        refresh(options.publish)
    tables = (f"{name}\n\n{table}" for name, table in render(results).items())
    return "\n\n".join([*tables, f"The results are in {results.folder}"])


def _folds(options: Namespace, recipe: Recipe, corpus: Corpus, results: Results) -> None:
    models = {"shipped": Nowcaster()} | {(m := Nowcaster(b)).info.id: m for b in options.bundle}
    for name, table in walk_forward(recipe, corpus, options.out).items():
        results[name] = table
    results["stance"] = pd.DataFrame(
        [
            (name, *row)
            for name, model in models.items()
            for row in score_stance(model, options.data)
        ],
        columns=["bundle", "bank", "subset", "n", "weighted_f1"],
    )
    results["new_wording"] = pd.DataFrame(
        {"bundle": name, **score_new_wording(model)} for name, model in models.items()
    )
    draw(results)


def _longformer(options: Namespace, recipe: Recipe, corpus: Corpus, results: Results) -> None:
    # transformers takes seconds to import.
    from ratecast_model.longformer import Longformer
    from ratecast_studies.longformer import Budget, forecast

    budget = Budget(options.steps or 300, options.max_tokens)
    folder = budget.folder(options.out / "longformer")
    stored = Results(folder)
    if "forecasts" not in stored:
        recipe = recipe.with_cutoff(cutoff(STUDIED_FOLD))
        stored["forecasts"] = forecast(Longformer.load(), budget, recipe, corpus, folder)
    results["longformer"] = stored["forecasts"]


def _ablations(options: Namespace, recipe: Recipe, corpus: Corpus, results: Results) -> None:
    fold = options.out / str(STUDIED_FOLD)
    run = finished_run(recipe.with_cutoff(cutoff(STUDIED_FOLD)), corpus, fold)
    finished = []
    for scores in ablate(run, corpus, options.steps or 400, fold / "ablations"):
        finished.append(scores)
        results["ablations"] = pd.concat(finished)
