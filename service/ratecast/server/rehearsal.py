"""Invented requests that warm the whole request path, and leave no trace in the records."""

import asyncio
import os
from datetime import date
from pathlib import Path
from time import perf_counter
from typing import Any

import orjson
from starlette.responses import Response

from ratecast.errors import UnavailableError
from ratecast.nowcaster import Nowcaster
from ratecast.server.api import Api
from ratecast.server.cache import MemoryCache
from ratecast.server.logs import Log
from ratecast.server.metrics import Metrics
from ratecast.server.requests import EXAMPLE
from ratecast.server.scheduler import Scheduler
from ratecast.server.service import Service
from ratecast.server.transport import Transport

_OUTLOOK = (
    "Output has grown at a moderate pace, and hiring has eased since the spring. Inflation is"
    " nearer its 2 percent goal\u2014though services prices remain firm. Bond holdings will"
    " keep shrinking, and it may be appropriate to adjust the policy rate if risks emerge.\n"
) * 3
_FOMC = EXAMPLE | {
    "statement": f"March 3, 2021\n{_OUTLOOK}{EXAMPLE['statement']}\n{_OUTLOOK}Voting against this"
    " action was A. Roe, who preferred to maintain the target range for the federal funds rate."
}
_ECB = EXAMPLE | {
    "statement": f"3 March 2021\n{_OUTLOOK}The Governing Council decided to keep the three key ECB"
    " interest rates unchanged. The interest rates on the main refinancing operations, the marginal"
    f" lending facility and the deposit facility stay at 4.50%, 4.75% and 4.00%.\n{_OUTLOOK}"
}
# Markup, broken encoding and dated points each load code of their own.
_PAGE: dict[str, Any] = {
    "statement": f"<html><p>{_FOMC['statement']}</p><p>caf\u00c3\u00a9</p></html>",
    "rate_history": [
        {"date": date(year, month, 1), "rate": 4.58}
        for year in range(2017, 2022)
        for month in range(1, 13)
    ],
}
_LONG_PAGE = _PAGE | {"statement": _PAGE["statement"] + "<br>" * 4000}
_MINUTES = EXAMPLE | {"statement": _OUTLOOK * 16, "bank": "fomc", "kind": "minutes"}

_HEAD = b"POST %s HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: %d\r\n\r\n"
_ROUNDS = 12  # Python specialises a function's bytecode after eight calls
_ROUNDS_SECONDS = 0.3  # a large model is slow enough not to need that


class Rehearsal:
    """A service of its own around the real model and the real workers."""

    def __init__(self, nowcaster: Nowcaster, scheduler: Scheduler) -> None:
        self._sink = Path(os.devnull).open("wb")  # noqa: SIM115
        # With room for one answer, alternating statements pass through the cache and always miss.
        self._service = Service(nowcaster, scheduler, Metrics(), Log(self._sink), MemoryCache(1))
        self._transport = Transport(Api(self._service, Response(), api_key=None))

    async def warm(self, nowcaster: Nowcaster) -> None:
        """Raises if the model cannot answer."""
        self._service.nowcaster = nowcaster
        for body in (_LONG_PAGE, _MINUTES, _PAGE):
            await self._post(body)
        await self._post(_FOMC | {"previous_statement": EXAMPLE["statement"]}, b"/explain")
        await asyncio.gather(self._post(_FOMC), self._post(_ECB))
        stop = perf_counter() + _ROUNDS_SECONDS
        for _ in range(_ROUNDS):
            if perf_counter() < stop:
                await self.repeat(nowcaster)

    async def repeat(self, nowcaster: Nowcaster) -> None:
        self._service.nowcaster = nowcaster
        await self._post(_ECB)
        await self._post(_FOMC)

    def close(self) -> None:
        self._service.log.close()
        self._sink.close()

    async def _post(self, body: dict[str, Any], path: bytes = b"/nowcast") -> None:
        content = orjson.dumps(body)
        response = await self._transport.exchange(_HEAD % (path, len(content)) + content)
        head, _, answer = response.partition(b"\r\n\r\n")
        if head.split()[1] not in (b"200", b"429"):  # a full queue is warm already
            cause = orjson.loads(answer)["error"]["message"]
            raise UnavailableError(f"the model cannot answer a trial request: {cause}")
