"""The `ratecast study` command."""

import argparse
from pathlib import Path
from typing import Any

STUDIES = ("equities", "rates", "volatility")
SOURCES = ("ratecast", "classifier", "lda", "embedding", "llm")
REGIONS = ("new-york", "europe", "asia")


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "study",
        help="test whether the signals help with markets",
        description="Walk forward over 2009-2024 with the folds that `ratecast evaluate` trained."
        " See docs/studies.md.",
    )
    add = parser.add_argument
    add("name", choices=(*STUDIES, "all"))
    add("--data", type=Path, required=True, metavar="DIR", help="a corpus folder")
    add("--out", type=Path, required=True, metavar="DIR", help="the --out of `ratecast evaluate`")
    add("--publish", type=Path, metavar="DOCS", help="also update this docs folder")

    add = parser.add_argument_group("signals").add_argument
    add("--source", choices=SOURCES, default="ratecast", help="(default: ratecast)")
    add("--model", help="classifier, embedding: a Hugging Face name or folder; llm: its name")
    add(
        "--labels",
        nargs=2,
        metavar=("UP", "DOWN"),
        help="classifier: the labels that count (default: positive negative, or hawkish dovish)",
    )
    add("--url", help="llm: an OpenAI-compatible base address; the key is in RATECAST_LLM_KEY")

    add = parser.add_argument_group("your own prices").add_argument
    add("--prices", type=Path, metavar="FILE", help="dates and daily closes")
    add(
        "--column",
        action="append",
        metavar="NAME",
        help="the closes, if the file has several columns of numbers (repeatable)",
    )
    add("--closes-in", choices=REGIONS, help="where they trade, which says when a release arrives")
    parser.set_defaults(run=_study, extra="studies")


def _study(arguments: argparse.Namespace) -> None:
    from ratecast_studies.markets.run import run

    for report in run(arguments):
        print(report, flush=True)
