"""Many documents, each scored with its own bank's rates as they stood on its own date."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

from tqdm import tqdm

from ratecast.nowcaster import Nowcaster
from ratecast.predict.documents import Document, Facts
from ratecast.predict.rate_book import RateBook
from ratecast.results import Nowcast
from ratecast_data.errors import InputError, RatecastError
from ratecast_data.identify import dateline, identify_bank, identify_kind
from ratecast_data.inputs import clean_statement
from ratecast_data.names import Bank, Kind
from ratecast_data.rates import monthly_history
from ratecast_data.tables.dates import date_in_name
from ratecast_export.onnx_engine import usable_cores

DatedBy = Literal["column", "estimate", "flag", "dateline", "file_name"]


@dataclass(frozen=True)
class Outcome:
    id: str
    facts: Facts
    dated_by: DatedBy | None = None
    nowcast: Nowcast | None = None
    error: str | None = None


class Backtest:
    def __init__(self, nowcaster: Nowcaster, book: RateBook, defaults: Facts) -> None:
        self._nowcaster, self._book, self._defaults = nowcaster, book, defaults
        self._series = {file: file.dated() for file in book.files.values()}

    def run(self, documents: Sequence[Document]) -> list[Outcome]:
        """In the documents' order. One that fails has its error, and stops nothing."""
        outcomes: list[Outcome] = []
        banks: set[Bank | None] = set()
        pool = ThreadPoolExecutor(usable_cores())  # the engine takes the time, and frees the GIL
        try:
            with _progress(len(documents)) as bar:
                for outcome in pool.map(self._score, documents):
                    outcomes.append(outcome)
                    banks.add(outcome.facts.bank)
                    self._book.require_own_rates(banks)
                    bar.update()
        finally:
            pool.shutdown(cancel_futures=True)
        return outcomes

    def _score(self, document: Document) -> Outcome:
        said = {name: one for name, one in vars(document.facts).items() if one is not None}
        facts, dated_by = replace(self._defaults, **said), None
        try:
            text = document.read()
            if not document.is_described:  # or else only the nowcast has to clean it
                text = clean_statement(text)
            bank = document.facts.bank or self._bank(text)
            kind = facts.kind or identify_kind(text, bank)
            facts = replace(facts, bank=bank, kind=kind, released=None)
            released, dated_by = self._date(document, text, kind)
            facts = replace(facts, released=released)
            history = monthly_history(self._series[self._book.file(bank)], released)
            nowcast = self._nowcaster.nowcast(text, history, **vars(facts))
        except RatecastError as error:
            return Outcome(document.id, facts, dated_by, error=str(error))
        return Outcome(document.id, facts, dated_by, nowcast)

    def _bank(self, text: str) -> Bank:
        """The flag speaks for texts that don't show their bank, but not against those that do."""
        flagged = self._defaults.bank
        try:
            shown = identify_bank(text)
        except InputError:
            if flagged:
                return flagged
            raise
        if flagged and flagged != shown:
            raise InputError(
                "bank",
                f"the text reads as the {shown.upper()}'s; if not, say so in a table's column",
            )
        return shown

    def _date(self, document: Document, text: str, kind: Kind) -> tuple[date, DatedBy]:
        given, source = document.facts.released, document.source
        if given and not (kind == "minutes" and document.date_is == "release_or_meeting"):
            return given, "estimate" if document.date_is == "estimate" else "column"
        if self._defaults.released:
            return self._defaults.released, "flag"
        if own := dateline(text, kind):
            return own, "dateline"
        if kind == "minutes":
            raise InputError(
                "released",
                "minutes come out weeks after the meeting whose date they bear; list them in a "
                "table with a column named released",
            )
        if isinstance(source, Path) and (named := date_in_name(source.name)):
            return named, "file_name"
        raise InputError(
            "released", "no column, dateline or file name gives one clear date, such as 2024-12-31"
        )


def _progress(total: int) -> tqdm:
    """Often on a terminal, and now and then in a log."""
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(total=total, unit="doc", delay=0.5, mininterval=interval, leave=False)
