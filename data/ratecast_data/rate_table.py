"""Where the table is in a sheet of rates: under its titles, above its notes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count, pairwise, zip_longest
from operator import itemgetter
from typing import Self

from ratecast_data.tables.cells import Row, Sheet, TableError, cell, heading_key, number
from ratecast_data.tables.dates import could_be_dates

_MOST_COLUMNS = 2_000
_SAMPLE_ROWS = 24
_DATE_HEADINGS = frozenset({"date", "datum", "observationdate", "effectivedate"})
_SUMMARY = re.compile(r"\b(?:(?:sub)?total|sum|average|avg|mean|median|min|max|count)", re.I)


@dataclass(frozen=True)
class RateTable:
    name: str
    titles: list[Row]
    """The rows above the figures. The last of them is the header."""
    rows: list[Row]
    numbers: list[int]
    """Of the rows, in the file."""

    @classmethod
    def find(cls, sheet: Sheet) -> Self | None:
        if max(map(len, sheet.rows), default=0) > _MOST_COLUMNS:
            raise TableError(f"the table has over {_MOST_COLUMNS:,} columns")
        numbers = list(compress(count(1), map(any, sheet.rows)))
        whole = cls(sheet.name, [], list(filter(any, sheet.rows)), numbers)
        if len(whole.rows) <= 2 * _SAMPLE_ROWS and any(map(_runs_across, whole.rows)):
            turned: list[Row] = list(zip_longest(*whole.rows, fillvalue=""))
            whole = cls(sheet.name, [], turned, list(range(1, len(turned) + 1)))
        if not whole.number_columns:
            return None
        start = whole._start()
        table = cls(sheet.name, whole.rows[:start], whole.rows[start:], whole.numbers[start:])
        return table._with_joined_dates()

    def heading(self, column: int) -> str:
        """The nearest title of the column. A row of units may come between."""
        above = (cell(row, column) for row in self.titles[:-3:-1])
        return next(filter(heading_key, above), "")

    def label(self, column: int) -> str:
        return self.heading(column)[:60] or f"column {column + 1}"

    def named(self, *keys: str) -> list[int]:
        width = max(map(len, self.titles[-2:]), default=0)
        return [column for column in range(width) if heading_key(self.heading(column)) in keys]

    def cells(self, column: int) -> list[str]:
        try:
            return list(map(itemgetter(column), self.rows))
        except IndexError:  # a note, or a row that ends early
            return [row[column] if column < len(row) else "" for row in self.rows]

    def where(self, column: int, value: str) -> Self:
        cells = self.cells(column)
        spellings = {one for one in set(cells) if heading_key(one) == heading_key(value)}
        kept = [at for at, one in enumerate(cells) if one in spellings]
        rows, numbers = [self.rows[at] for at in kept], [self.numbers[at] for at in kept]
        return replace(self, rows=rows, numbers=numbers)

    @cached_property
    def sample(self) -> list[tuple[str, ...]]:
        """Each column's cells, in rows from all over the table."""
        rows = self.rows[: -1 : max(1, len(self.rows) // _SAMPLE_ROWS)] + self.rows[-1:]
        return list(zip_longest(*(row for row in rows if not is_summary(row)), fillvalue=""))

    @cached_property
    def date_columns(self) -> list[int]:
        figures = [[one for one in cells if re.search(r"\d", one)] for cells in self.sample]
        most = max(map(len, figures), default=0)
        columns = [
            column
            for column, cells in enumerate(figures)
            if 2 * len(cells) > most and 2 * sum(could_be_dates(cells)) >= len(cells)
        ]
        return [column for column in self.named(*_DATE_HEADINGS) if column in columns] or columns

    @cached_property
    def number_columns(self) -> list[int]:
        """Even those with a single figure, since a series may be new."""
        return [
            column
            for column, cells in enumerate(self.sample)
            if column not in self.date_columns
            and any(number(one) is not None for one in cells)
            and not all(could_be_dates(cells))
        ]

    def counts_rows(self, column: int) -> bool:
        values = [number(cell(row, column)) for row in self.rows[:_SAMPLE_ROWS]]
        steps = {a is not None and b is not None and abs(b - a) == 1 for a, b in pairwise(values)}
        return steps == {True} and len(values) > 2

    def _start(self) -> int:
        """The first row of the table. A title may hold a date or a number, but not both."""
        columns, start = self.number_columns, 0
        for at, row in enumerate(self.rows):
            rated = any(number(cell(row, one)) is not None for one in columns)
            if not self.date_columns:
                inside = rated
            else:
                (inside,) = could_be_dates([cell(row, self.date_columns[0])])
            if inside and rated:
                return start
            if not inside:
                start = at + 1
        raise TableError("no row holds both a date and a rate")

    def _with_joined_dates(self) -> Self:
        """Columns of the year, the month and perhaps the day become one."""
        parts = [column for key in ("year", "month", "day") for column in self.named(key)]
        if self.date_columns or not (self.named("year") and self.named("month")):
            return self

        def joined(row: Row) -> Row:
            day = " ".join(cell(row, column).removesuffix(".0") for column in parts)
            return [day, *("" if at in parts else one for at, one in enumerate(row))]

        titles, rows = list(map(joined, self.titles)), list(map(joined, self.rows))
        return replace(self, titles=titles, rows=rows)


def is_summary(row: Row) -> bool:
    """Whether the row opens as a total or an average does."""
    return bool(_SUMMARY.search(next(filter(None, row), "")))


def _runs_across(row: Row) -> bool:
    """Whether a series lies along the row rather than down a column."""
    return len(row) > _SAMPLE_ROWS and all(could_be_dates(row[-_SAMPLE_ROWS:]))
