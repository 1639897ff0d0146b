"""The tables in a JSON or JSON Lines text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from ratecast_data.tables.cells import MOST_CELLS, Sheet, TableError

_MOST_SHEETS = 100
_START = re.compile(r"\S")


def json_sheets(text: str) -> list[Sheet]:
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers keep their spelling
    values, end = [], 0
    try:
        while start := _START.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
        sheets = list(islice(_sheets("", values if values[1:] else values[0]), _MOST_SHEETS + 1))
    except json.JSONDecodeError as error:
        raise TableError(f"line {error.lineno} is not JSON: {error.msg}") from None
    except RecursionError:
        raise TableError("the JSON is nested too deeply") from None
    if len(sheets) > _MOST_SHEETS:
        raise TableError(f"the JSON holds over {_MOST_SHEETS} tables; give a list of records")
    return sheets


def records_sheet(name: str, records: Sequence[dict[str, object]]) -> Sheet:
    headings = list(dict.fromkeys(chain.from_iterable(records)))
    if len(headings) * len(records) > MOST_CELLS:
        raise TableError(f"the table has over {MOST_CELLS:,} cells")
    columns = [_texts(list(map(dict.get, records, repeat(heading)))) for heading in headings]
    return Sheet(name, [headings, *zip(*columns, strict=True)])


def _sheets(name: str, value: Any) -> Iterator[Sheet]:
    """Records, rows, a list, or any of the layouts that pandas writes, at any depth."""
    match value:
        case list() if set(map(type, value)) <= {dict}:
            yield records_sheet(name, value)
        case list():
            yield Sheet(name, list(map(_row, value)))
        case {"index": list(index), "data": list(rows)}:
            header = ["", *_row(value.get("columns", value.get("name")))]
            body = ([str(key), *_row(row)] for key, row in zip(index, rows, strict=False))
            yield Sheet(name, [header, *body])
        case dict() if all(key[:1].isdigit() for key in value):  # rows under their dates
            rows = [
                {"": key} | (row if isinstance(row, dict) else {name or "rate": row})
                for key, row in value.items()
            ]
            yield records_sheet(name, rows)
        case dict() if _is_flat(value):
            yield records_sheet(name, [value])
        case dict() if _are_columns(list(value.values())):
            first = next(iter(value.values()))
            keys = list(first) if isinstance(first, dict) else [""] * len(first)
            columns = map(_row, value.values())
            yield Sheet(name, [["", *value], *zip(keys, *columns, strict=True)])
        case dict():
            for key, member in value.items():
                yield from _sheets(key, member)


def _are_columns(members: list[Any]) -> bool:
    """Lists of one length, or objects with the same keys."""
    if not all(isinstance(member, list | dict) and _is_flat(member) for member in members):
        return False
    return len({tuple(one) if isinstance(one, dict) else len(one) for one in members}) == 1


def _is_flat(value: list[Any] | dict[str, Any]) -> bool:
    return not any(isinstance(item, list | dict) for item in _items(value))


def _row(value: object) -> list[str]:
    return _texts(list(_items(value)))


def _items(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else [value]


def _texts(values: list[Any]) -> list[str]:
    if set(map(type, values)) == {str}:  # as most columns are
        return values
    return ["" if value is None else str(value) for value in values]
