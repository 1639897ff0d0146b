"""From a request to model inputs: the one path for training, evaluation and serving."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecast_data.decision import Decision, read_decision
from ratecast_data.errors import InputError
from ratecast_data.identify import dateline, identify_bank, identify_kind
from ratecast_data.letterhead import without_letterhead
from ratecast_data.names import (
    ANNOUNCING_KINDS,
    BANKS,
    HIGHEST_RATE,
    HISTORY_MONTHS,
    KINDS,
    LOWEST_RATE,
    MAX_TOKENS,
    Bank,
    Kind,
)
from ratecast_data.rates import Series, monthly_history
from ratecast_data.text import clean
from ratecast_data.topic import is_on_topic

# In percent.
_WIDEST_GAP = 2.0  # between the level in the text and the last monthly rate
_WIDEST_YIELD_GAP = 3.5  # between the two-year yield and the last monthly rate
_FRACTIONS_BELOW = 0.07  # neither bank's rate has stayed this near zero for four years

_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Notice:
    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Reading:
    text: str
    bank: Bank
    kind: Kind
    released: date | None
    history: NDArray[np.float64]
    """The 48 monthly means before the release, oldest first, in percent."""
    history_through: str | None
    """The last of those months, as in 2024-08."""
    decision: Decision | None
    """None for minutes and speeches."""
    warnings: tuple[Notice, ...]
    two_year_yield: float | None = None
    on_topic: bool = True
    """False if the text is not central-bank English."""


_OFF_TOPIC = Notice(
    "off_topic",
    "The text does not read as a central bank's, in English, so the probabilities are the base "
    "rates and the stance is neutral.",
)
_UNKNOWN_DECISION = Notice(
    "decision_unknown",
    "No rate decision could be read from the text, so the answer rests on the network and the "
    "rate history.",
)
_OTHER_DATELINE = Notice("dateline_differs", "The text's own dateline differs from released.")
_FRACTIONS = Notice(
    "history_near_zero", "Every rate is almost zero. Rates are in percent: 5.33, not 0.0533."
)


def read_inputs(
    statement: str,
    rate_history: Sequence[float] | Sequence[tuple[date, float]] | NDArray[Any] | Series,
    *,
    bank: Bank | None = None,
    kind: Kind | None = None,
    released: date | None = None,
    previous_rate: float | None = None,
    two_year_yield: float | None = None,
) -> Reading:
    """Raises InputError, which names the field and never quotes the text."""
    text = clean_statement(statement)
    for field, value, allowed in (("bank", bank, BANKS), ("kind", kind, KINDS)):
        if value is not None and not (isinstance(value, str) and value in allowed):
            raise InputError(field, f"must be one of {', '.join(allowed)}")
    if released is not None:
        released = _day("released", released)
    if previous_rate is not None:
        previous_rate = float(_percentages("previous_rate", [previous_rate])[0])

    bank = bank or identify_bank(text)
    commentary = kind is not None and kind not in ANNOUNCING_KINDS
    kind = kind or identify_kind(text, bank)
    own_date = dateline(text, kind)
    released = released or own_date
    text = without_letterhead(text)
    history = _history(rate_history, released)
    if two_year_yield is not None:
        two_year_yield = _yield(two_year_yield, float(history[-1]))
    decision = None
    if kind in ANNOUNCING_KINDS:
        decision = read_decision(text, bank, released, previous_rate)
        _check_level(decision, float(history[-1]))
    decided = decision is not None and decision.action != "unknown"
    on_topic = decided or is_on_topic(text, commentary=commentary)
    if decision and not on_topic:
        decision = Decision("unknown")

    notices = (
        (_OFF_TOPIC, not on_topic),
        (_UNKNOWN_DECISION, on_topic and decision is not None and not decided),
        (_OTHER_DATELINE, own_date not in (None, released)),
        (_FRACTIONS, abs(history[-1]) < _FRACTIONS_BELOW and abs(history).max() < _FRACTIONS_BELOW),
    )
    warnings = tuple(notice for notice, applies in notices if applies)
    through = None if released is None else _month_before(released)
    return Reading(
        text, bank, kind, released, history, through, decision, warnings, two_year_yield, on_topic
    )


def clean_statement(statement: object) -> str:
    if not isinstance(statement, str):
        raise InputError("statement", f"must be text, not {type(statement).__name__}")
    if statement.startswith("%PDF-"):
        raise InputError("statement", "is a PDF file; send its text, or the bank's HTML page")
    text = clean(statement)
    if not _LETTER.search(text):
        raise InputError("statement", "has no words" if statement else "is empty")
    if len(text) > MAX_TOKENS and text.count(" ") + text.count("\n") > MAX_TOKENS:
        raise InputError("statement", f"is over the limit of {MAX_TOKENS:,} tokens")
    return text


def _day(field: str, value: object) -> date:
    # A missing pandas date is a datetime too, but equals nothing.
    if not isinstance(value, date) or value != value:
        raise InputError(field, f"needs a date, not {type(value).__name__}")
    return value.date() if isinstance(value, datetime) else value


def _month_before(day: date) -> str:
    year, month = divmod(12 * day.year + day.month - 2, 12)
    return f"{year:04}-{month + 1:02}"


def _percentages(field: str, values: Sequence[object]) -> NDArray[np.float64]:
    for kind in set(map(type, values)) - {float}:
        if kind is bool or not issubclass(kind, Real):
            name = "null" if kind is type(None) else kind.__name__
            raise InputError(field, f"rates must be numbers, not {name}")
    try:
        rates = np.array(values, dtype=np.float64)
    except OverflowError:
        raise InputError(field, "rates must be finite") from None
    if not LOWEST_RATE <= rates.min() <= rates.max() <= HIGHEST_RATE:
        if not np.isfinite(rates).all():
            raise InputError(field, "rates must be finite, not NaN or infinity")
        raise InputError(
            field,
            f"{rates[abs(rates).argmax()]:g} cannot be a rate in percent; if it is in basis "
            "points, divide by 100",
        )
    return rates


def as_series(history: object) -> Series | None:
    """Dated points, checked and in order. None if the history is not a list of them."""
    if isinstance(history, Series):
        return history
    points = history.tolist() if isinstance(history, np.ndarray) else history
    if not (isinstance(points, Sequence) and points and isinstance(points[0], tuple | list)):
        return None
    paired = all(issubclass(kind, tuple | list) for kind in set(map(type, points)))
    if not paired or set(map(len, points)) != {2}:
        raise InputError("rate_history", "every dated point must be a (date, rate) pair")
    dates = [day for day, _ in points]
    if set(map(type, dates)) != {date}:
        dates = [_day("rate_history", day) for day in dates]
    return Series.of(dates, _percentages("rate_history", [rate for _, rate in points]))


def _history(given: object, released: date | None) -> NDArray[np.float64]:
    if series := as_series(given):
        if released is None:
            raise InputError(
                "released", "dated rates need the release date, and the text gives none of its own"
            )
        return monthly_history(series, released)
    values = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(values, Sequence) or isinstance(values, str | bytes | bytearray):
        raise InputError("rate_history", "must be a list of rates, or of (date, rate) pairs")
    if len(values) != HISTORY_MONTHS:
        raise InputError(
            "rate_history",
            f"needs exactly {HISTORY_MONTHS} monthly rates, oldest first, but has {len(values)}; "
            "dated points may be of any number",
        )
    return _percentages("rate_history", values)


def _yield(given: object, last_rate: float) -> float:
    percent = float(_percentages("two_year_yield", [given])[0])
    if abs(percent - last_rate) > _WIDEST_YIELD_GAP:
        raise InputError(
            "two_year_yield",
            f"{percent:g} is over {_WIDEST_YIELD_GAP:g} points from the last rate in the history, "
            f"{last_rate:g}; it must be in percent, at the close before the release",
        )
    return percent


def _check_level(decision: Decision, last_rate: float) -> None:
    if decision.lower_bp is None or decision.upper_bp is None:
        return
    lower, upper = decision.lower_bp / 100, decision.upper_bp / 100
    if round(max(lower - last_rate, last_rate - upper), 6) > _WIDEST_GAP:
        raise InputError(
            "rate_history",
            f"ends at {last_rate:g}, over {_WIDEST_GAP:g} points from the {upper:g} percent in the "
            "text; it must be this bank's rates, in percent, oldest first, up to the release",
        )
