"""The subcommands `serve`, `predict`, `train` and `export`."""

import argparse
import os
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from ratecast.settings import Settings
from ratecast_data.errors import InputError
from ratecast_data.names import BANKS, KINDS

if TYPE_CHECKING:
    from ratecast.results import Forecast, Nowcast, Tone


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    serve = subparsers.add_parser(
        "serve",
        help="run the HTTP service",
        epilog="Each flag is also a variable: --redis-url is RATECAST_REDIS_URL.",
    )
    Settings.add_flags(serve)
    serve.set_defaults(run=_serve)

    predict = subparsers.add_parser("predict", help="nowcast one text")
    predict.add_argument("statement", help="a UTF-8 text or HTML file, or - for standard input")
    predict.add_argument(
        "--rates", type=Path, required=True, help="CSV or JSON: 48 monthly rates, or dated ones"
    )
    predict.add_argument("--released", type=day, help="YYYY-MM-DD (default: the text's dateline)")
    predict.add_argument("--bank", choices=BANKS, help="(default: read from the text)")
    predict.add_argument("--kind", choices=KINDS, help="(default: read from the text)")
    predict.add_argument("--previous-rate", type=float, help="the policy rate before, in percent")
    predict.add_argument("--two-year-yield", type=float, help="at the close before, in percent")
    predict.add_argument("--model", type=Path, help="bundle folder, instead of the shipped model")
    predict.add_argument("--json", action="store_true", help="print what POST /nowcast returns")
    predict.set_defaults(run=_predict)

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


def day(text: str) -> date:
    """argparse shows this name: "invalid day value"."""
    return date.fromisoformat(text)


def _serve(arguments: argparse.Namespace) -> None:
    settings = Settings.from_flags(arguments)
    if settings.compare:
        arguments.extra = "compare"
    # Read when NumPy is imported. Its idle threads would spin on a core throughout a reload.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ratecast.server.run import serve

    serve(settings)


def _predict(arguments: argparse.Namespace) -> None:
    import orjson

    from ratecast.nowcaster import Nowcaster
    from ratecast_data.rate_file import read_rate_file

    statement, rates = _read_statement(arguments.statement), read_rate_file(arguments.rates)
    # A GPU engine takes longer to start than the CPU takes to answer.
    nowcast = Nowcaster(arguments.model, engine="onnx-cpu").nowcast(
        statement,
        rates,
        bank=arguments.bank,
        kind=arguments.kind,
        released=arguments.released,
        previous_rate=arguments.previous_rate,
        two_year_yield=arguments.two_year_yield,
    )
    as_json = orjson.dumps(nowcast, option=orjson.OPT_INDENT_2).decode()
    print(as_json if arguments.json else _summary(nowcast))


def _read_statement(name: str) -> str:
    try:
        return (sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()).decode()
    except OSError as error:
        raise InputError("statement", f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("statement", f"{name} is not UTF-8 text or HTML") from None


def _summary(nowcast: "Nowcast") -> str:
    rows = [("text", f"{nowcast.bank.upper()} {nowcast.kind}, {nowcast.tokens:,} tokens")]
    if decision := nowcast.decision:
        size = f" by {abs(decision.change_bp)} bp" if decision.change_bp else ""
        bounds = sorted({bp for bp in (decision.lower_bp, decision.upper_bp) if bp is not None})
        level = " to ".join(f"{bp / 100:.2f}" for bp in bounds)
        rows.append(("decision", decision.action + size + (level and f", at {level}%")))
    forecasts: tuple[Nowcast | Forecast | Tone, ...] = nowcast, nowcast.next_meeting, nowcast.stance
    for name, forecast in zip(("week", "next meeting", "stance"), forecasts, strict=True):
        shares = ", ".join(f"{label} {p:.2f}" for label, p in forecast.probabilities.items())
        rows.append((name, f"{forecast.label:8} ({shares})"))
    sample = "; this text is in sample" if nowcast.in_sample else ""
    model = nowcast.model
    rows.append(("model", f"{model.id}, trained through {model.trained_through}{sample}"))
    rows += [("warning", notice.message) for notice in nowcast.warnings]
    return "\n".join(f"{name:14}{value}" for name, value in rows)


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
