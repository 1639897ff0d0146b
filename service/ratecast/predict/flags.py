"""The flags that describe a statement, and the reading of the files that they name."""

import argparse
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ratecast_data.errors import InputError
from ratecast_data.names import BANKS, KINDS, Bank

if TYPE_CHECKING:
    from ratecast.predict.rate_book import RateBook


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    """All but the statement itself."""
    add = parser.add_argument
    add(
        "--rates",
        type=_for_bank,
        action="append",
        required=True,
        metavar="[BANK=]FILE",
        help="CSV, JSON or a spreadsheet: dated rates, or 48 monthly ones; one file for each bank",
    )
    add(
        "--column",
        type=_for_bank,
        action="append",
        default=[],
        metavar="[BANK=]NAME",
        help="the column, series or sheet, where a rate file has several",
    )
    add("--released", type=day, help="YYYY-MM-DD (default: the text's dateline)")
    add("--bank", choices=BANKS, help="(default: read from the text)")
    add("--kind", choices=KINDS, help="(default: read from the text)")
    add("--previous-rate", type=float, help="the policy rate before, in percent")
    add("--two-year-yield", type=float, help="at the close before, in percent")
    add("--model", type=Path, help="bundle folder, instead of the shipped model")


def nowcast_inputs(statement: str, arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `Nowcaster.nowcast`, for the statement in the file of this name."""
    from ratecast_data.identify import identify_bank
    from ratecast_data.inputs import clean_statement

    text, book = statement_from(statement), rate_book(arguments)
    bank = arguments.bank or identify_bank(clean_statement(text))
    options = ("bank", "kind", "released", "previous_rate", "two_year_yield")
    given = {name: getattr(arguments, name) for name in options}
    return {"statement": text, "rate_history": book.file(bank).rates, **given}


def statement_from(name: str) -> str:
    """The text in a file, or on standard input if the name is -."""
    from ratecast_data.statement_file import MOST_BYTES, read_statement, statement_text

    if name == "-":
        return statement_text(sys.stdin.buffer.read(MOST_BYTES + 1))
    return read_statement(Path(name))


def rate_book(arguments: argparse.Namespace) -> "RateBook":
    from ratecast.predict.rate_book import RateBook

    return RateBook.read(_by_bank("rates", arguments.rates), _by_bank("column", arguments.column))


def day(text: str) -> date:
    """argparse shows this name: "invalid day value"."""
    return date.fromisoformat(text)


def _for_bank(text: str) -> tuple[Bank | None, str]:
    prefix, _, rest = text.partition("=")
    return next(((bank, rest) for bank in BANKS if rest and prefix.lower() == bank), (None, text))


def _by_bank(flag: str, given: Sequence[tuple[Bank | None, str]]) -> dict[Bank | None, str]:
    if len(dict(given)) < len(given):
        raise InputError(flag, f"give one for each bank, as in --{flag} fomc=... --{flag} ecb=...")
    return dict(given)
