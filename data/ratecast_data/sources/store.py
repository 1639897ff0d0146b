"""Adding to a corpus folder. Nothing stored is changed, and each file is replaced in one step."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from operator import itemgetter
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from ratecast_data import corpus
from ratecast_data.errors import CorpusError, SourceError
from ratecast_data.files import replacing, write_file
from ratecast_data.names import Bank
from ratecast_data.sources.entries import Entry, occasion_of, surname

LONGEST_PAUSE = pd.Timedelta(days=7)  # between two values of a series that has no gap
_CALENDAR = "calendar.csv"
_CALENDAR_COLUMNS = ("id", "bank", "kind", "meeting_date", "released", "path", "number")


@dataclass(frozen=True)
class Download:
    url: str
    fetched_at: str
    sha256: str


class Holdings:
    """Which listed documents a folder has, under these ids or under ids of its own."""

    def __init__(self, documents: list[corpus.Document]) -> None:
        self.ids = {document.id for document in documents}
        self._made_elsewhere = {
            (d.bank, d.kind, d.released, surname(d.speaker) if d.kind == "speech" else "")
            for d in documents
            if not d.fetched
        }

    def __contains__(self, entry: Entry) -> bool:
        return entry.id in self.ids or any(
            (entry.bank, entry.kind, entry.released, name) in self._made_elsewhere
            for name in (surname(entry.speaker), "")
        )


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.holdings = Holdings(corpus.read_documents(folder))
        self._calendar = _Ledger(folder / _CALENDAR, _CALENDAR_COLUMNS, key=["id"])
        self._downloads = _Ledger(
            folder / "downloads.csv", ["url", "fetched_at", "sha256"], key=["url", "sha256"]
        )

    def add_documents(self, texts: dict[Entry, str], source: Download) -> None:
        """In a file for each bank, kind and year, so that it is cheap to store one at a time."""
        self.record(source)
        files = defaultdict(list)
        for entry, text in texts.items():
            columns = "id", "bank", "kind", "meeting_date", "released", "speaker", "title"
            row = {column: getattr(entry, column) for column in columns}
            row |= {"occasion": occasion_of(entry, text), "url": source.url, "text": text}
            files[f"{entry.bank}_{entry.kind}_{entry.day.year}.parquet"].append(row)
        for name, rows in files.items():
            path = self._folder / "documents" / (corpus.FETCHED_PREFIX + name)
            stored = corpus.read_table(path).to_dict("records") if path.exists() else []
            with replacing(path) as file:
                pd.DataFrame(stored + rows).to_parquet(file, compression="zstd")
        self.holdings.ids.update(entry.id for entry in texts)

    def add_rates(self, bank: Bank, fetched: pd.DataFrame, sources: list[Download]) -> int:
        """Extend each series and fill its gaps. Gives the number of new values."""
        path, required = corpus.RATE_FILES[bank]
        table = _read_cells(self._folder / path, "date", *required)
        table.index = corpus.read_days(table.pop("date"), self._folder / path)
        table = table.reindex(columns=table.columns.union(fetched.columns, sort=False))
        new = pd.DataFrame({name: _news(table[name], fetched[name]) for name in fetched})
        if not new.empty:
            self.record(*sources)
            table = table.reindex(table.index.union(new.index)).sort_index().astype(object)
            table.update(new)
            write_file(self._folder / path, table.to_csv(index_label="date").encode())
        return int(new.count().sum())

    def add_to_calendar(self, entries: list[Entry]) -> None:
        self._calendar.add({name: getattr(e, name) for name in _CALENDAR_COLUMNS} for e in entries)

    def record(self, *sources: Download) -> None:
        """Comes before the data is stored, so that a kill leaves nothing of unknown origin."""
        self._downloads.add(map(asdict, sources))


class _Ledger:
    """A CSV file in which a row takes the place of an older one with the same key."""

    def __init__(self, path: Path, columns: Sequence[str], key: Sequence[str]) -> None:
        self._path, self._key = path, itemgetter(*key)
        table = _read_cells(path, *columns).fillna("")
        self._columns = list(table.columns)
        self._rows = {self._key(row): row for row in table.to_dict("records")}

    def add(self, rows: Iterable[dict[str, object]]) -> None:
        self._rows |= {self._key(row): row for row in rows}
        writer = csv.DictWriter(text := io.StringIO(), self._columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self._rows[key] for key in sorted(self._rows))
        write_file(self._path, text.getvalue().encode())


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """For one run at a time. The system frees the lock if the run is killed."""
    corpus.check_format(folder)
    for part in ("documents", "rates"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            write_file(folder / "FORMAT", b"%d\n" % corpus.FORMAT_VERSION)
            yield Store(folder)
    except Timeout:
        raise CorpusError(f"another `ratecast data fetch` is writing to {folder}") from None


def read_calendar(folder: Path) -> list[Entry]:
    """The meetings' documents, as the banks listed them. Empty if nothing was ever fetched."""
    table = _read_cells(folder / _CALENDAR, *_CALENDAR_COLUMNS).fillna("")
    try:
        return [
            Entry(
                row.bank,
                row.kind,
                date.fromisoformat(row.released) if row.released else None,
                row.path or None,
                date.fromisoformat(row.meeting_date) if row.meeting_date else None,
                number=int(row.number),
            )
            for row in table.itertuples()
        ]
    except ValueError as error:
        raise CorpusError(f"{folder / _CALENDAR} has a bad date or number: {error}") from error


def _read_cells(path: Path, *columns: str) -> pd.DataFrame:
    """As text, so that each cell is written back as it was."""
    if not path.exists():
        return pd.DataFrame(columns=list(columns), dtype=str)
    return corpus.read_table(path, *columns, dtype=str)


def _news(stored: pd.Series, fetched: pd.Series) -> pd.Series:
    """Days within a stored stretch are left out: it may be another publisher's series."""
    days, fetched = stored.dropna().index.sort_values().to_series(), fetched.dropna()
    if days.empty:
        return fetched
    if fetched.index[-1] < days.iloc[-1] - LONGEST_PAUSE:
        raise SourceError(
            f"{fetched.name} ends on {fetched.index[-1].date()}, before the stored series does"
        )
    before, after = (days.reindex(fetched.index, method=way) for way in ("ffill", "bfill"))
    return fetched[~(after - before <= LONGEST_PAUSE)]
