"""A file of rates, as FRED, the ECB's portal, a spreadsheet or a program saves it."""

import csv
import json
import re
from datetime import date, datetime
from pathlib import Path

from ratecast_data.errors import InputError

_Rates = list[float] | list[tuple[date, float]]
_Row = tuple[int, list[str]]  # a line number and its cells

_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)? ?%?")
_MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "nd", "null"})
_TIME_OF_DAY = re.compile(r"[T ]\d\d?:\d\d.*")
_DATE_MARKS = re.compile(r"[-/.,\s]+")
# Marks between the parts of a date are spaces here.
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y%m%d"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
    *("%Y %m", "%m %Y", "%YM%m", "%Y%b", "%b %Y", "%B %Y", "%b %y"),
)


def read_rate_file(path: Path) -> _Rates:
    """Plain rates in the file's order, or dated ones without the missing days."""
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\u2212", "-").strip()
        rates = _from_json(text) if text.startswith(("[", "{")) else _from_table(_rows(text))
    except OSError as error:
        raise InputError("rates", f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("rates", f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise InputError("rates", f"{path}: {error}") from None
    if not rates:
        raise InputError("rates", f"{path} holds no list or column of rates")
    return rates


def _from_json(text: str) -> _Rates:
    items = json.loads(text, parse_int=float)
    if isinstance(items, list) and all(isinstance(item, float) for item in items):
        return items
    rows = []
    for number, item in enumerate(items, 1):
        match item:
            case {"date": str(day), "rate": rate} | [str(day), rate]:
                rows.append((number, [day, "" if rate is None else str(rate)]))
            case _:
                raise ValueError('JSON must be a list of numbers, or of {"date", "rate"} objects')
    return _dated(rows, date_column=0, header=[])


def _rows(text: str) -> list[_Row]:
    lines = text.splitlines()
    with_digits = [line for line in lines if re.search(r"\d", line)]
    # A comma that is the line's only mark, between digits, is a decimal one.
    unsplit = [line for line in with_digits if not _NUMBER.fullmatch(line.strip())]
    delimiter = next(
        (mark for mark in "\t;|," if 2 * sum(mark in line for line in unsplit) >= len(with_digits)),
        "\t",
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _from_table(rows: list[_Row]) -> _Rates:
    """Rows above the first with a number are titles, and the last of them is the header."""
    start = next((at for at, (_, cells) in enumerate(rows) if any(map(_is_number, cells))), None)
    if start is None:
        cells = rows[0][1][0].split() if len(rows) == 1 else []  # one row, separated by spaces
        return [_number(cell, 1) for cell in cells] if all(map(_is_number, cells)) else []
    line, first = rows[start]
    dates = next((column for column, cell in enumerate(first) if _is_date(cell)), None)

    def in_table(cells: list[str]) -> bool:
        dated = dates is not None and len(cells) > 1 and _is_date(_cell(cells, dates))
        return dated or any(map(_is_number, cells))

    while start and in_table(rows[start - 1][1]):  # days whose rate is missing
        start -= 1
    header, body = rows[start - 1][1] if start else [], rows[start:]
    while not in_table(body[-1][1]):  # notes below the table
        body.pop()
    if dates is not None:
        return _dated(body, dates, header)
    if len(body) == 1:
        return [_number(cell, line) for cell in (first if first[-1] else first[:-1])]
    column = _rate_column(body, header, date_column=None)
    return [_number(_cell(cells, column), line) for line, cells in body]


def _dated(rows: list[_Row], date_column: int, header: list[str]) -> list[tuple[date, float]]:
    column = _rate_column(rows, header, date_column)
    days = _dates([(line, _cell(cells, date_column)) for line, cells in rows])
    return [
        (day, _number(_cell(cells, column), line))
        for day, (line, cells) in zip(days, rows, strict=True)
        if _cell(cells, column).lower() not in _MISSING
    ]


def _rate_column(rows: list[_Row], header: list[str], date_column: int | None) -> int:
    numeric = {at for _, cells in rows for at, cell in enumerate(cells) if _is_number(cell)}
    columns = sorted(at for at in numeric if at != date_column)
    if not columns:
        raise ValueError("no column holds rates")
    if len(columns) > 1:
        names = ", ".join(_cell(header, at)[:40] or f"column {at + 1}" for at in columns)
        raise ValueError(
            f"several columns could be the rate ({names}); keep one, with dates as 2024-12-31"
        )
    return columns[0]


def _dates(cells: list[tuple[int, str]]) -> list[date]:
    """All in one format, so that a day above 12 anywhere settles which part is the day."""
    readings: dict[str, list[date]] = {form: [] for form in _DATE_FORMATS}
    for line, cell in cells:
        for form in list(readings):
            if day := _date(cell, form):
                readings[form].append(day)
            else:
                del readings[form]
        if not readings:
            raise ValueError(f"line {line}: {cell[:40]!r} is not a date like those above it")
    days, *others = readings.values()
    if any(other != days for other in others):
        raise ValueError("its dates could be day first or month first; write them as 2024-12-31")
    return days


def _date(cell: str, form: str) -> date | None:
    try:
        return datetime.strptime(_DATE_MARKS.sub(" ", _TIME_OF_DAY.sub("", cell)), form).date()
    except ValueError:
        return None


def _is_date(cell: str) -> bool:
    could_be_rate = _is_number(cell) and not (cell.isdigit() and len(cell) == 8)
    return not could_be_rate and any(_date(cell, form) for form in _DATE_FORMATS)


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _number(cell: str, line: int) -> float:
    if not _is_number(cell):
        raise ValueError(f"line {line}: {cell[:40]!r} is not a rate")
    return float(cell.rstrip("% ").replace(",", "."))
