"""The subcommands `serve`, `train` and `export`."""

import argparse
import os
from pathlib import Path

from ratecast.predict.flags import day
from ratecast.settings import Settings


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    serve = subparsers.add_parser(
        "serve",
        help="run the HTTP service",
        epilog="Each flag is also a variable: --redis-url is RATECAST_REDIS_URL.",
    )
    Settings.add_flags(serve)
    serve.set_defaults(run=_serve)

    train = subparsers.add_parser("train", help="train a model, or resume a run")
    train.add_argument("--recipe", default="compact", help="compact (default), paper, or a file")
    train.add_argument("--data", type=Path, required=True, help="corpus folder")
    train.add_argument("--out", type=Path, required=True, help="folder for the run")
    train.add_argument("--cutoff", type=day, help="use only what was public before YYYY-MM-DD")
    train.set_defaults(run=_train, extra="train")

    export = subparsers.add_parser("export", help="turn a finished run into a bundle")
    export.add_argument("checkpoint", type=Path, help="the run's folder")
    export.add_argument("--out", type=Path, required=True, help="folder for the bundle")
    export.set_defaults(run=_export, extra="train")


def _serve(arguments: argparse.Namespace) -> None:
    settings = Settings.from_flags(arguments)
    if settings.compare:
        arguments.extra = "compare"
    # Read when NumPy is imported. Its idle threads would spin on a core throughout a reload.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ratecast.server.run import serve

    serve(settings)


def _train(arguments: argparse.Namespace) -> None:
    from ratecast_data.corpus import load_corpus
    from ratecast_model.recipe import load_recipe
    from ratecast_model.training.run import train

    recipe = load_recipe(arguments.recipe)
    if arguments.cutoff:
        recipe = recipe.with_cutoff(arguments.cutoff)
    train(recipe, load_corpus(arguments.data), arguments.out)


def _export(arguments: argparse.Namespace) -> None:
    from ratecast_export.export import export
    from ratecast_model.checkpoint import load_checkpoint

    bundle = export(load_checkpoint(arguments.checkpoint), arguments.out)
    print(f"Wrote {bundle.id} to {bundle.folder}")
