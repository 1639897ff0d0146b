"""The subcommand, and the choice between one statement and many."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from ratecast.predict.flags import add_input_flags, nowcast_inputs, rate_book
from ratecast_data.errors import InputError

if TYPE_CHECKING:
    from ratecast.nowcaster import Nowcaster
    from ratecast.predict.documents import Facts


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "predict",
        help="nowcast one text, or backtest many",
        description="One statement gets a summary. Several, a folder or a table get a row each.",
    )
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a text, HTML or PDF file (- is standard input), a folder, or a table of documents",
    )
    add_input_flags(parser)
    parser.add_argument(
        "--json", action="store_true", help="what POST /nowcast returns; for many, JSON Lines"
    )
    parser.add_argument("--out", type=Path, help="write the rows to this .csv or .jsonl file")
    parser.set_defaults(run=_predict)


def _predict(arguments: argparse.Namespace) -> int:
    import orjson

    from ratecast.predict.documents import holds_many
    from ratecast.predict.summary import summary

    first, *others = arguments.sources
    if others or arguments.out or holds_many(Path(first)):
        return _predict_many(arguments)
    inputs = nowcast_inputs(first, arguments)
    nowcast = _nowcaster(arguments).nowcast(**inputs)
    as_json = orjson.dumps(nowcast, option=orjson.OPT_INDENT_2).decode()
    print(as_json if arguments.json else summary(nowcast))
    return 0


def _predict_many(arguments: argparse.Namespace) -> int:
    from ratecast.predict.backtest import Backtest
    from ratecast.predict.documents import find_documents
    from ratecast.predict.report import Report

    documents, files = find_documents(arguments.sources)
    rate_files = [Path(name).expanduser() for _, name in arguments.rates]
    report = Report(arguments.out, arguments.json, inputs=[*files, *rate_files])
    book, defaults = rate_book(arguments), _defaults(arguments, len(documents))
    outcomes = Backtest(_nowcaster(arguments, threads=1), book, defaults).run(documents)
    report.write(outcomes)
    return int(any(outcome.error for outcome in outcomes))


def _defaults(arguments: argparse.Namespace, documents: int) -> "Facts":
    from ratecast.predict.documents import Facts

    for name in ("released", "previous_rate", "two_year_yield"):
        if documents > 1 and getattr(arguments, name) is not None:
            raise InputError(
                name, f"describes one document; give many a table with a column {name}"
            )
    return Facts(**{field.name: getattr(arguments, field.name) for field in fields(Facts)})


def _nowcaster(arguments: argparse.Namespace, threads: int | None = None) -> "Nowcaster":
    from ratecast.nowcaster import Nowcaster

    # A GPU engine takes longer to start than the CPU takes to answer.
    return Nowcaster(arguments.model, engine="onnx-cpu", threads=threads)
