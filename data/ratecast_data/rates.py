"""Daily rates, and the 48-month history that was known on a given day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ratecast_data.errors import InputError
from ratecast_data.names import HISTORY_MONTHS

# The ECB's policy rate is its deposit rate from this day, and its main refinancing rate before.
DEPOSIT_RATE_FROM = date(2014, 6, 1)
EONIA_ENDS = date(2019, 10, 1)  # the euro short-term rate replaces it

_EPOCH = date(1970, 1, 1).toordinal()
_DAILY_FIXINGS = 15  # in a month, at least
_LONGEST_CLOSURE = np.timedelta64(4, "D")  # Good Friday to Easter Monday
_FAR_FROM_ZERO = 0.5  # percent

TREND_MONTHS = (1, 3, 6, 12)
_TREND_STARTS = -1 - np.array(TREND_MONTHS)


@dataclass(frozen=True, eq=False)
class Series:
    """Rates in percent, by ascending day."""

    days: NDArray[np.datetime64]
    values: NDArray[np.float64]

    @classmethod
    def of(cls, days: Sequence[date], rates: ArrayLike) -> Self:
        """From points in any order. A day may come twice, but only with one rate."""
        ordinals = np.fromiter(map(date.toordinal, days), np.int64, len(days))
        values = np.asarray(rates, np.float64)
        unique, first, each = np.unique(ordinals - _EPOCH, return_index=True, return_inverse=True)
        if (clashes := values != values[first][each]).any():
            day = date.fromordinal(ordinals[clashes.argmax()])
            raise InputError("rate_history", f"has two different rates for {day}")
        return cls(unique.astype("datetime64[D]"), values[first])

    def before(self, cutoff: date) -> Self:
        stop = self.days.searchsorted(np.datetime64(cutoff))
        return type(self)(self.days[:stop], self.values[:stop])

    def on(self, day: date) -> float | None:
        """The last fixing on or before `day`; None if the series does not span that day."""
        when = np.datetime64(day)
        if not len(self.days) or not self.days[0] <= when <= self.days[-1]:
            return None
        return float(self.values[self.days.searchsorted(when, side="right") - 1])

    def close_before(self, day: date) -> float | None:
        """The last fixing of the seven days before `day`, if there is one."""
        start, stop = self.days.searchsorted(np.datetime64(day) - np.array([7, 0]))
        return float(self.values[stop - 1]) if start < stop else None


@dataclass(frozen=True)
class DailyRates:
    effective: Series
    """The overnight rate. For the ECB: the euro short-term rate, or else EONIA less 8.5 bp."""
    policy: Series
    """The top of the FOMC's target, or the ECB's main refinancing rate."""
    deposit: Series | None = None
    """The ECB's deposit rate."""
    two_year_yield: Series | None = None

    def before(self, cutoff: date) -> Self:
        return type(self)(*(series and series.before(cutoff) for series in vars(self).values()))


def monthly_history(rates: Series, released: date) -> NDArray[np.float64]:
    """The means of the 48 complete months before `released`, oldest first."""
    months = np.datetime64(released, "M") + np.arange(-HISTORY_MONTHS, 1)
    edges = rates.days.searchsorted(months.astype("datetime64[D]"))
    counts = np.diff(edges)
    if not counts.all():
        missing = months[:-1][counts == 0]
        others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(
            "rate_history",
            f"has no rate for {missing[0]}{others} of the {HISTORY_MONTHS} months before the "
            f"release, {months[0]} to {months[-2]}",
        )
    last_day = months[-1].astype("datetime64[D]") - np.timedelta64(1, "D")
    if counts[-2] >= _DAILY_FIXINGS and rates.days[-1] < last_day - _LONGEST_CLOSURE:
        raise InputError(
            "rate_history",
            f"stops on {rates.days[-1]}, but needs all of {months[-2]}, the last month before the "
            "release",
        )
    _refuse_false_zeros(rates.days[edges[0] : edges[-1]], rates.values[edges[0] : edges[-1]])
    means: NDArray[np.float64] = np.add.reduceat(rates.values[: edges[-1]], edges[:-1]) / counts
    return means


def _refuse_false_zeros(days: NDArray[np.datetime64], values: NDArray[np.float64]) -> None:
    """A spreadsheet's lookup gives 0 for a day with no fixing, which would drag its month down."""
    if values.all():
        return
    fixed = np.flatnonzero(values)
    high = values[fixed] > _FAR_FROM_ZERO
    if (dips := (np.diff(fixed) > 1) & high[:-1] & high[1:]).any():
        raise InputError(
            "rate_history",
            f"is 0 on {days[fixed[dips.argmax()] + 1]}, far below the rates around it; leave out "
            "a day that has no rate",
        )


def trends(history: NDArray[np.float64]) -> NDArray[np.float64]:
    """tanh(2 * change) over the last 1, 3, 6 and 12 months."""
    squashed: NDArray[np.float64] = np.tanh(2 * (history[-1] - history[_TREND_STARTS]))
    return squashed
