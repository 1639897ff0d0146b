"""Many documents, each scored with its own bank's rates as they stood on its own date."""

import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from tqdm import tqdm

from ratecast.nowcaster import Nowcaster
from ratecast.predict.documents import Document, Facts
from ratecast.predict.flags import statement_from
from ratecast.predict.rate_book import RateBook
from ratecast.results import Nowcast
from ratecast_data.dates import date_in_name
from ratecast_data.errors import InputError, RatecastError
from ratecast_data.identify import dateline, identify_bank, identify_kind
from ratecast_data.inputs import clean_statement
from ratecast_data.names import Bank, Kind
from ratecast_data.rates import monthly_history
from ratecast_export.onnx_engine import _usable_cores

_Item = TypeVar("_Item")
DatedBy = Literal["column", "estimate", "flag", "dateline", "file_name"]


@dataclass(frozen=True)
class Outcome:
    id: str
    facts: Facts
    dated_by: DatedBy | None = None
    nowcast: Nowcast | None = None
    error: RatecastError | None = None


@dataclass(frozen=True)
class _Case:
    """A document whose bank, kind and date are settled."""

    outcome: Outcome
    text: str
    bank: Bank
    released: date


class Backtest:
    def __init__(self, book: RateBook, defaults: Facts) -> None:
        self._book, self._defaults = book, defaults
        self._series = {file: file.dated() for file in book.files.values()}

    def run(self, documents: Sequence[Document], nowcaster: Nowcaster) -> list[Outcome]:
        """In the documents' order. One that fails has its error, and stops nothing."""
        cases = [self._read(one) for one in _progress(documents, len(documents), "Reading")]
        banks = {case.bank for case in cases if isinstance(case, _Case)}
        if len(banks) > 1 and None in self._book.files:
            raise InputError(
                "rates",
                "the documents are from both banks; give --rates fomc=FILE --rates ecb=FILE",
            )
        # The engine and the tokenizer, which take nearly all the time, release the GIL.
        pool = ThreadPoolExecutor(_usable_cores())
        try:
            outcomes = pool.map(partial(self._score, nowcaster), cases)
            return list(_progress(outcomes, len(cases), "Scoring"))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, document: Document) -> _Case | Outcome:
        said = {name: one for name, one in asdict(document.facts).items() if one is not None}
        facts, source = replace(self._defaults, **said), document.source
        try:
            if isinstance(source, InputError):
                raise source
            text = clean_statement(
                statement_from(str(source)) if isinstance(source, Path) else source
            )
            bank = document.facts.bank or self._bank(text)
            kind = facts.kind or identify_kind(text, bank)
            facts = replace(facts, bank=bank, kind=kind)
            released, dated_by = self._date(document, text, kind)
        except InputError as error:
            return Outcome(document.id, facts, error=error)
        outcome = Outcome(document.id, replace(facts, released=released), dated_by)
        return _Case(outcome, text, bank, released)

    def _bank(self, text: str) -> Bank:
        """The flag speaks for texts that don't show their bank, but not against those that do."""
        flagged = self._defaults.bank
        try:
            shown = identify_bank(text)
        except InputError:
            if flagged:
                return flagged
            raise
        if flagged not in (None, shown):
            raise InputError(
                "bank",
                f"the text reads as the {shown.upper()}'s; only a table's column overrules that",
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

    def _score(self, nowcaster: Nowcaster, case: _Case | Outcome) -> Outcome:
        if isinstance(case, Outcome):
            return case
        try:
            series = self._series[self._book.file(case.bank)]
            history = monthly_history(series, case.released)
            nowcast = nowcaster.nowcast(case.text, history, **asdict(case.outcome.facts))
        except RatecastError as error:
            return replace(case.outcome, error=error)
        return replace(case.outcome, nowcast=nowcast)


def _progress(items: Iterable[_Item], total: int, task: str) -> Iterable[_Item]:
    """A bar on a terminal, and now and then in a log."""
    interval = 0.1 if sys.stderr.isatty() else 10
    bar: Iterable[_Item] = tqdm(items, task, total, unit="doc", delay=0.5, mininterval=interval)
    return bar
