"""The cells of a CSV, TSV, JSON or spreadsheet file, as text."""

import csv
import io
import re

from ratecast_data.tables.cells import Sheet, TableError, number
from ratecast_data.tables.json_sheets import json_sheets
from ratecast_data.user_files import decode

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods, then xls

_CODE_FENCE = re.compile(r"\s*```\w*\s(.*)```", re.DOTALL)
_JSON = re.compile(r'\s*(?://|\{\s*["}]|\[\s*[-\d"\[\]{])')
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_DATE_AND_COMMA = re.compile(r"\d{5,},")
_SAMPLE_CHARACTERS, _SAMPLE_LINES = 20_000, 100


def read_sheets(content: bytes) -> list[Sheet]:
    if content.startswith(_WORKBOOKS):
        from ratecast_data.tables.workbook import workbook_sheets

        return workbook_sheets(content)
    text = decode(content)
    if text is None:
        raise TableError("the file is not CSV, TSV, JSON or a spreadsheet")
    if fenced := _CODE_FENCE.fullmatch(text.rstrip()):
        text = fenced[1]
    if text.lstrip().startswith("<"):
        raise TableError("the file is a web page or XML; download it as CSV")
    return json_sheets(text) if _JSON.match(text) else [Sheet("", _csv(text))]


def _csv(text: str, strict: bool = False) -> list[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))  # a cell may hold a whole speech
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=_delimiter(text), skipinitialspace=True, strict=strict)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise TableError(f"a quote is out of place by line {reader.line_num}: {error}") from None
    # A stray quote does no harm within a line, but one left open swallows the rows below it.
    return rows if strict or reader.line_num == len(rows) else _csv(text, strict=True)


def _delimiter(text: str) -> str:
    """The first mark that half of the lines hold. Titles count only if no line has a figure."""
    head = _QUOTED.sub("#0", text[:_SAMPLE_CHARACTERS]).splitlines()[:_SAMPLE_LINES]
    lines = list(filter(str.strip, head))
    lines = [line for line in lines if re.search(r"\d", line)] or lines
    # The comma of a line such as "5,33" is a decimal one.
    split = [line for line in lines if number(line) is None or _DATE_AND_COMMA.match(line)]
    counts = {mark: sum(mark in line for line in split) for mark in "\t;|,"}
    counts[" "] = sum(number(line.split()[-1]) is not None for line in split)
    return next((mark for mark, count in counts.items() if 2 * count >= len(lines)), "\t")
