"""Answers shared between replicas, and the stream of new nowcasts. Both are best effort.

After one failure, requests leave Redis alone until a background ping finds it again.
"""

import asyncio
from collections import deque
from dataclasses import replace
from typing import NoReturn

import orjson
from pydantic import TypeAdapter, ValidationError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from ratecast import __version__
from ratecast.errors import SettingsError
from ratecast.results import Answer, Nowcast
from ratecast.server.logs import Log
from ratecast.server.metrics import Metrics

STREAM = "ratecast:nowcasts"
_RESULTS = f"ratecast:result:{__version__}:"
_STREAM_LENGTH = 10_000
_EXPIRY_SECONDS = 24 * 3600
_BACKLOG = 1_024  # writes
_READ_SECONDS = 0.05  # all that a hung Redis can cost a request
_WRITE_SECONDS = 1.0
_PING_SECONDS = 0.5

_FAULTS = (RedisError, OSError)  # TimeoutError is an OSError
_ANSWER = TypeAdapter(Answer)


class RedisStore:
    def __init__(self, url: str, metrics: Metrics, log: Log) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url, max_connections=16, retry=Retry(NoBackoff(), 0)
            )
        except ValueError:  # its message could quote the password
            raise SettingsError(
                "--redis-url must be a redis://, rediss:// or unix:// URL"
            ) from None
        self._redis = Redis.from_pool(pool)
        self._metrics, self._log = metrics, log
        self._up: bool | None = None
        self._backlog: deque[tuple[str, Answer] | Nowcast] = deque()
        self._has_backlog = asyncio.Event()
        metrics.gauge("redis_up", "Whether Redis is in use", lambda: bool(self._up))

    async def get(self, key: str) -> Answer | None:
        if not self._up:
            return None
        try:
            async with asyncio.timeout(_READ_SECONDS):
                stored = await self._redis.get(_RESULTS + key)
            return _ANSWER.validate_json(stored) if stored else None
        except ValidationError:
            self._metrics.redis_errors.inc()
        except _FAULTS as error:
            self._failed(error)
        return None

    def put(self, key: str, answer: Answer) -> None:
        self._write_later((key, answer))

    def publish(self, nowcast: Nowcast) -> None:
        self._write_later(nowcast)

    async def run(self) -> NoReturn:
        while True:
            self._has_backlog.clear()
            await self.flush()
            if not self._backlog:
                timer = asyncio.get_running_loop().call_later(_PING_SECONDS, self._has_backlog.set)
                await self._has_backlog.wait()
                timer.cancel()

    async def flush(self) -> None:
        """Send the waiting writes, or else a ping."""
        writes = [self._backlog.popleft() for _ in range(len(self._backlog))]
        pipeline = self._redis.pipeline(transaction=False)
        for write in writes:
            if isinstance(write, Nowcast):
                decision = write.decision and replace(write.decision, evidence=None)
                entry = orjson.dumps(replace(write, decision=decision))
                pipeline.xadd(STREAM, {"nowcast": entry}, maxlen=_STREAM_LENGTH)
            else:
                pipeline.set(_RESULTS + write[0], orjson.dumps(write[1]), ex=_EXPIRY_SECONDS)
        try:
            async with asyncio.timeout(_WRITE_SECONDS):
                if not self._up:  # a restarted Redis leaves dead connections in the pool
                    await self._redis.connection_pool.disconnect()
                await (pipeline.execute() if writes else self._redis.ping())
        except _FAULTS as error:
            self._metrics.redis_dropped.inc(len(writes))
            self._failed(error)
        else:
            if not self._up:
                self._log.write("redis", up=True)
            self._up = True

    async def close(self) -> None:
        if self._backlog:
            await self.flush()
        await self._redis.aclose()

    def _write_later(self, write: tuple[str, Answer] | Nowcast) -> None:
        if self._up and len(self._backlog) < _BACKLOG:
            self._backlog.append(write)
            self._has_backlog.set()
        else:
            self._metrics.redis_dropped.inc()

    def _failed(self, error: Exception) -> None:
        self._metrics.redis_errors.inc()
        if self._up is not False:
            self._log.write("redis", up=False, cause=type(error).__name__)
        self._up = False
