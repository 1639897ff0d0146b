"""The cells of a CSV, TSV, JSON or spreadsheet file, as text."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from unicodedata import normalize

from ratecast_data.user_files import decode

Row = Sequence[str]

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods, then xls
_MOST_UNPACKED_BYTES = 256 << 20
_PERCENT_STYLE = re.compile(rb'numFmtId="(?:9|10)"|formatCode="[^"]*%')
_LITERALS = re.compile(r'"[^"]*"|\\.')  # in a number format, a quoted % does not scale

_CODE_FENCE = re.compile(r"\s*```\w*\s(.*)```", re.DOTALL)
_JSON = re.compile(r'\s*(?://|\{\s*["}]|\[\s*[-\d"\[\]{])')
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_NUMBER = re.compile(
    r"(?:(?P<bracket>\()|(?P<minus>-)|[+$'])? ?"
    r"(?P<digits>(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?) ?%?(?(bracket)\)%?|-?)"
)
_GROUPED = re.compile(r"\$?\d{1,3}(?P<mark>[,.' ])\d{3}(?:(?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_MINUS_SIGNS = str.maketrans("\u2212\u2013", "--")
_LONGEST_NUMBER = 40
_DATE_AND_COMMA = re.compile(r"\d{5,},")
_SAMPLE_CHARACTERS = 20_000


class TableError(ValueError):
    """Why a table cannot be read. The caller adds which input it is."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Sequence[Row]
    """Blank ones too, so that their numbers are the file's. They may differ in length."""


def read_sheets(content: bytes) -> list[Sheet]:
    if content.startswith(_WORKBOOKS):
        return _workbook(content)
    text = decode(content)
    if text is None:
        raise TableError("the file is not CSV, TSV, JSON or a spreadsheet")
    if fenced := _CODE_FENCE.fullmatch(text.rstrip()):
        text = fenced[1]
    if text.lstrip().startswith("<"):
        raise TableError("the file is a web page or XML; download it as CSV")
    return list(_json_sheets("", _json(text))) if _JSON.match(text) else [Sheet("", _csv(text))]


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


def records_sheet(name: str, records: Sequence[Mapping[str, object]]) -> Sheet:
    headings = list(dict.fromkeys(chain.from_iterable(records)))
    columns = [_texts([record.get(heading) for record in records]) for heading in headings]
    return Sheet(name, [headings, *zip(*columns, strict=True)])


def _texts(values: Sequence[object]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def _csv(text: str) -> list[list[str]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))  # a cell may hold a whole speech
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=_delimiter(text), skipinitialspace=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise TableError(f"line {reader.line_num} is not CSV: {error}") from None


def _delimiter(text: str) -> str:
    """The first mark that half of the lines hold. Titles count only if no line has a figure."""
    lines = list(filter(str.strip, _QUOTED.sub("#0", text[:_SAMPLE_CHARACTERS]).splitlines()))
    lines = [line for line in lines if re.search(r"\d", line)] or lines
    # The comma of a line such as "5,33" is a decimal one.
    split = [line for line in lines if number(line) is None or _DATE_AND_COMMA.match(line)]
    counts = {mark: sum(mark in line for line in split) for mark in "\t;|,"}
    counts[" "] = sum(number(line.split()[-1]) is not None for line in split)
    return next((mark for mark, count in counts.items() if 2 * count >= len(lines)), "\t")


def _json(text: str) -> object:
    """One value, or the list of those in JSON Lines. Numbers keep their spelling."""
    decoder, values = json.JSONDecoder(parse_float=str, parse_int=str), []
    end, gap = 0, re.compile(r"\S")
    try:
        while start := gap.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise TableError(f"line {error.lineno} is not JSON: {error.msg}") from None
    except RecursionError:
        raise TableError("the JSON is nested too deeply") from None
    return values[0] if len(values) == 1 else values


def _json_sheets(name: str, value: Any) -> Iterator[Sheet]:
    """Each table in the value: records, rows, a list, columns, or values under their dates."""
    if isinstance(value, list):
        if all(isinstance(item, dict) for item in value):
            yield records_sheet(name, value)
        else:
            items = (list(item.values()) if isinstance(item, dict) else item for item in value)
            rows = (item if isinstance(item, list) else [item] for item in items)
            yield Sheet(name, list(map(_texts, rows)))
    elif isinstance(value, dict):
        members = list(value.values())
        lists = [member for member in members if isinstance(member, list)]
        if not any(isinstance(member, list | dict) for member in members):
            dated = all(key[:1].isdigit() for key in value)
            yield (
                Sheet(name, list(map(_texts, value.items())))
                if dated
                else records_sheet(name, [value])
            )
        elif len(lists) == len(members) > 1 and _are_columns(lists):
            yield Sheet(name, [list(value), *map(_texts, zip(*lists, strict=True))])
        else:
            for key, member in value.items():
                yield from _json_sheets(key, member)


def _are_columns(lists: list[list[object]]) -> bool:
    nested = any(isinstance(item, list | dict) for items in lists for item in items[:1])
    return not nested and len(set(map(len, lists))) == 1


def _workbook(content: bytes) -> list[Sheet]:
    import python_calamine as calamine

    try:
        has_percentages = content.startswith(b"PK") and _PERCENT_STYLE.search(_styles(content))
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = {
                sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
                and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            }
    except calamine.PasswordError:
        raise TableError("the workbook is encrypted; save it without a password") from None
    except (calamine.CalamineError, zipfile.BadZipFile):
        raise TableError("the file is a damaged workbook, or an archive to unpack first") from None
    if has_percentages:
        _show_percentages(content, sheets)
    return [Sheet(name, [tuple(map(str, row)) for row in rows]) for name, rows in sheets.items()]


def _styles(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise TableError(f"the workbook unpacks to over {_MOST_UNPACKED_BYTES >> 20} MB")
        return archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""


def _show_percentages(content: bytes, sheets: Mapping[str, list[list[Any]]]) -> None:
    """A cell that shows 5.33% holds 0.0533. Calamine is the quicker, but cannot see formats."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for name, rows in sheets.items():
        book[name].reset_dimensions()
        for row, styled in zip(rows, book[name].iter_rows(), strict=False):
            for column, (value, one) in enumerate(zip(row, styled, strict=False)):
                if isinstance(value, float) and "%" in _LITERALS.sub("", one.number_format or ""):
                    row[column] = round(100 * value, 12)
