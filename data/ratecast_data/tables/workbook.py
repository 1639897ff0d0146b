"""The sheets of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from functools import reduce
from typing import Any

from ratecast_data.tables.cells import MOST_CELLS, Sheet, TableError

_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError)
_WORKSHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_STYLES = "xl/styles.xml"
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_MOST_UNPACKED_BYTES = 256 << 20
_PERCENT_STYLE = re.compile(rb'numFmtId="(?:9|10)"|formatCode="[^"]*%')
_LITERALS = re.compile(r'"[^"]*"|\\.')  # in a number format, a quoted % does not scale


def workbook_sheets(content: bytes) -> list[Sheet]:
    import python_calamine as calamine

    try:
        has_percentages = content.startswith(b"PK") and _inspect(content)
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
    except (calamine.CalamineError, *_BAD_ARCHIVE):
        raise TableError("the file is a damaged workbook, or an archive to unpack first") from None
    if has_percentages:
        _show_percentages(content, sheets)
    return [Sheet(name, [tuple(map(str, row)) for row in rows]) for name, rows in sheets.items()]


def _inspect(content: bytes) -> bool:
    """Whether some cell may be a percentage. Refuses what would not fit in memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise TableError(f"the workbook unpacks to over {_MOST_UNPACKED_BYTES >> 20} MB")
        names = archive.namelist()
        for name in filter(_WORKSHEET.fullmatch, names):
            with archive.open(name) as sheet:
                _check_extent(sheet.read(4096))
        return _STYLES in names and bool(_PERCENT_STYLE.search(archive.read(_STYLES)))


def _check_extent(sheet_head: bytes) -> None:
    """One stray cell in a far corner is enough, since every cell up to it is laid out."""
    if corner := _LAST_CELL.search(sheet_head):
        letters, rows = corner.groups()
        columns = reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, letters, 0)
        if columns * int(rows) > MOST_CELLS:
            last = (letters + rows).decode()
            raise TableError(f"a sheet reaches to cell {last}; clear what is outside the table")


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
