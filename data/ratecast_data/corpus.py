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
    _check_format(folder)
    paths = sorted((folder / "documents").glob("*.parquet"))
    if not paths:
        raise CorpusError(f"{folder} is not a corpus folder: it has no documents/*.parquet")
    funds, target, us_yield = _read_rates(
        folder / "rates/us_daily.csv", "effective", "target_upper"
    )
    eonia, mro, deposit, euro_yield = _read_rates(
        folder / "rates/euro_daily.csv", "effective", "mro", "deposit_facility"
    )
    euro = Series(
        eonia.days, eonia.values - _EONIA_SPREAD * (eonia.days < np.datetime64(EONIA_ENDS))
    )

    documents: dict[str, Document] = {}
    for path in paths:
        for document in _read_documents(path):
            if documents.setdefault(document.id, document) is not document:
                raise CorpusError(f"{path} repeats the id {document.id}")
    return Corpus(
        sorted(documents.values(), key=lambda document: (document.released, document.id)),
        {
            "fomc": DailyRates(funds, target, two_year_yield=us_yield),
            "ecb": DailyRates(euro, mro, deposit, euro_yield),
        },
        folder,
    )


def _check_format(folder: Path) -> None:
    marker = folder / "FORMAT"
    if marker.exists() and marker.read_bytes().strip() != b"%d" % FORMAT_VERSION:
        raise CorpusError(f"{marker} names a corpus format other than {FORMAT_VERSION}")


def _read_table(path: Path, *columns: str) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    except FileNotFoundError:
        raise CorpusError(f"{path} is missing") from None
    except (OSError, ValueError) as error:
        raise CorpusError(f"{path} cannot be read: {error}") from error
    if missing := [column for column in columns if column not in table]:
        raise CorpusError(f"{path} has no column {', '.join(missing)}")
    return table


def _read_documents(path: Path) -> list[Document]:
    required = ("id", "bank", "kind", "released", "text")
    table = _read_table(path, *required)
    table["released"] = pd.to_datetime(table["released"], format="ISO8601", errors="coerce")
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
            released=row["released"].date(),
            released_is_estimate=row.get("released_is_estimate") is True,
            occasion=row["occasion"] if pd.notna(row.get("occasion")) else None,
            text=clean(row["text"]),
        )
        for row in table.to_dict("records")
    ]


def _read_rates(path: Path, *columns: str) -> list[Series]:
    """These columns, and then the two-year yield, which is empty if the file has none."""
    table = _read_table(path, "date", *columns)
    columns += ("yield_2y",)
    try:
        days = pd.to_datetime(table["date"], format="ISO8601")
        rates = table.reindex(columns=list(columns)).astype(float).set_index(days).sort_index()
    except ValueError as error:
        raise CorpusError(f"{path} has a bad date or rate: {error}") from error
    fixings = (rates[column].dropna() for column in columns)
    return [Series(one.index.to_numpy().astype("datetime64[D]"), one.to_numpy()) for one in fixings]
