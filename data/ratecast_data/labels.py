"""Training examples: each document with the history known on its day, and what followed."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from ratecast_data.corpus import Corpus, Document
from ratecast_data.errors import InputError
from ratecast_data.names import ANNOUNCING_KINDS, Bank, Direction, LabelSettings
from ratecast_data.rates import DEPOSIT_RATE_FROM, DailyRates, Series, monthly_history

_DAY = timedelta(days=1)
# The longest that a new policy rate takes to show. The FOMC's is the next business day.
LAG: dict[Bank, timedelta] = {"fomc": 4 * _DAY, "ecb": 7 * _DAY}
# Before this the FOMC issued a statement only when it moved, so the next meeting is not known.
EVERY_MEETING_FROM: dict[Bank, date] = {"fomc": date(1999, 5, 1), "ecb": date.min}
# Scheduled meetings are further apart than this.
_SHORTEST_SCHEDULE = 10 * _DAY
# Later euro yields come under no licence that allows training on them.
_LAST_FREE_YIELD: dict[Bank, date] = {"fomc": date.max, "ecb": date(2022, 2, 16)}


@dataclass(frozen=True, eq=False)
class Example:
    """A label is None where the corpus does not resolve it."""

    document: Document
    history: NDArray[np.float64]
    """The 48 monthly means before the release, in percent."""
    decision_bp: int | None
    """None for a document that announces no rate decision."""
    week_bp: float | None
    next_meeting_bp: int | None
    week: Direction | None
    next_meeting: Direction | None
    two_year_yield: float | None = None
    """At the last close before the release, in percent. For scoring; fit on `fittable_yield`."""

    @property
    def is_decision(self) -> bool:
        """A statement that decides the rate, and not the press conference that repeats it."""
        return self.document.kind == "statement" and self.decision_bp is not None

    @property
    def move(self) -> int:
        """-1 for a cut, 1 for a hike, and 0 for a hold or no decision."""
        return int(np.sign(self.decision_bp or 0))

    @property
    def fittable_yield(self) -> float | None:
        free = self.document.released - _DAY <= _LAST_FREE_YIELD[self.document.bank]
        return self.two_year_yield if free else None


def build_examples(corpus: Corpus, settings: LabelSettings) -> list[Example]:
    """An example for each document that has a true release date and 48 months of history."""
    dated = [document for document in corpus.documents if not document.released_is_estimate]
    calendars = {bank: _Calendar(bank, dated, rates) for bank, rates in corpus.rates.items()}
    examples = []
    for document in dated:
        day, calendar = document.released, calendars[document.bank]
        effective = corpus.rates[document.bank].effective
        yields = corpus.rates[document.bank].two_year_yield
        try:
            history = monthly_history(effective, day)
        except InputError:
            continue
        announces = document.kind in ANNOUNCING_KINDS and document.occasion != "other"
        week_bp = _change_bp(effective, day - _DAY, day + settings.window_days * _DAY)
        next_meeting_bp = calendar.next_meeting_bp(day)
        examples.append(
            Example(
                document,
                history,
                decision_bp=calendar.decision_bp(day) if announces else None,
                week_bp=week_bp,
                next_meeting_bp=next_meeting_bp,
                week=direction(week_bp, settings.threshold_bp),
                next_meeting=direction(next_meeting_bp, 0),
                two_year_yield=yields.close_before(day) if yields else None,
            )
        )
    return examples


def direction(change_bp: float | None, threshold_bp: float) -> Direction | None:
    if change_bp is None:
        return None
    return "up" if change_bp > threshold_bp else "down" if change_bp < -threshold_bp else "stable"


def _change_bp(rates: Series, start: date, end: date) -> float | None:
    before, after = rates.on(start), rates.on(end)
    if before is None or after is None:
        return None
    return round(100 * (after - before), 6)  # in floating point, 1.55 - 1.50 is over 0.05


class _Calendar:
    """One bank's rate decisions: their days from its statements, their sizes from its rates."""

    def __init__(self, bank: Bank, documents: list[Document], rates: DailyRates) -> None:
        self._bank, self._rates = bank, rates
        occasions = {
            document.released: document.occasion
            for document in documents
            if (document.bank, document.kind) == (bank, "statement")
            and document.occasion != "other"
        }
        self._days = sorted(occasions)
        self._scheduled: list[date] = []
        self._unexplained: set[date] = set()  # between meetings, with no occasion on record
        for day in self._days:
            soon = self._scheduled and day - self._scheduled[-1] < _SHORTEST_SCHEDULE
            if occasions[day] is None and soon:
                self._unexplained.add(day)
            elif occasions[day] != "unscheduled":
                self._scheduled.append(day)

    def decision_bp(self, day: date) -> int | None:
        if day not in self._days:
            return None
        change = self._policy_change_bp(day - _DAY, day)
        return None if change == 0 and day in self._unexplained else change

    def next_meeting_bp(self, day: date) -> int | None:
        """From after the last decision up to `day`, to after the next scheduled one."""
        decided, met = bisect_right(self._days, day), bisect_right(self._scheduled, day)
        if not decided or met == len(self._scheduled):
            return None
        last = self._days[decided - 1]
        if last < EVERY_MEETING_FROM[self._bank]:
            return None
        return self._policy_change_bp(self._in_effect(last), self._scheduled[met])

    def _in_effect(self, decision: date) -> date:
        """A day on which the rate is the one set by `decision`, and not by the next."""
        following = bisect_right(self._days, decision)
        limits = [day - _DAY for day in self._days[following : following + 1]]
        return min([decision + LAG[self._bank], *limits])

    def _policy_change_bp(self, start: date, decision: date) -> int | None:
        deposit = self._rates.deposit if decision >= DEPOSIT_RATE_FROM else None
        end = self._in_effect(decision)
        change = _change_bp(deposit or self._rates.policy, start, end)
        return None if change is None else round(change)
