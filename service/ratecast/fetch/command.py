"""The subcommands `data fetch` and `data check`."""

import argparse
import sys
from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from ratecast.fetch.publishers import PUBLISHERS

_FIRST_YEAR = 1993  # of the FOMC's minutes in their present form


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    data = subparsers.add_parser("data", help="fetch or check a corpus folder")
    actions = data.add_subparsers(title="commands", metavar="COMMAND", required=True)
    fetch = actions.add_parser("fetch", help="build or update a corpus from the banks' sites")
    check = actions.add_parser("check", help="summarise a corpus and report its gaps, offline")
    for parser, run in ((fetch, _fetch), (check, _check)):
        parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="corpus folder")
        parser.set_defaults(run=run, extra="data")

    fetch.add_argument(
        "--since",
        type=int,
        choices=range(_FIRST_YEAR, date.today().year + 1),
        default=_FIRST_YEAR,
        metavar="YEAR",
        help=f"the first year of documents (default: {_FIRST_YEAR})",
    )
    fetch.add_argument("--no-speeches", action="store_true", help="leave out the speeches")
    for name, publisher in PUBLISHERS.items():
        fetch.add_argument(
            f"--{name}-url", dest=name, type=url, metavar="URL", help=f"instead of {publisher.url}"
        )
    fetch.add_argument(
        "--mirror-pause",
        type=float,
        metavar="SECONDS",
        help="between requests to the URLs given (default: as for the publisher)",
    )


def url(text: str) -> str:
    """argparse shows this name: "invalid url value"."""
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(text)
    return text


def _fetch(arguments: argparse.Namespace) -> int:
    from ratecast.fetch.run import Run
    from ratecast.fetch.web import Web
    from ratecast_data.sources.store import open_store

    publishers = dict(PUBLISHERS)
    for name, publisher in PUBLISHERS.items():
        if mirror := getattr(arguments, name):
            pause = publisher.pause if arguments.mirror_pause is None else arguments.mirror_pause
            publishers[name] = replace(publisher, url=mirror, pause=pause)
    say = partial(print, file=sys.stderr)
    with open_store(arguments.data) as store, closing(Web(publishers, say)) as web:
        run = Run(store, web, arguments.since, date.today(), say)
        run.fetch(speeches=not arguments.no_speeches)
        print(f"New documents: {run.new_documents:,}. New rates: {run.new_rates:,}.")
        for failure in run.failures:
            print(f"FAILED: {failure}")
        if run.failures:
            print("Run the command again to fetch what is missing.")
        print(flush=True)
        return _check(arguments) or bool(run.failures)


def _check(arguments: argparse.Namespace) -> int:
    from ratecast_data.corpus import load_corpus
    from ratecast_data.sources.check import check

    report = check(load_corpus(arguments.data))
    print(report)
    return bool(report.faults)
