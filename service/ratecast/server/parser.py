"""Where a body is parsed: on the event loop if that is quick, and otherwise in a child process."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ratecast.server.process import task_runner
from ratecast.server.requests import Asked, NowcastRequest, read_request, split_batch

_Parsed = TypeVar("_Parsed")

# Either takes about a millisecond. A daily history of five years is thus never sent aside.
_BATCH_BYTES = 128 << 10
_POINTS = 2_000
_POINTS_IN_BATCH = 200  # nobody waits for one item, and hundreds come in a row
_POINT_BYTES = 30  # at least


class Parser:
    def __init__(self) -> None:
        self._child = task_runner(niceness=10)
        self.close = self._child.close

    async def request(
        self, body: bytes, shape: type[NowcastRequest], in_batch: bool = False
    ) -> Asked:
        most = _POINTS_IN_BATCH if in_batch else _POINTS
        slow = len(body) > most * _POINT_BYTES and body.count(b'"date"') > most
        return await self._run(partial(read_request, body, shape), slow)

    async def items(self, body: bytes) -> list[bytes]:
        return await self._run(partial(split_batch, body), slow=len(body) > _BATCH_BYTES)

    async def _run(self, parse: Callable[[], _Parsed], slow: bool) -> _Parsed:
        parsed: _Parsed = await self._child.ask_async(parse) if slow else parse()
        return parsed
