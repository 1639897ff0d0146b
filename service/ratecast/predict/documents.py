"""The documents of a backtest: files, folders of them, and the rows of tables."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal, TypeVar

from ratecast.predict.flags import statement_from
from ratecast_data.errors import InputError, MissingExtraError
from ratecast_data.names import BANKS, KINDS, Bank, Kind
from ratecast_data.tables.cells import (
    Sheet,
    TableError,
    cell,
    heading_key,
    number,
)
from ratecast_data.tables.dates import date_fault, read_dates
from ratecast_data.tables.json_sheets import records_sheet
from ratecast_data.tables.read import read_sheets
from ratecast_data.user_files import check_size, read_file

_Name = TypeVar("_Name")

_TABLES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".parquet"}
# A folder's other tables are more often rates or earlier results than documents.
_IN_FOLDERS = frozenset({".txt", ".text", ".htm", ".html", ".pdf", ".parquet"})
_MOST_TABLE_BYTES = 1 << 30
_FULL_CELL = 32_767  # characters, after which Excel cuts a text short

# The headings that each column may have, best first.
_HEADINGS = {
    "text": ("text", "statement", "statementtext", "body", "content", "contents"),
    "file": ("file", "path", "filename"),
    "id": ("id", "name"),
    "released": ("released", "releasedate", "published", "publicationdate"),
    "date": ("date", "statementdate", "meetingdate"),
    "released_is_estimate": ("releasedisestimate",),
    "bank": ("bank", "centralbank"),
    "kind": ("kind", "type"),
    "previous_rate": ("previousrate",),
    "two_year_yield": ("twoyearyield",),
}
_BANKS: dict[str, Bank] = {bank: bank for bank in BANKS} | {"fed": "fomc", "federalreserve": "fomc"}
_KINDS: dict[str, Kind] = {heading_key(kind): kind for kind in KINDS} | {"minute": "minutes"}
_BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"})


@dataclass(frozen=True)
class Facts:
    """What is said of a document, rather than read in it."""

    bank: Bank | None = None
    kind: Kind | None = None
    released: date | None = None
    previous_rate: float | None = None
    two_year_yield: float | None = None


@dataclass(frozen=True)
class Document:
    id: str
    source: str | Path | InputError
    """Its text, its file, or what is wrong with its row."""
    facts: Facts = field(default_factory=Facts)
    date_is: Literal["release", "estimate", "release_or_meeting"] = "release"

    @property
    def is_described(self) -> bool:
        """Whether its row gives its bank, kind and date, so that its text need not."""
        return bool(self.facts.bank and self.facts.kind and self.facts.released)

    def read(self) -> str:
        if isinstance(self.source, InputError):
            raise self.source
        return statement_from(str(self.source)) if isinstance(self.source, Path) else self.source


def holds_many(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _TABLES


def find_documents(sources: Sequence[str]) -> tuple[list[Document], list[Path]]:
    """The documents in the order given, and every file that they come from."""
    documents: list[Document] = []
    files = [file for source in sources for file in _files(Path(source))]
    for file in files:
        documents += _table_documents(file) if holds_many(file) else [Document(str(file), file)]
    if not documents:
        raise InputError("statement", f"there is no document in {', '.join(sources)}")
    return documents, files + [one.source for one in documents if isinstance(one.source, Path)]


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    files = sorted(
        file
        for file in source.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(source).parts)
    )
    taken = [file for file in files if file.suffix.lower() in _IN_FOLDERS]
    if left := len(files) - len(taken):
        kinds = ", ".join(
            sorted({file.suffix.lower() or "no suffix" for file in files} - _IN_FOLDERS)
        )
        print(f"Left out {left} of the files in {source}: {kinds}", file=sys.stderr)
    return taken


def _table_documents(path: Path) -> list[Document]:
    content = read_file(path, "table", _MOST_TABLE_BYTES)
    check_size(content, "table", _MOST_TABLE_BYTES)
    try:
        sheets = [_parquet(content)] if path.suffix.lower() == ".parquet" else read_sheets(content)
        found = [(sheet, start) for sheet in sheets if (start := _first_row(sheet))]
        if not found:
            raise TableError("it needs a header with a column named text, or one named file")
    except TableError as error:
        raise InputError("table", f"{path}: {error}") from None
    return [document for sheet, start in found for document in _rows(path, sheet, start)]


def _parquet(content: bytes) -> Sheet:
    try:
        import pyarrow.parquet
    except ModuleNotFoundError:
        raise MissingExtraError("Parquet needs pyarrow: run pip install pyarrow") from None
    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read()
    except (pyarrow.ArrowException, OSError):
        raise TableError("the file is damaged, or not Parquet") from None
    return records_sheet("", table.to_pylist())


def _columns(header: Sequence[str]) -> dict[str, int]:
    keys = [heading_key(heading[:40]) for heading in header]
    return {
        name: keys.index(heading)
        for name, headings in _HEADINGS.items()
        for heading in reversed(headings)
        if heading in keys
    }


def _first_row(sheet: Sheet) -> int | None:
    """The one after the header: the row with the most known headings, among the first few."""
    columns = [_columns(row) for row in sheet.rows[:20]]
    headers = [at for at, found in enumerate(columns) if found.keys() & {"text", "file"}]
    return max(headers, key=lambda at: len(columns[at])) + 1 if headers else None


def _rows(path: Path, sheet: Sheet, start: int) -> Iterator[Document]:
    header = sheet.rows[start - 1]
    columns = _columns(header)
    if unused := [one[:40] for at, one in enumerate(header) if one and at not in columns.values()]:
        print(f"Columns not used in {path}: {', '.join(unused)}", file=sys.stderr)
    records = {at: _record(row, columns) for at, row in enumerate(sheet.rows[start:], start + 1)}
    day_cells = {at: one.get("released") or one.get("date", "") for at, one in records.items()}
    dated = [at for at, one in day_cells.items() if one]
    days = dict(zip(dated, read_dates([day_cells[at] for at in dated]), strict=True))
    for at, record in records.items():
        if not (record.keys() & {"text", "file"} or days.get(at)):
            continue  # a blank row, a total or a note
        place = ":".join(filter(None, (str(path), sheet.name, str(at))))
        name = record.get("id") or record.get("file") or place
        try:
            if "".join(sheet.rows[at - 1][len(header) :]).strip():
                raise InputError("table", "the row has more cells than headings; quote its text")
            if at in days and not days[at]:
                raise InputError("released", date_fault(day_cells[at]))
            yield _document(name, record, days.get(at), path)
        except InputError as error:
            yield Document(name, error)


def _record(row: Sequence[str], columns: dict[str, int]) -> dict[str, str]:
    cells = {name: cell(row, column) for name, column in columns.items()}
    return {name: one for name, one in cells.items() if one.lower() not in _BLANKS}


def _document(name: str, record: dict[str, str], day: date | None, table: Path) -> Document:
    text = record.get("text", "")
    if len(text) == _FULL_CELL:
        raise InputError("statement", "Excel seems to have cut this text short; name its file")
    facts = Facts(
        _choice(record, "bank", _BANKS),
        _choice(record, "kind", _KINDS),
        day,
        _percent(record, "previous_rate"),
        _percent(record, "two_year_yield"),
    )
    source = table.parent / record["file"] if not text and "file" in record else text
    if record.get("released_is_estimate", "").lower() == "true":
        return Document(name, source, facts, "estimate")
    return Document(
        name, source, facts, "release" if "released" in record else "release_or_meeting"
    )


def _choice(record: dict[str, str], column: str, names: dict[str, _Name]) -> _Name | None:
    if column not in record:
        return None
    if (name := names.get(heading_key(record[column]))) is None:
        allowed = ", ".join(map(str, dict.fromkeys(names.values())))
        raise InputError(column, f"must be one of {allowed}")
    return name


def _percent(record: dict[str, str], column: str) -> float | None:
    if column not in record:
        return None
    if (value := number(record[column])) is None:
        raise InputError(column, "must be a number, in percent")
    return value
