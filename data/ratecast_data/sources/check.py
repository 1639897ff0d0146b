"""What a corpus folder holds, and what it lacks. A fault would make a label wrong or absent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise, product
from typing import Literal

import numpy as np
import pandas as pd

from ratecast_data.corpus import Corpus, Document
from ratecast_data.decision import read_decision
from ratecast_data.labels import EVERY_MEETING_FROM, LAG, build_examples
from ratecast_data.names import ANNOUNCING_KINDS, BANKS, KINDS, Bank, LabelSettings
from ratecast_data.rates import DEPOSIT_RATE_FROM, DailyRates, Series
from ratecast_data.sources.store import LONGEST_PAUSE, Holdings, read_calendar

Finding = tuple[Literal["fault", "note"], str, Sequence[object]]
"""How grave, what, and the days or documents that it is true of; perhaps none."""

_NAMED = 6  # of each finding's cases
_LONGEST_RECESS = timedelta(days=70)  # neither bank has gone this long between meetings
_WIDEST_SPREAD = 3.5  # points, between two of a bank's series over a year
_PAUSE = LONGEST_PAUSE.to_pytimedelta()


@dataclass(frozen=True)
class Report:
    summary: list[str]
    notes: list[str]
    faults: list[str]

    def __str__(self) -> str:
        notes, faults = (f"note: {n}" for n in self.notes), (f"FAULT: {f}" for f in self.faults)
        verdict = f"Faults: {len(self.faults)}" if self.faults else "No faults"
        return "\n".join([*self.summary, "", *notes, *faults, verdict])


def check(corpus: Corpus) -> Report:
    findings = [*_calendar_gaps(corpus), *_repeats(corpus.documents), *_unlabelled(corpus)]
    for bank, rates in corpus.rates.items():
        documents = [d for d in corpus.documents if d.bank == bank]
        decided = [d.released for d in documents if d.kind == "statement" and d.occasion != "other"]
        if not decided:
            findings.append(("fault", "no statements", [bank]))
            continue
        findings += _meeting_gaps(bank, documents, decided)
        findings += _rate_gaps(bank, rates, decided)
        findings += _wrong_units(bank, rates)
        findings += _unannounced_moves(bank, rates, decided)

    def lines(level: str) -> list[str]:
        return [
            f"{what}: {_some(cases)}" for how, what, cases in findings if cases and how == level
        ]

    return Report(list(_summary(corpus)), lines("note"), lines("fault"))


def _some(cases: Sequence[object]) -> str:
    rest = f" and {len(cases) - _NAMED} more" if len(cases) > _NAMED else ""
    return ", ".join(map(str, cases[:_NAMED])) + rest


def _named_series(rates: DailyRates) -> dict[str, Series]:
    return {name.replace("_", " "): series for name, series in vars(rates).items() if series}


def _summary(corpus: Corpus) -> Iterator[str]:
    def line(bank: Bank, name: str, days: Sequence[date]) -> str:
        return f"{bank:5}{name:17}{len(days):7,}" + (f"  {days[0]} to {days[-1]}" if days else "")

    for bank, kind in product(BANKS, KINDS):
        days = [d.released for d in corpus.documents if (d.bank, d.kind) == (bank, kind)]
        yield line(bank, kind.replace("_", " "), days)
    for bank, rates in corpus.rates.items():
        for name, series in _named_series(rates).items():
            yield line(bank, name if "yield" in name else f"{name} rate", series.days.tolist())


def _calendar_gaps(corpus: Corpus) -> Iterator[Finding]:
    holdings = Holdings(corpus.documents)
    causes: dict[str, list[str]] = {}
    for entry in read_calendar(corpus.folder):
        if entry not in holdings:
            cause = "no release date" if not entry.released else "no link" if not entry.path else ""
            causes.setdefault(cause, []).append(entry.id)
    for cause, ids in causes.items():
        yield "fault", f"in the calendar{cause and f' with {cause}'}, and not stored", ids


def _repeats(documents: list[Document]) -> Iterator[Finding]:
    copies = Counter(
        (f"{d.bank} {d.kind} of {d.released}", d.kind in ANNOUNCING_KINDS or d.text)
        for d in documents
    )
    yield "fault", "stored twice", [name for (name, _), count in copies.items() if count > 1]
    yield "fault", "no text", [document.id for document in documents if not document.text]


def _unlabelled(corpus: Corpus) -> Iterator[Finding]:
    examples = {e.document.id: e for e in build_examples(corpus, LabelSettings())}
    statements = [d for d in corpus.documents if d.kind == "statement" and d.occasion != "other"]
    yield (
        "note",
        "no example, for want of 48 months of rates",
        [d.id for d in statements if d.id not in examples],
    )
    yield (
        "note",
        "no decision label, for want of a policy rate or an occasion",
        [d.id for d in statements if d.id in examples and not examples[d.id].is_decision],
    )


def _meeting_gaps(bank: Bank, documents: list[Document], decided: list[date]) -> Iterator[Finding]:
    """Each kind of document vouches for the meetings of the others, with or without a calendar."""
    statements = [d for d in documents if d.kind == "statement"]
    covered = {day for d in statements for day in (d.released, d.meeting_date)}
    certain: set[date] = set()
    possible: set[date] = set()
    for document in documents:
        day = document.released if document.kind == "press_conference" else document.meeting_date
        if day and day >= EVERY_MEETING_FROM[bank] and day not in covered:
            decides = document.occasion == "scheduled" or (
                document.kind == "press_conference"
                and read_decision(document.text, bank).action != "unknown"
            )
            (certain if decides and day > decided[0] else possible).add(day)
    yield "fault", f"{bank} rate decisions with no statement", sorted(certain)
    yield "note", f"{bank} meetings with no statement", sorted(possible - certain)

    every = [day for day in decided if day >= EVERY_MEETING_FROM[bank]]
    silences = [f"{a} to {b}" for a, b in pairwise(every) if b - a > _LONGEST_RECESS]
    yield "fault", f"too long between {bank} statements", silences

    if minuted := {d.meeting_date for d in documents if d.kind == "minutes" and d.meeting_date}:
        first, last = min(minuted), max(minuted)
        regular = [d.released for d in statements if d.occasion in ("scheduled", None)]
        lacking = [day for day in regular if first < day < last and day not in minuted]
        yield "note", f"{bank} meetings with no minutes", lacking


def _rate_gaps(bank: Bank, rates: DailyRates, decided: list[date]) -> Iterator[Finding]:
    """From the first decision on. Before it, monthly means may be all there is."""
    for name, series in _named_series(rates).items():
        days: list[date] = series.days.tolist()
        gaps = [
            f"{days[i]} to {days[i + 1]}"
            for i in np.flatnonzero(np.diff(series.days) > _PAUSE)
            if days[i + 1] > decided[0]
        ]
        if not days or days[-1] < decided[-1] - _PAUSE:
            gaps.append(f"after {days[-1]}" if days else "at all")
        yield "note" if "yield" in name else "fault", f"no {bank} {name} values", gaps


def _wrong_units(bank: Bank, rates: DailyRates) -> Iterator[Finding]:
    """A column in basis points, or in fractions, is far from the others for most of a year."""
    columns = {name: pd.Series(one.values, one.days) for name, one in _named_series(rates).items()}
    table = pd.DataFrame(columns)
    spread = (table.max(axis=1) - table.min(axis=1)).groupby(lambda day: day.year).median()
    years = list(spread.index[spread > _WIDEST_SPREAD])
    yield "fault", f"the {bank} rates are too far apart to be all in percent", years


def _unannounced_moves(bank: Bank, rates: DailyRates, decided: list[date]) -> Iterator[Finding]:
    def moves(series: Series) -> list[date]:
        days: list[date] = series.days[1:][np.diff(series.values) != 0].tolist()
        return [day for day in days if decided[0] < day <= decided[-1]]

    moved = moves(rates.policy)
    if rates.deposit:
        moved = [day for day in moved if day < DEPOSIT_RATE_FROM]
        moved += [day for day in moves(rates.deposit) if day >= DEPOSIT_RATE_FROM]
    silent = [day for day in moved if not any(one <= day <= one + LAG[bank] for one in decided)]
    yield "fault", f"the {bank} policy rate moved with no statement", silent
