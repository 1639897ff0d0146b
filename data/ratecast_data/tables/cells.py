"""A sheet of cells, all held as text, and what a cell says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

Row = Sequence[str]

MOST_CELLS = 10_000_000

_NUMBER = re.compile(
    r"(?:(?P<bracket>\()|(?P<minus>-)|[+$'])? ?"
    r"(?P<digits>(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?) ?%?(?(bracket)\)%?|-?)"
)
_GROUPED = re.compile(r"\$?\d{1,3}(?P<mark>[,.' ])\d{3}(?:(?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_MINUS_SIGNS = str.maketrans("\u2212\u2013", "--")
_LONGEST_NUMBER = 40


class TableError(ValueError):
    """Why a table cannot be read. The caller adds which input it is."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Sequence[Row]
    """Blank ones too, so that their numbers are the file's. They may differ in length."""


def cell(row: Row, column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def number(text: str) -> float | None:
    """5.33, "5,33 %", or "(0.5)" for a negative one. A lone comma is a decimal one."""
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    text = normalize("NFKC", text.strip()[:_LONGEST_NUMBER]).translate(_MINUS_SIGNS)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    if not (found := _NUMBER.fullmatch(text)):
        return None
    value = float(found["digits"].replace(",", "."))
    return -value if found["minus"] or found["bracket"] or text.endswith("-") else value


def heading_key(heading: str) -> str:
    """The same for "Release Date", "release_date" and "releaseDate"."""
    return re.sub(r"[\W_]", "", normalize("NFKC", heading).casefold())
