"""The `ratecast evaluate` command."""

import argparse
from pathlib import Path
from typing import Any


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="score a recipe out of time",
        description="Train a recipe on what was known before 2017, and score it on the decision"
        " statements of 2017 to 2024. Run it again to resume.",
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a corpus folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--recipe", default="compact", help="a name or a file (default: compact)")
    parser.set_defaults(run=_evaluate, extra="studies")


def _evaluate(arguments: argparse.Namespace) -> None:
    from ratecast_data.corpus import load_corpus
    from ratecast_model.recipe import load_recipe
    from ratecast_studies.evaluation import evaluate

    print(evaluate(load_recipe(arguments.recipe), load_corpus(arguments.data), arguments.out))
