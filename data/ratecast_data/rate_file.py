"""A file of rates, as FRED, the New York Fed, the ECB's portal or a spreadsheet saves it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import compress, count
from pathlib import Path
from typing import cast

from ratecast_data.errors import InputError
from ratecast_data.names import HISTORY_MONTHS, Bank
from ratecast_data.rate_table import RateTable, is_summary
from ratecast_data.rates import Series
from ratecast_data.tables.cells import Row, TableError, cell, heading_key, number
from ratecast_data.tables.dates import could_be_dates, date_fault, read_dates
from ratecast_data.tables.read import read_sheets
from ratecast_data.user_files import check_size, read_file

Rates = list[float] | list[tuple[date, float]]

_MOST_BYTES = 64 << 20
_MISSING = re.compile(r"[-.\u2013\u2014]*|#?n[./]?[ad]\.?|nan|nc|null|none|holiday", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d(?:\.0)?$")
_PROSE = re.compile(r"[^\W\d]{2}[: ]")  # a note below the table, rather than a mistyped rate
# The rate among many columns: at the New York Fed, in its JSON, and in the ECB's csvdata.
_RATE_HEADINGS = ("rate", "percentrate", "obsvalue")
# Where those files name each row's series, and the overnight rates among them.
_SERIES_HEADINGS = ("ratetype", "type", "key", "serieskey", "series", "seriesid")
_OVERNIGHT_SERIES = frozenset({"EFFR", "EST.B.EU000A2X2A25.WT"})
# Files that look just like the right one.
_OTHER_SERIES = re.compile(
    r"^D?GS\d+(?:MO)?$|\bYC\.B\."  # yields
    r"|\w_(?:CHG|CH1|PCH|PC1|PCA|CCH|CCA|LOG)$"  # FRED's changes and logarithms of a series
    r"|(?i:\b(?:sofr|sonia|iudsoia|saron|libor|euribor)\b)"  # other money-market rates
)
_BANK_SIGNS: dict[Bank, re.Pattern[str]] = {
    "fomc": re.compile(r"\b(?:dff|effr|fedfunds|dfedtar[ul]?|fed(?:eral)? funds)\b", re.IGNORECASE),
    "ecb": re.compile(
        r"(?:\be|€)str\b|\b(?:ecbestr|eonia|euro short-term|est\.b\.)", re.IGNORECASE
    ),
}


@dataclass(frozen=True, eq=False)
class RateFile:
    rates: Rates
    series: str
    """The name that the file gives them, if any."""

    @property
    def bank(self) -> Bank | None:
        """Whose rate that name is."""
        banks = [bank for bank, sign in _BANK_SIGNS.items() if sign.search(self.series)]
        return banks[0] if len(banks) == 1 else None

    def require_overnight_rate(self) -> None:
        if _OTHER_SERIES.search(self.series):
            raise InputError(
                "rates",
                f"{self.series[:60]} is not the rate that the model reads; use FRED's DFF, in "
                "percent, or the euro short-term rate",
            )

    def dated(self) -> Series:
        points = [point for point in self.rates if isinstance(point, tuple)]
        if not points:
            raise InputError("rates", "a backtest needs dated rates, and the file has no dates")
        return Series.of([day for day, _ in points], [rate for _, rate in points])


def parse_rates(content: bytes, column: str | None = None) -> Rates:
    """What a nowcast takes as its `rate_history`. Raises InputError.

    Plain rates keep the file's order; dated ones lose their missing days. Where the file holds
    several, `column` names a column, a series or a sheet, or gives a column's number.
    """
    file = parse_rate_file(content, column)
    file.require_overnight_rate()
    return file.rates


def read_rate_file(path: Path, column: str | None = None) -> RateFile:
    content = read_file(path, "rates", _MOST_BYTES)
    try:
        return parse_rate_file(content, column)
    except InputError as error:
        raise InputError("rates", f"{path}: {error.cause}") from None


def parse_rate_file(content: bytes, column: str | None = None) -> RateFile:
    """As `parse_rates`, but of any series, and with its name."""
    check_size(content, "rates", _MOST_BYTES)
    try:
        return _read(_table(map(RateTable.find, read_sheets(content)), column), column)
    except TableError as error:
        raise InputError("rates", str(error)) from None


def _read(table: RateTable, wanted: str | None) -> RateFile:
    if _is(wanted, table.name) and not _matches(table, wanted):
        wanted = None
    table, series = _one_series(table, wanted)
    if not table.date_columns and len(table.rows) == 1:
        return RateFile(_row_of_rates(table), series)
    column = _rate_column(table, None if _is(wanted, series) else wanted)
    rates = _dated(table, column) if table.date_columns else _undated(table, column)
    return RateFile(rates, series or table.heading(column))


def _is(wanted: str | None, name: str) -> bool:
    return wanted is not None and heading_key(wanted) == heading_key(name)


def _several(things: str, names: Iterable[str]) -> TableError:
    return TableError(
        f"several {things} could be the rate ({_list(names)}); name one as the column"
    )


def _list(names: Iterable[str]) -> str:
    shown = list(names)
    return ", ".join(shown[:12]) + (", ..." if len(shown) > 12 else "")


def _table(found: Iterable[RateTable | None], wanted: str | None) -> RateTable:
    """Notes and README sheets hold a figure or two, but no history."""
    tables = list(filter(None, found))
    tables = [one for one in tables if _is(wanted, one.name) or _matches(one, wanted)] or tables
    tables = [one for one in tables if len(one.rows) >= HISTORY_MONTHS] or tables
    tables = [one for one in tables if one.date_columns] or tables
    if not tables:
        raise TableError("the file holds no list or column of rates")
    if len(tables) > 1:
        raise _several("sheets", (table.name for table in tables))
    return tables[0]


def _one_series(table: RateTable, wanted: str | None) -> tuple[RateTable, str]:
    """Of a table that lists its series one below another."""
    for column in table.named(*_SERIES_HEADINGS)[:1]:
        if column in table.date_columns + table.number_columns:
            break
        counts = Counter(map(str.strip, table.cells(column)))
        names = sorted(name for name, rows in counts.items() if name and rows > 1)
        chosen = [name for name in names if _is(wanted, name)]
        chosen = chosen or [name for name in names if name in _OVERNIGHT_SERIES] or names
        if len(chosen) > 1:
            raise _several("series", names)
        if chosen:
            return table.where(column, chosen[0]), chosen[0]
    return table, ""


def _matches(table: RateTable, wanted: str | None) -> list[int]:
    """The columns with this heading or number, or else with it in their heading."""
    if not wanted or not heading_key(wanted):
        return []
    columns = range(len(table.sample))
    return (
        table.named(heading_key(wanted))
        or [one for one in columns if wanted.removeprefix("column ") == str(one + 1)]
        or [one for one in table.number_columns if wanted.lower() in table.heading(one).lower()]
    )


def _rate_column(table: RateTable, wanted: str | None) -> int:
    numeric = [one for one in table.number_columns if not table.counts_rows(one)]
    numeric = numeric or table.number_columns
    if table.titles and numeric and len(table.titles[-1]) == numeric[-1] > 1:
        raise TableError("its rows have more cells than headings; are decimal commas unquoted?")
    if wanted is None:
        columns = table.named(*_RATE_HEADINGS) if len(numeric) > 1 else numeric
    elif not (columns := _matches(table, wanted)):
        raise TableError(
            f"no column is named {wanted!r}; it has {_list(map(table.label, numeric))}"
        )
    if not columns + numeric:
        raise TableError("no column holds rates")
    if len(columns) != 1:
        raise _several("columns", map(table.label, columns or numeric))
    return columns[0]


def _date_column(table: RateTable, rate_column: int) -> int:
    """Series that stand side by side each have their dates to their left."""
    columns = table.date_columns
    if len({table.heading(one) for one in columns}) > 1:
        names = _list(map(table.label, columns))
        raise TableError(f"several columns could be the date ({names}); head one of them 'date'")
    return max((one for one in columns if one < rate_column), default=columns[0])


def _dated(table: RateTable, column: int) -> list[tuple[date, float]]:
    cells, day_cells = table.cells(column), table.cells(_date_column(table, column))
    spellings = set(cells)
    rates = {one: rate for one in spellings if (rate := number(one)) is not None}
    wrong = {one for one in spellings - rates.keys() if not _MISSING.fullmatch(one.strip())}
    for at in compress(count(), map(wrong.__contains__, cells)):
        if could_be_dates([day_cells[at]])[0]:  # or else it is a note, or the header again
            raise _not_a_rate(table.numbers[at], cells[at])

    rated = list(map(rates.__contains__, cells))
    for at in reversed(range(len(cells))):
        if rated[at] and not _is_note(table.rows[at], day_cells[at]):
            break
        rated[at] = False
    else:
        raise TableError(f"{table.label(column)} holds no rates")
    days = read_dates(list(compress(day_cells, rated)), months=True)
    if not all(days):
        undated = (at for at, day in zip(compress(count(), rated), days, strict=True) if not day)
        _refuse_dates(table, {at: day_cells[at] for at in undated})
    points = zip(days, map(rates.__getitem__, compress(cells, rated)), strict=True)
    return cast("list[tuple[date, float]]", list(compress(points, days)))


def _refuse_dates(table: RateTable, undated: dict[int, str]) -> None:
    """Unless they head subtotals. A slip can leave other dates in doubt, so it is named first."""
    faults = [at for at in undated if not is_summary(table.rows[at])]
    if faults:
        _, at = min(zip(could_be_dates([undated[at] for at in faults]), faults, strict=True))
        raise TableError(f"row {table.numbers[at]}: {date_fault(undated[at])}")


def _is_note(row: Row, day: str) -> bool:
    """Of a row that has a figure, at the foot of the table."""
    return is_summary(row) or not (day.strip()[:1].isdigit() or could_be_dates([day])[0])


def _undated(table: RateTable, column: int) -> list[float]:
    # Dates that cannot be read must not pass for a list: it might run newest first.
    for other, cells in enumerate(table.sample):
        figures = [one for one in cells if re.search(r"\d", one) and number(one) is None]
        if other != column and 2 * len(set(figures)) > len(cells):
            raise TableError(f"{table.label(other)}: {date_fault(figures[0])}")
        if other != column and all(map(_YEAR.match, cells)):
            raise TableError(f"{table.label(other)} holds years; head the columns year and month")
    rows = [
        (at, row)
        for at, row in zip(table.numbers, table.rows, strict=True)
        if not is_summary(row) and "".join(row).strip()
    ]
    while (
        rows and number(cell(rows[-1][1], column)) is None and _PROSE.search(" ".join(rows[-1][1]))
    ):
        rows.pop()
    return [_rate(at, cell(row, column)) for at, row in rows]


def _row_of_rates(table: RateTable) -> list[float]:
    return [_rate(table.numbers[0], one) for one in table.rows[0] if one.strip()]


def _rate(row: int, text: str) -> float:
    if (rate := number(text)) is None:
        raise _not_a_rate(row, text)
    return rate


def _not_a_rate(row: int, text: str) -> TableError:
    return TableError(f"row {row}: {text[:40]!r} is not a rate")
