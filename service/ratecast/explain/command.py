"""The subcommand `explain`."""

import argparse

from ratecast.predict.flags import add_input_flags, nowcast_inputs, statement_from
from ratecast_data.errors import InputError


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser("explain", help="nowcast one text, with reasons and a redline")
    parser.add_argument("statement", help="a text, HTML or PDF file, or - for standard input")
    parser.add_argument("--previous", metavar="FILE", help="the statement before, for the redline")
    add_input_flags(parser)
    parser.add_argument("--json", action="store_true", help="print what POST /explain returns")
    parser.set_defaults(run=_explain)


def _explain(arguments: argparse.Namespace) -> None:
    import orjson

    from ratecast.explain.report import report
    from ratecast.nowcaster import Nowcaster

    inputs = nowcast_inputs(arguments.statement, arguments)
    try:
        previous = None if arguments.previous is None else statement_from(arguments.previous)
    except InputError as error:
        raise InputError("previous_statement", error.cause) from None
    nowcaster = Nowcaster(arguments.model, engine="onnx-cpu")
    explanation = nowcaster.explain(**inputs, previous_statement=previous)
    if arguments.json:
        print(orjson.dumps(explanation, option=orjson.OPT_INDENT_2).decode())
    else:
        print(report(explanation))
