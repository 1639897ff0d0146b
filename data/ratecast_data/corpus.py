"""A corpus folder, loaded for training. docs/data.md gives its layout."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ratecast_data.errors import CorpusError
from ratecast_data.names import BANKS, KINDS, Bank, Kind
from ratecast_data.rates import EONIA_ENDS, DailyRates, Series
from ratecast_data.text import clean

FORMAT_VERSION = 1
FETCHED_PREFIX = "fetched_"  # of the document files that `ratecast data fetch` writes
# Each bank's file, and the columns that it must have beside `date`.
RATE_FILES: dict[Bank, tuple[str, tuple[str, ...]]] = {
    "fomc": ("rates/us_daily.csv", ("effective", "target_upper")),
    "ecb": ("rates/euro_daily.csv", ("effective", "mro", "deposit_facility")),
}

# The euro short-term rate replaced EONIA, which was then defined as that rate plus 8.5 bp.
_EONIA_SPREAD = 0.085


@dataclass(frozen=True)
class Document:
    id: str
    bank: Bank
    kind: Kind
    released: date
    released_is_estimate: bool
    occasion: str | None
    """`scheduled`, `unscheduled`, `other` (no rate decision), or None where it is not recorded."""
    text: str
    meeting_date: date | None = None
    speaker: str | None = None
    fetched: bool = False
    """Whether `ratecast data fetch` stored it."""


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    """By release date, then id."""
    rates: dict[Bank, DailyRates]
    folder: Path = Path()

    def before(self, cutoff: date) -> Self:
        """What was public before `cutoff`."""
        return type(self)(
            [document for document in self.documents if document.released < cutoff],
            {bank: rates.before(cutoff) for bank, rates in self.rates.items()},
            self.folder,
        )


def load_corpus(folder: Path) -> Corpus:
    check_format(folder)
    if not any((folder / "documents").glob("*.parquet")):
        raise CorpusError(f"{folder} is not a corpus folder: it has no documents/*.parquet")
    funds, target, us_yield = _read_rates(folder, "fomc")
    eonia, mro, deposit, euro_yield = _read_rates(folder, "ecb")
    euro = Series(
        eonia.days, eonia.values - _EONIA_SPREAD * (eonia.days < np.datetime64(EONIA_ENDS))
    )
    return Corpus(
        read_documents(folder),
        {
            "fomc": DailyRates(funds, target, two_year_yield=us_yield),
            "ecb": DailyRates(euro, mro, deposit, euro_yield),
        },
        folder,
    )


def read_documents(folder: Path) -> list[Document]:
    documents: dict[str, Document] = {}
    for path in sorted((folder / "documents").glob("*.parquet")):
        for document in _read_document_file(path):
            if documents.setdefault(document.id, document) is not document:
                raise CorpusError(f"{path} repeats the id {document.id}")
    return sorted(documents.values(), key=lambda document: (document.released, document.id))


def check_format(folder: Path) -> None:
    marker = folder / "FORMAT"
    if marker.exists() and marker.read_bytes().strip() != b"%d" % FORMAT_VERSION:
        raise CorpusError(f"{marker} names a corpus format other than {FORMAT_VERSION}")


def read_table(path: Path, *columns: str, dtype: type | None = None) -> pd.DataFrame:
    try:
        parquet = path.suffix == ".parquet"
        table = pd.read_parquet(path) if parquet else pd.read_csv(path, dtype=dtype)
    except FileNotFoundError:
        raise CorpusError(f"{path} is missing") from None
    except (OSError, ValueError) as error:
        raise CorpusError(f"{path} cannot be read: {error}") from error
    if missing := [column for column in columns if column not in table]:
        raise CorpusError(f"{path} has no column {', '.join(missing)}")
    return table


def read_days(cells: pd.Series, path: Path) -> pd.DatetimeIndex:
    """The date column of a rate file, which has one row for each day."""
    days = pd.DatetimeIndex(pd.to_datetime(cells, format="ISO8601", errors="coerce"))
    if days.hasnans:
        raise CorpusError(f"{path}: line {days.isna().argmax() + 2} has no ISO date")
    if days.has_duplicates:
        raise CorpusError(f"{path} repeats {days[days.duplicated()][0].date()}")
    return days


def _read_document_file(path: Path) -> list[Document]:
    required = ("id", "bank", "kind", "released", "text")
    optional = ("occasion", "meeting_date", "speaker")
    table = read_table(path, *required)
    for column in {"released", "meeting_date"} & set(table):
        table[column] = pd.to_datetime(table[column], format="ISO8601", errors="coerce").dt.date
    valid = table[list(required)].notna()
    valid["bank"], valid["kind"] = table["bank"].isin(BANKS), table["kind"].isin(KINDS)
    for column in required:
        if not valid[column].all():
            name = table["id"][~valid[column]].iloc[0]
            raise CorpusError(f"{path}: document {name} has no valid {column}")
    return [
        Document(
            id=row["id"],
            bank=row["bank"],
            kind=row["kind"],
            released=row["released"],
            released_is_estimate=row.get("released_is_estimate") is True,
            text=clean(row["text"]),
            fetched=path.name.startswith(FETCHED_PREFIX),
            **{name: row[name] if pd.notna(row.get(name)) else None for name in optional},
        )
        for row in table.to_dict("records")
    ]


def _read_rates(folder: Path, bank: Bank) -> list[Series]:
    """The required columns, and then the two-year yield, which is empty if the file has none."""
    name, columns = RATE_FILES[bank]
    path = folder / name
    table = read_table(path, "date", *columns)
    columns += ("yield_2y",)
    days = read_days(table["date"], path)
    try:
        rates = table.reindex(columns=list(columns)).astype(float).set_index(days).sort_index()
    except ValueError as error:
        raise CorpusError(f"{path} has a bad rate: {error}") from error
    fixings = (rates[column].dropna() for column in columns)
    return [Series(one.index.to_numpy().astype("datetime64[D]"), one.to_numpy()) for one in fixings]
