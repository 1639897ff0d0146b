"""Files as users have them, read in a low-priority process: a PDF holds the GIL for long."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import orjson

from ratecast.errors import DeadlineError
from ratecast.server.process import task_runner
from ratecast.server.requests import Point
from ratecast_data.errors import InputError
from ratecast_data.inputs import clean_statement
from ratecast_data.names import Bank
from ratecast_data.rate_file import parse_rate_file
from ratecast_data.statement_file import statement_text

_File = TypeVar("_File")
_READING_SECONDS = 30


@dataclass(frozen=True, slots=True)
class ReadStatement:
    statement: str


@dataclass(frozen=True, slots=True)
class ReadRates:
    rate_history: list[float] | list[Point]
    bank: Bank | None
    """Whose rate the file says it is."""


class Uploads:
    def __init__(self) -> None:
        self._child = task_runner(niceness=15)
        self._turn = asyncio.Lock()
        self.close = self._child.close

    async def statement(self, content: bytes) -> ReadStatement:
        _refuse_form(content, "statement")
        return await self._read(partial(_statement, content))

    async def rates(self, content: bytes, column: str | None) -> orjson.Fragment:
        """A `ReadRates`, as JSON already: unpickling thousands of points would hold the GIL."""
        _refuse_form(content, "rates")
        return orjson.Fragment(await self._read(partial(_rates, content, column)))

    async def _read(self, task: Callable[[], _File]) -> _File:
        """A file that nobody waits for any more must not hold up the next: its reader is ended."""
        async with self._turn:
            try:
                file: _File = await asyncio.wait_for(self._child.ask_async(task), _READING_SECONDS)
            except TimeoutError:
                self.close()
                raise DeadlineError(f"the file took over {_READING_SECONDS} s to read") from None
            except asyncio.CancelledError:
                self.close()
                raise
        return file


def _refuse_form(content: bytes, field: str) -> None:
    if content.startswith(b"--") and b"content-disposition: form-data" in content[:300].lower():
        raise InputError(field, "send the file itself, as with curl --data-binary, and not a form")


def _statement(content: bytes) -> ReadStatement:
    return ReadStatement(clean_statement(statement_text(content)))


def _rates(content: bytes, column: str | None) -> bytes:
    file = parse_rate_file(content, column)
    file.require_overnight_rate()
    history: list[Any] = file.rates
    if history and isinstance(history[0], tuple):
        history = [Point(date=day, rate=rate) for day, rate in history]
    return orjson.dumps(ReadRates(history, file.bank))
