"""The sheets of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
import zlib
from datetime import timedelta
from functools import reduce
from itertools import chain
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from ratecast_data.tables.cells import MOST_CELLS, Row, Sheet, TableError

_Rows = list[list[Any]]

_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError)
_WORKSHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_STYLES = "xl/styles.xml"
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_MOST_UNPACKED_BYTES = 256 << 20
_BUILT_IN_PERCENTAGES = {"9": "0%", "10": "0.00%"}
_DURATION = "46"  # the built-in format [h]:mm:ss
_LITERALS = re.compile(r'"[^"]*"|\\.')  # in a number format, a quoted % does not scale


def workbook_sheets(content: bytes) -> list[Sheet]:
    try:
        marked = content.startswith(b"PK") and _inspect(content)
        sheets = _values(content)
        if marked:
            for rows, marks in zip(sheets.values(), _values(marked).values(), strict=True):
                _show_percentages(rows, marks)
    except calamine.PasswordError:
        raise TableError("the workbook is encrypted; save it without a password") from None
    except (calamine.CalamineError, ElementTree.ParseError, *_BAD_ARCHIVE):
        raise TableError("the file is a damaged workbook, or an archive to unpack first") from None
    return [Sheet(name, _as_text(rows)) for name, rows in sheets.items()]


def _values(content: bytes) -> dict[str, _Rows]:
    with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        return {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }


def _as_text(rows: _Rows) -> list[Row]:
    """In one sweep, which is quicker than row by row. The rows are all of one length."""
    cells = map(str, chain.from_iterable(rows))
    return list(zip(*[cells] * len(rows[0]), strict=True)) if rows else []


def _inspect(content: bytes) -> bytes | None:
    """A copy with any percentages marked. Refuses what would not fit in memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise TableError(f"the workbook unpacks to over {_MOST_UNPACKED_BYTES >> 20} MB")
        names = archive.namelist()
        for name in filter(_WORKSHEET.fullmatch, names):
            with archive.open(name) as sheet:
                _check_extent(sheet.read(4096))
        return _marked_copy(archive) if _STYLES in names else None


def _check_extent(sheet_head: bytes) -> None:
    """One stray cell in a far corner is enough, since every cell up to it is laid out."""
    if corner := _LAST_CELL.search(sheet_head):
        letters, rows = corner.groups()
        columns = reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, letters, 0)
        if columns * int(rows) > MOST_CELLS:
            last = (letters + rows).decode()
            raise TableError(f"a sheet reaches to cell {last}; clear what is outside the table")


def _marked_copy(archive: zipfile.ZipFile) -> bytes | None:
    """Calamine hides number formats, but gives durations a type: so percentages become those."""
    styles = ElementTree.fromstring(archive.read(_STYLES))
    codes = _BUILT_IN_PERCENTAGES | {
        one.get("numFmtId", ""): _LITERALS.sub("", one.get("formatCode", ""))
        for one in styles.iterfind("{*}numFmts/*")
    }
    used = styles.iterfind("{*}cellXfs/*")
    percentages = [one for one in used if "%" in codes.get(one.get("numFmtId", ""), "")]
    if not percentages:
        return None
    for style in percentages:
        style.set("numFmtId", _DURATION)
    for custom in styles.iterfind("{*}numFmts"):  # one of them might have that number
        custom.clear()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in set(archive.namelist()) - {_STYLES}:
            copy.writestr(name, archive.read(name))
        copy.writestr(_STYLES, ElementTree.tostring(styles))
    return file.getvalue()


def _show_percentages(rows: _Rows, marks: _Rows) -> None:
    """A cell that shows 5.33% holds 0.0533."""
    for row, marked in zip(rows, marks, strict=True):
        for column, value in enumerate(row):
            if type(value) is float and type(marked[column]) is timedelta:
                row[column] = round(100 * value, 12)
