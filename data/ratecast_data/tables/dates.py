"""Dates as people and spreadsheets write them. One that reads two ways is never guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import repeat

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_FIRST_YEAR = 1950  # of the century that a two-digit year falls in: the funds rate starts in 1954


def _numbers(last: int) -> dict[str, int]:
    return {form: n for n in range(1, last + 1) for form in (f"{n}", f"{n:02}")}


# What each part of a date may be, under strptime's letters.
_PARTS = {
    "Y": {f"{year}": year for year in range(1900, 2100)},
    "y": {f"{year % 100:02}": year for year in range(_FIRST_YEAR, _FIRST_YEAR + 100)},
    "m": _numbers(12),
    "b": {"sept": 9}
    | {form: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3])},
    "d": _numbers(31),
}
_DAY_FORMS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd", "dbY", "bdY", "Ybd", "dby", "bdy")
_MONTH_FORMS = ("Ym", "mY", "Yb", "bY", "by")
_SERIES = 13  # dates, from which their pattern is no accident

_MARKS = str.maketrans(dict.fromkeys("-/.,_'\xa0\u202f\u2010\u2011\u2013", " "))
_REWRITES = (
    (re.compile(r"[t ]\d\d?:\d\d.*"), ""),  # a time of day
    (re.compile(r"(?:st|nd|rd|th)(?<=\d..)"), ""),  # 1st
    (re.compile(r"\n(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"), "\n"),
    # 20240703, 202407, 2024M7 and 2024Jul
    (re.compile(r"\n(\d{4})m?(\d\d|(?<=m)\d|[a-z]{3})(\d\d)?(?:\.0)?(?=\n)"), r"\n\1 \2 \3"),
)
# A spreadsheet's count of days, or a program's count of seconds or milliseconds.
_COUNT = re.compile(r"\n([1-7]\d{4}|-?\d{9,13})(?:[.,]\d+)?(?=\n)")
_SERIALS = re.compile(r"\n(?:[1-7]\d{4}\n)++")
_SERIAL_ZERO = date(1899, 12, 30).toordinal()
_IN_NAME = re.compile(
    r"(?<!\d)(?:\d{8}|\d{4}(?:[-_. ]\d\d?){2}|(?:\d\d?[-_. ]){2}\d{4}"
    rf"|\d\d?[-_. ]?(?:{'|'.join(_PARTS['b'])})[-_. ]?\d{{4}}"
    rf"|(?:{'|'.join(_PARTS['b'])})[-_. ]?\d\d?[-_., ]+\d{{4}})(?!\d)"
)


def read_dates(cells: Sequence[str], months: bool = False) -> list[date | None]:
    """A column's dates, with None where `date_fault` has a reason. A month gives its first day.

    A day above 12 anywhere in the column settles which part is the day.
    """
    with suppress(ValueError):
        return list(map(date.fromisoformat, cells))
    text = _joined(cells)
    if _SERIALS.fullmatch(text):
        return [date.fromordinal(_SERIAL_ZERO + int(cell)) for cell in cells]
    forms = _DAY_FORMS + _MONTH_FORMS if months else _DAY_FORMS
    # A column in one form is read whole, which is many times quicker than cell by cell.
    if days := _in_one_form(text, forms) or _in_one_form(text := _rewritten(text), forms):
        return list(days)
    options = [_options(parts, forms) for parts in _split(text)]
    proven = {form for found in options if len(found) == 1 for form in found}
    return [
        _only(set(found.values())) or _only({found[form] for form in proven & found.keys()})
        for found in options
    ]


def could_be_dates(cells: Sequence[str]) -> list[bool]:
    rows = _split(_rewritten(_joined(cells)))
    return [bool(_options(parts, _DAY_FORMS + _MONTH_FORMS)) for parts in rows]


def date_fault(cell: str) -> str:
    (parts,) = _split(_rewritten(_joined([cell])))
    twofold = len(_options(parts, _DAY_FORMS)) > 1
    fault = "could be day first or month first" if twofold else "is not a date"
    return f"{cell[:40]!r} {fault}; write dates as 2024-12-31"


def date_in_name(name: str) -> date | None:
    """The date in a file's name, if it has just one, and that reads just one way."""
    found = [re.sub(r"[a-z]+", r" \g<0> ", one) for one in _IN_NAME.findall(name.lower())]
    days = {read_dates([one])[0] for one in found}
    return days.pop() if len(days) == 1 else None


def _joined(cells: Sequence[str]) -> str:
    """Each cell between two newlines."""
    lines = map(str.replace, map(str.strip, cells), repeat("\n"), repeat(" "))
    return "\n".join(["", *lines, ""]).lower()


def _rewritten(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _COUNT.sub(_counted_day, text)


def _counted_day(match: re.Match[str]) -> str:
    count = int(match[1])
    if len(match[1]) == 5:
        return f"\n{date.fromordinal(_SERIAL_ZERO + count)}"
    days, rest = divmod(count, 86_400 if abs(count) < 10**10 else 86_400_000)
    return match[0] if rest else f"\n{date(1970, 1, 1) + timedelta(days)}"


def _split(text: str) -> list[list[str]]:
    return list(map(str.split, text.translate(_MARKS).split("\n")[1:-1]))


def _in_one_form(text: str, forms: Sequence[str]) -> list[date]:
    """Empty unless the dates all fit one form, and only that one."""
    parts = text[1:].translate(_MARKS).replace("\n", " ; ").split()
    step = parts.index(";") + 1
    if parts[step - 1 :: step] != [";"] * (text.count("\n") - 1):
        return []
    columns = [parts[at::step] for at in range(step - 1)]
    readings = _likeliest([days for form in forms if (days := _read(columns, form))])
    return readings[0] if len(readings) == 1 else []


def _read(columns: Sequence[Sequence[str]], form: str) -> list[date]:
    """Empty unless every date fits the form."""
    if len(columns) != len(form):
        return []
    parts = {
        letter.lower().replace("b", "m"): map(_PARTS[letter].__getitem__, column)
        for letter, column in zip(form, columns, strict=True)
    }
    try:
        return list(map(date, parts["y"], parts["m"], parts.get("d", repeat(1))))
    except (KeyError, ValueError):
        return []


def _options(parts: list[str], forms: Sequence[str]) -> dict[str, date]:
    columns = [(part,) for part in parts]
    likely = (form for form in forms if len(form) == len(parts) and parts[0] in _PARTS[form[0]])
    return {form: day for form in likely for day in _read(columns, form)}


def _likeliest(readings: list[list[date]]) -> list[list[date]]:
    """A series runs in order, and a monthly one is dated the 1st rather than all in January."""
    if len(readings) < 2 or len(readings[0]) < _SERIES:
        return readings
    readings = [days for days in readings if sorted(days) in (days, days[::-1])] or readings
    return [days for days in readings if all(day.day == 1 for day in days)] or readings


def _only(days: set[date]) -> date | None:
    return days.pop() if len(days) == 1 else None
