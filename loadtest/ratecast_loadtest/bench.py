"""The subcommand `bench`, and the list of its suites.

A suite is a module of this package with two functions: `measure(options)` gives plain data, and
`report(result)` turns that data into Markdown, with each target beside its figure.
"""

import argparse
import json
import os
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ratecast_loadtest.report import conditions, machine

Result = dict[str, Any]

SUITES = {
    "headline": "the served model against Longformer and eager torch (under a minute)",
    "models": "both Hyena presets, Longformer and ModernBERT, by length (six minutes or more)",
    "features": "every features.* suite in turn (under two minutes)",
    "features.requests": "nowcasts, batches, explanations, dated points and cache hits",
    "features.files": "web pages, PDFs and rate files",
    "features.growth": "time and memory at ten times the usual size",
    "features.commands": "start-up, and a backtest against the engine alone",
    "features.training": "a few steps of each phase, and export",
    "load": "every load.* suite in turn (some five minutes)",
    "load.latency": "what HTTP adds, and the tail at half load",
    "load.rivals": "the same model behind LitServe and mosec",
    "load.cold": "the first request after a start, and after a minute's silence",
    "load.burst": "200 copies of a new statement at once",
    "load.mixed": "statements beside a stream of long minutes",
    "load.overload": "ten times capacity, and the recovery",
    "load.faults": "Redis killed and frozen, a replica stopped, and a reload",
    "load.capacity": "one replica's throughput, and its memory over 100,000 requests",
}


@dataclass(frozen=True)
class Options:
    data: Path | None = None
    model: Path | None = None
    longformer: str | None = None


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "bench",
        help="measure speed on this machine",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="suites:\n" + "\n".join(f"  {name:19}{job}" for name, job in SUITES.items()),
    )
    parser.add_argument(
        "suite",
        nargs="?",
        choices=SUITES,
        metavar="SUITE",
        default="headline",
        help="(default: headline)",
    )
    parser.add_argument("--json", action="store_true", help="print the figures, not tables")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("RATECAST_DATA") or None,
        help="corpus folder (default: RATECAST_DATA, or else an invented statement)",
    )
    parser.add_argument("--model", type=Path, help="bundle folder, instead of the shipped model")
    parser.add_argument("--longformer", help="Longformer's hub name or folder")
    parser.add_argument(
        "--publish", type=Path, metavar="DOCS", help="store the result in DOCS, and its tables"
    )
    parser.set_defaults(run=_bench, extra="loadtest")


def render(suite: str, result: Result) -> str:
    return f"{load_suite(suite).report(result)}\n\n{conditions(result['machine'])}"


def load_suite(name: str) -> Any:
    return import_module(f"{__package__}.{name}")


def measure_parts(suite: str, options: Options) -> Result:
    results = {}
    for part in _parts(suite):
        print(f"{part}: {SUITES[part]}", file=sys.stderr)
        results[part] = load_suite(part).measure(options)
    return results


def report_parts(suite: str, result: Result) -> str:
    parts = filter(result.__contains__, _parts(suite))
    return "\n\n".join(load_suite(part).report(result[part]) for part in parts)


def _parts(suite: str) -> list[str]:
    return [name for name in SUITES if name.startswith(f"{suite}.")]


def _bench(arguments: argparse.Namespace) -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    options = Options(arguments.data, arguments.model, arguments.longformer)
    result = load_suite(arguments.suite).measure(options) | {"machine": machine()}
    print(json.dumps(result, indent=1) if arguments.json else render(arguments.suite, result))
    if arguments.publish:
        from ratecast_loadtest.publish import refresh, store

        store(arguments.publish, arguments.suite, result)
        refresh(arguments.publish)
