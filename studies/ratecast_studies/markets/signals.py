"""The point-in-time table of document signals that every study reads.

Each fold has its own rows: every document up to the fold's end, as read by the fold's model. Rows
from before the cut-off are for fitting, and only the later ones are ever scored.
"""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from tqdm import tqdm

from ratecast import __version__
from ratecast_data.errors import InputError, StudyError
from ratecast_data.labels import Example
from ratecast_studies.folds import FOLDS, cutoff, tested_span
from ratecast_studies.forecasts import released_in
from ratecast_studies.markets.minutes import substance
from ratecast_studies.markets.prices import START

HINDSIGHT = "which may have been trained on these years"  # said of any model from elsewhere
_RECENT, _FEWEST_RECENT = 24, 8  # documents: three years, and one

_log = logging.getLogger(__name__)


class Signal(NamedTuple):
    scores: dict[str, float]
    embedding: list[float]  # studies compare those of minutes only


class Source(Protocol):
    description: str

    def key(self, fold: int) -> str:
        """Changes with anything, besides the document, that can change a signal."""

    def read(self, fold: int, example: Example) -> Signal:
        """By a model fitted before the fold's cut-off. InputError leaves the document out."""


@dataclass(frozen=True, eq=False)
class Signals:
    rows: pd.DataFrame
    scores: list[str]
    """The source's columns. Each has a `NAME_change`, from the bank's last document of the kind."""

    def of(self, bank: str, *kinds: str) -> Iterator[tuple[int, pd.DataFrame]]:
        """Each fold's rows, in order of release."""
        wanted = self.rows[(self.rows.bank == bank) & self.rows.kind.isin(kinds)]
        yield from wanted.groupby("fold")

    def standardised(self, rows: pd.DataFrame) -> pd.DataFrame:
        """One fold's scores, against those of their kind before the cut-off."""
        past = rows[~rows.tested].groupby("kind")[self.scores]
        mean, spread = (table.reindex(rows.kind).to_numpy() for table in (past.mean(), past.std()))
        return ((rows[self.scores] - mean) / np.where(spread > 0, spread, np.nan)).fillna(0)


def signal_table(source: Source, examples: Iterable[Example], cache: Path) -> Signals:
    examples = [_as_read(example) for example in released_in(examples, START.date())]
    folds = [year for year in FOLDS if released_in(examples, *tested_span(year))]
    if not folds:
        raise StudyError(f"the corpus has none of this study's documents from {FOLDS[0]} on")
    asked = [
        (year, example)
        for year in folds
        for example in released_in(examples, START.date(), tested_span(year)[1])
    ]
    read = list(_read(source, asked, cache))
    if not read:
        raise StudyError("the source refuses every document")
    rows = pd.DataFrame(
        {
            "fold": year,
            "id": example.document.id,
            "bank": example.document.bank,
            "kind": example.document.kind,
            "released": pd.Timestamp(example.document.released),
            "tested": example.document.released >= cutoff(year),
            "on_schedule": _on_schedule(example),
            "decision_bp": example.decision_bp if example.decision_bp is not None else np.nan,
            "rate": example.history[-1],
            **signal.scores,
            "embedding": np.array(signal.embedding),
        }
        for year, example, signal in read
    )
    scores = list(read[0][2].scores)
    series = rows.groupby(["fold", "bank", "kind"])  # so nothing is compared across models
    comparisons = pd.concat(_compared(one, scores) for _, one in series)
    return Signals(rows.join(comparisons), scores)


def _as_read(example: Example) -> Example:
    document = example.document
    if document.kind != "minutes":
        return example
    return replace(example, document=replace(document, text=substance(document.text)))


def _on_schedule(example: Example) -> bool:
    """Whether it came out in the bank's working day. Emergency statements come at any hour."""
    document = example.document
    announced = example.decision_bp is not None and document.occasion != "unscheduled"
    return document.kind == "minutes" or announced


def _read(
    source: Source, asked: list[tuple[int, Example]], cache: Path
) -> Iterator[tuple[int, Example, Signal]]:
    """Each signal is stored as it is read, under a hash of all that it depends on."""
    cache.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache, isolation_level=None, timeout=60)) as store:
        store.execute("PRAGMA journal_mode = WAL")
        store.execute("PRAGMA synchronous = NORMAL")
        store.execute("CREATE TABLE IF NOT EXISTS signals (key BLOB PRIMARY KEY, signal TEXT)")
        for year, example in tqdm(asked, "Reading documents", disable=None, leave=False):
            document = example.document
            facts = document.bank, document.kind, document.released, example.history.tolist()
            inputs = __version__, source.key(year), document.text, facts
            key = hashlib.sha256(repr(inputs).encode()).digest()
            if found := store.execute("SELECT signal FROM signals WHERE key = ?", [key]).fetchone():
                yield year, example, Signal(*json.loads(found[0]))
                continue
            try:
                signal = source.read(year, example)
            except InputError as refusal:
                _log.warning("%s is left out of fold %d: %s", document.id, year, refusal)
                continue
            store.execute("REPLACE INTO signals VALUES (?, ?)", [key, json.dumps(signal)])
            yield year, example, signal


def _compared(rows: pd.DataFrame, scores: list[str]) -> pd.DataFrame:
    """Each document against the one before it.

    Cosines have another scale in each model, so `similarity_rank` places one among the recent ones.
    """
    changes = rows[scores].diff().add_suffix("_change")
    if rows.kind.iloc[0] != "minutes":
        return changes
    vectors = pd.DataFrame(rows.embedding.tolist(), rows.index)
    units = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    similarity = (units * units.shift()).sum(axis=1, skipna=False)
    rank = similarity.rolling(_RECENT, _FEWEST_RECENT).rank(pct=True)
    return changes.assign(similarity=similarity, similarity_rank=rank)
