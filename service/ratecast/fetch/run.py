"""One run of `ratecast data fetch`: the rates, the lists, then the documents not yet stored."""

import csv
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import reduce
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd

from ratecast.fetch.web import Web
from ratecast_data.errors import AbsentError, SourceError
from ratecast_data.names import Bank
from ratecast_data.sources import board, ecb
from ratecast_data.sources.entries import Entry, document_text
from ratecast_data.sources.series import FEEDS
from ratecast_data.sources.store import Store
from ratecast_data.text import clean

_SITES: dict[Bank, str] = {"fomc": "fed", "ecb": "ecb"}
_FIRST_LISTS_BY = 3  # the ECB's lists for a new year may not exist before this month
# What the parsers raise on content of another shape.
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError),
    *(ParseError, BadZipFile, zlib.error, csv.Error),
)


class Run:
    def __init__(
        self, store: Store, web: Web, since: int, today: date, say: Callable[[str], None]
    ) -> None:
        self._store, self._web, self._since, self._say = store, web, since, say
        self._today = today
        self.new_documents = self.new_rates = 0
        self.failures: list[str] = []

    def fetch(self, speeches: bool) -> None:
        self._fetch_rates()
        entries = self._fomc_meetings() + self._ecb_meetings()
        self._store.add_to_calendar(entries)
        if speeches:
            entries += self._list("fed", board.SPEECHES, board.read_speeches)
        due = [entry for entry in entries if entry.path and entry not in self._store.holdings]
        for count, entry in enumerate(due, 1):
            self._fetch_document(entry, f"[{count}/{len(due)}]")
        if speeches:
            self._fetch_ecb_speeches()

    @contextmanager
    def _reporting(self, site: str, path: str) -> Iterator[None]:
        """One failure ends one download, and not the run."""
        try:
            yield
        except (SourceError, *_MALFORMED) as error:
            odd = "" if isinstance(error, SourceError) else "it is not in the expected format: "
            self._fail(f"{self._web.url(site, path)}: {odd}{error}")
            if self._web.gave_up_on(site):
                self._fail(f"{self._web.url(site, '')}: left alone for the rest of this run")

    def _fail(self, message: str) -> None:
        self.failures.append(message)
        self._say(f"failed: {message}")

    def _fetch_rates(self) -> None:
        for bank, feeds in FEEDS:
            tables, sources = [], []
            for feed in feeds:
                if self._web.gave_up_on(feed.publisher):
                    break
                path = feed.path.format(today=self._today)
                self._say(f"reading {self._web.url(feed.publisher, path)}")
                with self._reporting(feed.publisher, path):
                    content, source = self._web.get(feed.publisher, path)
                    tables.append(feed.read(content))
                    sources.append(source)
            if len(tables) == len(feeds):
                with self._reporting(feeds[0].publisher, feeds[0].path.format(today=self._today)):
                    table = reduce(pd.DataFrame.combine_first, tables)
                    self.new_rates += self._store.add_rates(bank, table, sources)

    def _list(
        self, site: str, path: str, read: Callable[[bytes], list[Entry]], optional: bool = False
    ) -> list[Entry]:
        """What it lists from `since` on, less the meetings that are still to come."""
        if not self._web.gave_up_on(site):
            self._say(f"reading {self._web.url(site, path)}")
            with self._reporting(site, path), suppress(*[AbsentError] if optional else []):
                content, source = self._web.get(site, path)
                entries = read(content)
                self._store.record(source)
                return [
                    entry
                    for entry in entries
                    if entry.day.year >= self._since and (entry.path or entry.day < self._today)
                ]
        return []

    def _fomc_meetings(self) -> list[Entry]:
        entries = self._list("fed", board.RECENT_CALENDAR, board.read_calendar)
        # The Board moves a year to a page of its own after five more have passed.
        first_recent = min((entry.day.year for entry in entries), default=self._today.year - 5)
        for year in reversed(range(self._since, first_recent)):
            entries += self._list("fed", board.PAST_CALENDAR.format(year=year), board.read_calendar)
        return entries

    def _ecb_meetings(self) -> list[Entry]:
        entries = []
        for listing in ecb.YEAR_LISTS:
            for year in range(self._today.year, max(listing.first_year, self._since) - 1, -1):
                early = self._today < date(year, _FIRST_LISTS_BY, 1)
                entries += self._list("ecb", listing.path(year), listing.read, optional=early)
        return entries

    def _fetch_document(self, entry: Entry, progress: str) -> None:
        site, path = _SITES[entry.bank], entry.path or ""
        if self._web.gave_up_on(site) or entry in self._store.holdings:
            return
        self._say(f"{progress} {entry.id}")
        with self._reporting(site, path):
            if not entry.released:
                raise SourceError("the calendar gives these minutes no release date")
            content, source = self._web.get(site, path)
            if text := document_text(entry, content):
                self._store.add_documents({entry: text}, source)
                self.new_documents += 1
            else:
                self._say(f"skipped: {source.url} has no text")

    def _fetch_ecb_speeches(self) -> None:
        if self._web.gave_up_on("ecb"):
            return
        self._say(f"reading {self._web.url('ecb', ecb.SPEECHES)}")
        with self._reporting("ecb", ecb.SPEECHES):
            content, source = self._web.get("ecb", ecb.SPEECHES)
            texts = {
                entry: clean(raw)
                for entry, raw in ecb.read_speeches(content).items()
                if entry.day.year >= self._since and entry not in self._store.holdings
            }
            self._store.add_documents(texts, source)
            self.new_documents += len(texts)
