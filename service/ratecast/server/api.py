"""The ASGI application: the key, body limits, deadlines, and the routes that compute.

Those routes are answered here, with no framework between the socket and the service. Every other
request goes on to the FastAPI application in `site`.
"""

import asyncio
import hashlib
import hmac
import math
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import perf_counter

import orjson
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ratecast.errors import (
    DeadlineError,
    MethodError,
    OverloadedError,
    TooLargeError,
    UnauthorizedError,
)
from ratecast.nowcaster import new_request_id
from ratecast.results import Batch, Comparison, Explanation, Failure, Nowcast
from ratecast.server.page import PAGE_PATHS
from ratecast.server.requests import BatchRequest, ExplainRequest, NowcastRequest
from ratecast.server.service import Call, Service
from ratecast.server.uploads import ReadRates, ReadStatement
from ratecast_data.errors import InputError

Headers = list[tuple[bytes, bytes]]

OPEN_PATHS = PAGE_PATHS | {"/docs", "/openapi.json", "/livez", "/readyz"}
REQUEST_ID = re.compile(rb"[A-Za-z0-9._:-]{1,64}")

_MEGABYTE = 1 << 20
_WATCH_AFTER_SECONDS = 0.01
_UPLOAD_SECONDS = 60
_HUNG_UP = 499  # as nginx counts it
_ERROR_HEADERS: dict[int, Headers] = {
    401: [(b"www-authenticate", b"Bearer")],
    405: [(b"allow", b"POST")],
    429: [(b"retry-after", b"1")],
    503: [(b"retry-after", b"1")],
}


@dataclass(frozen=True)
class Route:
    summary: str
    request: type[BaseModel] | None
    """None if the body is a file."""
    result: type
    handle: Callable[[Service, bytes, Call], Awaitable[object]]
    megabytes: int = 2
    at_once: float = math.inf


ROUTES = {
    "/nowcast": Route("Nowcast one text", NowcastRequest, Nowcast, Service.nowcast),
    "/nowcast/batch": Route(
        "Nowcast many texts, in order", BatchRequest, Batch, Service.batch, megabytes=16, at_once=4
    ),
    "/explain": Route(
        "Nowcast one text, with reasons and a redline", ExplainRequest, Explanation, Service.explain
    ),
    "/read/statement": Route(
        "A text, HTML or PDF file as clean text",
        None,
        ReadStatement,
        Service.read_statement,
        megabytes=16,
        at_once=4,
    ),
    "/read/rates": Route(
        "A rate file as `rate_history`",
        None,
        ReadRates,
        Service.read_rates,
        megabytes=16,
        at_once=4,
    ),
    "/compare": Route(
        "Time Hyena and Longformer on one text (with --compare)",
        NowcastRequest,
        Comparison,
        Service.compare,
        at_once=4,
    ),
}


class Api:
    def __init__(self, service: Service, site: ASGIApp, api_key: str | None) -> None:
        self.draining = False
        self._service, self._site = service, site
        self._key_digest = api_key and hashlib.sha256(api_key.encode()).digest()
        self._active: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, path, headers = perf_counter(), scope["path"], dict(scope["headers"])
        route = ROUTES.get(path)
        authorized = path in OPEN_PATHS or self._has_key(headers)
        if authorized and route is None:
            return await self._site(scope, receive, send)

        given_id = headers.get(b"x-request-id", b"")
        request_id = given_id.decode() if REQUEST_ID.fullmatch(given_id) else new_request_id()
        call = Call(request_id, started, scope["query_string"])
        try:
            if not authorized or route is None:
                raise UnauthorizedError("send the API key as `Authorization: Bearer KEY`")
            if scope["method"] != "POST":
                raise MethodError(f"{path} takes POST")
            result = await self._answer(path, route, headers, receive, call)
            status, extra = 200, _server_timing(result)
        except ClientDisconnect:
            return self._service.metrics.requests(path, _HUNG_UP).inc()
        except Exception as error:
            problem = self._service.failure(error, call)
            status, result = problem.status, Failure(problem, call.request_id)
            extra = _ERROR_HEADERS.get(status, [])

        body = orjson.dumps(result)
        response_headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
            (b"x-request-id", call.request_id.encode()),
            *extra,
        ]
        if self.draining:
            response_headers.append((b"connection", b"close"))
        await send({"type": "http.response.start", "status": status, "headers": response_headers})
        await send({"type": "http.response.body", "body": body})
        if route:
            self._service.metrics.requests(path, status).inc()
        return None

    def _has_key(self, headers: dict[bytes, bytes]) -> bool:
        if not self._key_digest:
            return True
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        # Digests are of one length, so the time taken does not tell the key's length either.
        matches = hmac.compare_digest(hashlib.sha256(key.strip()).digest(), self._key_digest)
        return matches and scheme.lower() == b"bearer"

    async def _answer(
        self, path: str, route: Route, headers: dict[bytes, bytes], receive: Receive, call: Call
    ) -> object:
        """The route's result, unless the deadline passes or the caller hangs up first."""
        self._service.refuse_if_flooded()
        if self._active[path] >= route.at_once:
            raise OverloadedError(f"{path} is serving {route.at_once} requests already")
        allowed = _deadline_seconds(headers.get(b"x-deadline-ms"))
        self._active[path] += 1
        try:
            async with asyncio.timeout(allowed) as limit:
                body = await _read_body(receive, headers, route.megabytes)
                with _HangUpWatch(receive, limit):
                    result = await route.handle(self._service, body, call)
        except TimeoutError:
            if not limit.expired():
                raise
        else:
            if allowed is None or perf_counter() - call.started <= allowed:
                return result
        finally:
            self._active[path] -= 1
        raise DeadlineError("the deadline in X-Deadline-Ms has passed")


class _HangUpWatch:
    """Ends the work of a caller who has gone. It starts late, so a quick answer needs no task."""

    def __init__(self, receive: Receive, limit: asyncio.Timeout) -> None:
        self._receive, self._limit = receive, limit
        self._task: asyncio.Task[None] | None = None

    def __enter__(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, self._start)

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._task and not self._task.cancel():
            raise ClientDisconnect

    def _start(self) -> None:
        self._task = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        await self._receive()  # after the body, the only message left is the disconnect
        if not self._limit.expired():
            self._limit.reschedule(0)


def _deadline_seconds(header: bytes | None) -> float | None:
    if header is None:
        return None
    try:
        milliseconds = float(header)
    except ValueError:
        milliseconds = math.nan
    if not math.isfinite(milliseconds):
        raise InputError("X-Deadline-Ms", "must be a number of milliseconds")
    if milliseconds <= 0:
        raise DeadlineError("the deadline in X-Deadline-Ms has passed")
    return milliseconds / 1000


async def _read_body(receive: Receive, headers: dict[bytes, bytes], megabytes: int) -> bytes:
    declared, size, chunks = int(headers.get(b"content-length", 0)), 0, []
    limit = megabytes * _MEGABYTE
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while max(declared, size) <= limit:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(message["body"])
                size += len(message["body"])
                if not message["more_body"] and size <= limit:
                    return b"".join(chunks)
    except TimeoutError:
        raise DeadlineError(f"the body did not arrive within {_UPLOAD_SECONDS} s") from None
    raise TooLargeError(f"the body is over {megabytes} MB")


def _server_timing(result: object) -> Headers:
    if isinstance(result, Explanation):
        result = result.nowcast
    if not isinstance(result, Nowcast):
        return []
    ms = result.latency_ms
    stages = b"total;dur=%.3f, preprocess;dur=%.3f, queue;dur=%.3f, inference;dur=%.3f"
    return [(b"server-timing", stages % (ms.total, ms.preprocess, ms.queue, ms.inference))]
