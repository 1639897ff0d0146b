"""The `ratecast` command. A subcommand imports what it needs only when it runs.

Other packages add subcommands through the entry-point group `ratecast.commands`. An entry is a
function `register(subparsers)`. Its parser's defaults are `run`, which takes the parsed arguments
and may return an exit status, and `extra`, the extra that it needs, if any.
"""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence

from ratecast import __version__, commands
from ratecast.explain import command as explain
from ratecast.fetch import command as fetch
from ratecast.predict import command as predict
from ratecast_data.errors import MissingExtraError, RatecastError


def main(argv: Sequence[str] | None = None) -> int:
    command = (sys.argv[1:] if argv is None else argv)[:1]
    arguments = build_parser(*command).parse_args(argv)
    if argv is None and command in (["predict"], ["explain"]):
        atexit.register(gc.freeze)  # collecting what is about to vanish is a tenth of their time
    try:
        return _run(arguments)
    except (RatecastError, OSError) as error:
        print(f"ratecast: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def build_parser(command: str | None = None) -> argparse.ArgumentParser:
    """With other packages' subcommands, unless `command` names a built-in one."""
    parser = argparse.ArgumentParser(
        prog="ratecast", description="Calibrated rate nowcasts from FOMC and ECB texts."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(extra=None)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (predict, explain, commands, fetch):
        module.register(subparsers)
    if command not in subparsers.choices:
        from importlib.metadata import entry_points

        for entry in entry_points(group="ratecast.commands"):
            entry.load()(subparsers)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    try:
        return int(arguments.run(arguments) or 0)
    except ModuleNotFoundError as error:
        package, extra = (error.name or "").partition(".")[0], arguments.extra
        if not extra or not package or package.startswith("ratecast"):
            raise
        raise MissingExtraError(
            f"{package} is not installed. This command needs the `{extra}` extra:"
            f" run {sys.executable} -m pip install 'ratecast[{extra}]'"
        ) from None
