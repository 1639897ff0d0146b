"""What is known at a release, as the named terms that the calibrated layer weighs."""

from datetime import date, timedelta
from itertools import pairwise
from math import exp, log2, tanh

import numpy as np
from numpy.typing import NDArray

from ratecast_data.decision import Decision
from ratecast_data.names import Bank
from ratecast_data.rates import EONIA_ENDS

# Which way the rate leans. The bank's view is `policy`, the level in the text. The market's is
# `overnight`, the last monthly rate plus the announced move.
LEAN = (
    "upward",  # a constant
    "move",  # -1 for a cut, 1 for a hike
    "size",  # more for half a point, less for a tenth
    "trend_1",  # the change over this many months
    "trend_3",
    "trend_6",
    "trend_12",
    "floor",  # a rate near zero has little room to fall
    "catch_up",  # policy less overnight
    "month_end",  # 1 if the week ends on a month's last fixing, -1 if it starts on one
    "yield_over_policy",
    "yield_over_overnight",
)
# How likely it is to stray from the expected outcome, either way.
UNREST = (
    "restless",  # a constant
    "moved",
    "large",
    "priced_in",  # overnight is already beyond policy, in the direction of the move
    "near_zero",
    "jitter",  # the changes in the year's four calmest months: noise, as opposed to policy
    "turn_of_month",
    "projections_next",  # the next meeting falls in a quarter's last month, with new projections
)
TERMS = LEAN + UNREST
OF_THE_MOVE = ("move", "size", "moved", "large", "priced_in")  # zero for a hold

_USUAL_MOVE_BP = 25
_CALENDAR_REPEATS_DAYS = 146_097  # 400 years
_ECB_SIX_WEEKLY = date(2015, 1, 1)  # it decided monthly before
_UNREAD = Decision("unknown")


class Evidence:
    def __init__(
        self,
        bank: Bank,
        history: NDArray[np.float64],
        decision: Decision | None,
        released: date | None,
        two_year_yield: float | None,
        window_days: int,
    ) -> None:
        self._decision, self._yield = decision or _UNREAD, two_year_yield
        year = history[-13:].tolist()
        self._last = last = year[-1]
        self._trends = (
            tanh(4 * (last - year[-2])),
            tanh(2 * (last - year[-4])),
            tanh(2 * (last - year[-7])),
            tanh(last - year[-13]),
        )
        changes = [abs(after - before) for before, after in pairwise(year)]
        calm_bp = 100 * sum(sorted(changes)[:4]) / 4
        self._jitter = log2(min(calm_bp, 10) + 0.25) / 2
        self._starts_on_turn = self._ends_on_turn = False
        # EONIA jumped at months' ends, but its successor, a trimmed mean, does not.
        if released is not None and (bank == "fomc" or released < EONIA_ENDS):
            self._starts_on_turn = _ends_month(released, -1)
            self._ends_on_turn = _ends_month(released, window_days)
        self._projections = _projections_next(bank, released) if decision and released else 0

    def terms(self, move: int) -> list[float]:
        """In the order of TERMS. Each is of the order of one, and zero if its input is missing."""
        decision, market = self._decision, self._yield
        step_bp = abs(decision.change_bp or _USUAL_MOVE_BP)
        size = move * min(max(log2(step_bp / _USUAL_MOVE_BP), -1), 1)
        overnight = policy = self._last + move * step_bp / 100
        if decision.lower_bp is not None and decision.upper_bp is not None:
            policy = (decision.lower_bp + decision.upper_bp) / 200
        near_zero = exp(-2 * max(policy, 0))
        catch_up = tanh(4 * (policy - overnight))
        return [
            1,
            move,
            size,
            *self._trends,
            near_zero,
            catch_up,
            self._ends_on_turn - self._starts_on_turn,
            0 if market is None else 2 * tanh(market - policy),
            0 if market is None else 2 * tanh(market - overnight),
            1,
            abs(move),
            move * size,
            max(-move * catch_up, 0),
            near_zero,
            self._jitter,
            self._starts_on_turn or self._ends_on_turn,
            self._projections,
        ]


def _projections_next(bank: Bank, meeting: date) -> float:
    """One if so, less the share of meetings for which it is so: an undated text is the average."""
    if bank == "ecb" and meeting < _ECB_SIX_WEEKLY:
        return (meeting.month % 3 == 2) - 1 / 3
    return (meeting.month % 3 != 0) - 1 / 2


def _ends_month(released: date, days_later: int) -> bool:
    """Whether the last fixing up to that day is the last of its month."""
    # The same day in years that cannot overflow.
    in_cycle = (released.toordinal() + days_later) % _CALENDAR_REPEATS_DAYS
    day = date.fromordinal(_CALENDAR_REPEATS_DAYS + in_cycle)
    fixing = day - timedelta(max(day.weekday() - 4, 0))
    following = fixing + timedelta(3 if fixing.weekday() == 4 else 1)
    return following.month != fixing.month
