"""The `ratecast evaluate` command."""

import argparse
from pathlib import Path
from typing import Any


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="score a recipe out of time",
        description="Train a recipe before each of four cut-offs, and score it on the years that"
        " follow, beside the baselines. Run it again to resume. See docs/evaluation.md.",
    )
    add = parser.add_argument
    add(
        "study",
        nargs="?",
        choices=("folds", "longformer", "ablations"),
        default="folds",
        help="(default: folds); the others use the 2017 fold",
    )
    add("--data", type=Path, required=True, metavar="DIR", help="a corpus folder")
    add("--out", type=Path, required=True, metavar="DIR", help="for runs, bundles and results")
    add("--recipe", default="compact", help="a name or a file (default: compact)")
    add("--publish", type=Path, metavar="DOCS", help="also update this docs folder")
    add(
        "--bundle",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="folds: score this bundle's stance too, beside the shipped one's (repeatable)",
    )
    add(
        "--steps",
        type=_positive,
        metavar="N",
        help="of fine-tuning (default: 400 for ablations, 300 for longformer)",
    )
    add(
        "--max-tokens",
        type=_positive,
        default=512,
        metavar="N",
        help="longformer: how much of a statement it reads (default: 512)",
    )
    parser.set_defaults(run=_evaluate, extra="studies")


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("must be a whole number above zero")
    return int(text)


def _evaluate(arguments: argparse.Namespace) -> None:
    from ratecast_studies.evaluation import evaluate

    print(evaluate(arguments))
