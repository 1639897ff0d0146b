"""Clients of the HTTP service. `_Exchange` holds the logic; each client only sends and sleeps."""

import asyncio
import json
import random
import time
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Generic, Self, TypeVar, Unpack

import httpx
import numpy as np
from pydantic import TypeAdapter, ValidationError

from ratecast.errors import STATUSES, DeadlineError, Problem, ServiceError, UnavailableError
from ratecast.query import Options, RateHistory
from ratecast.results import Batch, Comparison, Explanation, FailedItem, Failure, ModelCard, Nowcast
from ratecast_data.errors import InputError, RatecastError

_Result = TypeVar("_Result")
_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)

_NOWCAST, _BATCH, _COMPARISON = TypeAdapter(Nowcast), TypeAdapter(Batch), TypeAdapter(Comparison)
_CARD, _FAILURE = TypeAdapter(ModelCard), TypeAdapter(Failure)
_EXPLANATION = TypeAdapter(Explanation)

# Load balancers forget a connection, in silence, after as little as four idle minutes.
_LIMITS = httpx.Limits(max_connections=100, keepalive_expiry=200)
_WORTH_RETRYING = (429, 502, 503)
_BACKOFF_SECONDS = 0.05
_PROXY_CODES = {status: code for code, status in STATUSES.items()} | {502: UnavailableError.code}


class Item(Options):
    statement: str
    rate_history: RateHistory


class _Exchange(Generic[_Result]):
    """One call through all its attempts. A request changes nothing, so it is safe to repeat."""

    def __init__(
        self, request: httpx.Request, shape: TypeAdapter[_Result], deadline: float, retries: int
    ) -> None:
        self._request, self._shape, self._retries = request, shape, retries
        self._ends = time.monotonic() + deadline
        self._failures = 0

    def attempt(self) -> httpx.Request:
        """The request, bounded at both ends of the connection by the time that is left."""
        left = self._ends - time.monotonic()
        if left <= 0:
            raise DeadlineError("the deadline passed before the request was sent")
        self._request.headers["X-Deadline-Ms"] = f"{1000 * left:.3f}"
        self._request.extensions["timeout"] = httpx.Timeout(left).as_dict()
        return self._request

    def result(self, response: httpx.Response) -> _Result:
        try:
            return self._shape.validate_json(response.content)
        except ValidationError:
            raise ServiceError(f"{self._place} did not answer as Ratecast does") from None

    def pause_after(self, failure: httpx.HTTPError) -> float:
        """The seconds to wait before another attempt. Raises if there is to be none."""
        # A dropped connection is first retried at once: another replica is probably listening.
        pause = _BACKOFF_SECONDS * (2.0**self._failures - 1)
        self._failures += 1
        error: RatecastError
        if isinstance(failure, httpx.TimeoutException):
            raise DeadlineError(f"{self._place} did not answer within the deadline") from failure
        if isinstance(failure, httpx.HTTPStatusError):
            error, asked = self._error_in(failure.response), failure.response.headers
            if failure.response.status_code not in _WORTH_RETRYING:
                raise error from None
            if (seconds := asked.get("Retry-After", "")).isdecimal():
                pause = max(pause, int(seconds))
        else:
            error = UnavailableError(f"cannot reach {self._place}: {type(failure).__name__}")
        pause *= random.uniform(1, 1.25)  # clients that were refused together return apart
        if self._failures > self._retries or time.monotonic() + pause >= self._ends:
            raise error from failure
        return pause

    def _error_in(self, response: httpx.Response) -> RatecastError:
        try:
            problem = _FAILURE.validate_json(response.content).error
        except ValidationError:  # a proxy's own page
            code = _PROXY_CODES.get(response.status_code, ServiceError.code)
            problem = Problem(code, f"{self._place} answered {response.status_code}")
        error = problem.to_error()
        if request_id := response.headers.get("X-Request-Id"):
            error.add_note(f"request_id: {request_id}")
        return error

    @property
    def _place(self) -> str:
        return self._request.url.netloc.decode()  # which leaves out any password


class _Base(Generic[_Http]):
    _http_type: type[_Http]

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        deadline: float = 30.0,
        retries: int = 2,
    ) -> None:
        """`deadline` is the seconds that a call may take, with its retries and their pauses."""
        if not url.startswith(("http://", "https://")):
            raise InputError("url", "must start with http:// or https://")
        headers = {"Content-Type": "application/json"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        self._http: _Http = self._http_type(base_url=url, headers=headers, limits=_LIMITS)
        self._deadline, self._retries = deadline, retries

    def _exchange(
        self, path: str, body: object, shape: TypeAdapter[_Result], deadline: float | None
    ) -> _Exchange[_Result]:
        if body is None:
            request = self._http.build_request("GET", path)
        else:
            # Not orjson: it writes NaN as null, which the service would read as "not given".
            content = json.dumps(body, default=_plain)
            request = self._http.build_request("POST", path, content=content)
        seconds = self._deadline if deadline is None else deadline
        return _Exchange(request, shape, seconds, self._retries)


class Client(_Base[httpx.Client]):
    """Takes, returns and raises what `Nowcaster` does. Threads may share one."""

    _http_type = httpx.Client

    def nowcast(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        deadline: float | None = None,
        **options: Unpack[Options],
    ) -> Nowcast:
        return self._call("/nowcast", _body(statement, rate_history, **options), _NOWCAST, deadline)

    def batch(
        self, items: Iterable[Item], *, deadline: float | None = None
    ) -> list[Nowcast | FailedItem]:
        """Up to 256 items, answered in order. A bad one fails alone."""
        return self._call("/nowcast/batch", _batch_body(items), _BATCH, deadline).results

    def explain(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        previous_statement: str | None = None,
        deadline: float | None = None,
        **options: Unpack[Options],
    ) -> Explanation:
        body = _body(statement, rate_history, **options)
        body["previous_statement"] = previous_statement
        return self._call("/explain", body, _EXPLANATION, deadline)

    def compare(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        deadline: float | None = None,
        **options: Unpack[Options],
    ) -> Comparison:
        body = _body(statement, rate_history, **options)
        return self._call("/compare", body, _COMPARISON, deadline)

    def model(self, *, deadline: float | None = None) -> ModelCard:
        return self._call("/model", None, _CARD, deadline)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(
        self, path: str, body: object, shape: TypeAdapter[_Result], deadline: float | None
    ) -> _Result:
        exchange = self._exchange(path, body, shape, deadline)
        while True:
            try:
                return exchange.result(self._http.send(exchange.attempt()).raise_for_status())
            except httpx.HTTPError as failure:
                time.sleep(exchange.pause_after(failure))


class AsyncClient(_Base[httpx.AsyncClient]):
    """`Client`, for asyncio. Cancelling a call hangs up, and the service then drops its work."""

    _http_type = httpx.AsyncClient

    async def nowcast(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        deadline: float | None = None,
        **options: Unpack[Options],
    ) -> Nowcast:
        body = _body(statement, rate_history, **options)
        return await self._call("/nowcast", body, _NOWCAST, deadline)

    async def batch(
        self, items: Iterable[Item], *, deadline: float | None = None
    ) -> list[Nowcast | FailedItem]:
        return (await self._call("/nowcast/batch", _batch_body(items), _BATCH, deadline)).results

    async def explain(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        previous_statement: str | None = None,
        deadline: float | None = None,
        **options: Unpack[Options],
    ) -> Explanation:
        body = _body(statement, rate_history, **options)
        body["previous_statement"] = previous_statement
        return await self._call("/explain", body, _EXPLANATION, deadline)

    async def compare(
        self,
        statement: str,
        rate_history: RateHistory,
        *,
        deadline: float | None = None,
        **options: Unpack[Options],
    ) -> Comparison:
        body = _body(statement, rate_history, **options)
        return await self._call("/compare", body, _COMPARISON, deadline)

    async def model(self, *, deadline: float | None = None) -> ModelCard:
        return await self._call("/model", None, _CARD, deadline)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(
        self, path: str, body: object, shape: TypeAdapter[_Result], deadline: float | None
    ) -> _Result:
        exchange = self._exchange(path, body, shape, deadline)
        while True:
            try:
                response = await self._http.send(exchange.attempt())
                return exchange.result(response.raise_for_status())
            except httpx.HTTPError as failure:
                await asyncio.sleep(exchange.pause_after(failure))


def _body(statement: str, rate_history: Any, **options: Unpack[Options]) -> dict[str, Any]:
    """The service judges every value, so its checks and their messages exist once."""
    history = rate_history.tolist() if isinstance(rate_history, np.ndarray) else rate_history
    if isinstance(history, list | tuple):
        history = [_point(point) for point in history]
    return {"statement": statement, "rate_history": history, **options}


def _batch_body(items: Iterable[Item]) -> Mapping[str, object]:
    return {"items": [_body(**item) for item in items]}


def _point(point: object) -> object:
    if not isinstance(point, tuple | list) or len(point) != 2:
        return point
    day, rate = point
    return {"date": day.isoformat() if type(day) is date else day, "rate": rate}


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()[:10]  # a datetime's day
    if isinstance(value, np.generic):
        return value.item()
    raise InputError("body", f"a {type(value).__name__} cannot be sent as JSON")
