"""The server's life: start warm, stay warm, reload on SIGHUP, and drain on SIGTERM."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from time import perf_counter
from typing import NoReturn

import uvloop
from prometheus_client import disable_created_metrics

from ratecast import __version__
from ratecast.errors import ServiceError
from ratecast.nowcaster import Nowcaster
from ratecast.server.api import Api
from ratecast.server.cache import MemoryCache
from ratecast.server.logs import Log, trace
from ratecast.server.metrics import Metrics
from ratecast.server.pacing import paced
from ratecast.server.rehearsal import Rehearsal
from ratecast.server.rival import longformer_rival
from ratecast.server.scheduler import Scheduler
from ratecast.server.service import Service
from ratecast.server.site import create_site
from ratecast.server.transport import Transport, bind, url_of
from ratecast.settings import Settings
from ratecast_data.errors import RatecastError

# The longest that a batch or a reload keeps the GIL from a statement. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005
_TICK_SECONDS = 0.5
_RELEASE_SECONDS = 1.0
_KEEP_WARM_SHARE = 0.01  # of the time


def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. This takes over the process's signals and logging."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is a model to replace
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # a full collection then skips the imported modules, and is brief
    disable_created_metrics()  # type: ignore[no-untyped-call]
    with (
        bind(settings) as listener,
        open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as stdout,
        closing(Log(stdout)) as log,
    ):
        logging.basicConfig(handlers=[log])
        uvloop.run(_serve(settings, listener, log))
        log.write("stopped")


async def _serve(settings: Settings, listener: socket.socket, log: Log) -> None:
    server = Server(settings, _load(settings), log)
    async with server.running(listener):
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, server.reload)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, server.stop)
        await server.stopping.wait()


def _load(settings: Settings) -> Nowcaster:
    return Nowcaster(settings.model, settings.engine, settings.threads)


class Server:
    def __init__(self, settings: Settings, nowcaster: Nowcaster, log: Log) -> None:
        self.stopping = asyncio.Event()
        self._settings, self._log = settings, log
        self._reload_wanted = asyncio.Event()
        self._model_in_use = asyncio.Lock()

        scheduler, metrics = Scheduler(settings), Metrics()
        cache = None if settings.no_cache else MemoryCache(settings.cache_size)
        self.service = service = Service(nowcaster, scheduler, metrics, log, cache)
        site = create_site(service, self.ready, settings)
        self._api = Api(service, site, settings.api_key)
        self._rehearsal = Rehearsal(nowcaster, scheduler)
        metrics.watch(lambda: service.nowcaster.info, scheduler.lanes, log)
        metrics.gauge("ready", "What /readyz says", self.ready)
        metrics.gauge("cache_entries", "Answers in memory", lambda: len(cache or ()))

    def ready(self) -> bool:
        return self.service.scheduler.check() and not self.stopping.is_set()

    def reload(self) -> None:
        self._reload_wanted.set()

    def stop(self) -> None:
        self._api.draining = True
        self.stopping.set()

    @asynccontextmanager
    async def running(self, listener: socket.socket) -> AsyncIterator[None]:
        """Listens only once warm. On leaving, it finishes the requests that it has accepted."""
        settings, service = self._settings, self.service
        async with AsyncExitStack() as stack:
            stack.callback(service.scheduler.close)
            stack.callback(service.parser.close)
            stack.callback(service.uploads.close)
            stack.callback(self._rehearsal.close)
            chores = [self._reload_when_asked, self._keep_warm, self._watch_workers]
            if settings.redis_url:
                from ratecast.server.redis_store import RedisStore

                service.redis = RedisStore(settings.redis_url, service.metrics, self._log)
                stack.push_async_callback(service.redis.close)
                await service.redis.flush()
                chores.append(service.redis.run)
            if settings.compare:
                service.rival = stack.enter_context(closing(longformer_rival(settings.longformer)))
                service.rival.start()
                for name in ("hyena", "longformer"):
                    service.metrics.expect("compare", name)
            service.nowcaster.engine.warm()
            await self._rehearsal.warm(service.nowcaster)
            for chore in chores:
                stack.callback(asyncio.create_task(chore()).cancel)

            await stack.enter_async_context(Transport(self._api).listening(listener))
            self._log.write(
                "ready", url=url_of(listener), model=service.nowcaster.info, version=__version__
            )
            yield
            self.stop()
            await asyncio.sleep(settings.drain_seconds)

    async def _reload_when_asked(self) -> NoReturn:
        settings, service = self._settings, self.service
        while True:
            await self._reload_wanted.wait()
            self._reload_wanted.clear()
            try:
                nowcaster = await asyncio.to_thread(paced, partial(_load, settings))
                await asyncio.to_thread(paced, nowcaster.engine.warm)
                async with self._model_in_use:
                    await self._rehearsal.warm(nowcaster)
            except Exception as error:
                cause = {"cause": str(error)} if isinstance(error, RatecastError) else trace(error)
                self._log.write("reload", outcome="failed", **cause)
                service.metrics.reloads("failed").inc()
            else:
                service.nowcaster = nowcaster
                self._log.write("reload", outcome="ok", model=nowcaster.info)
                service.metrics.reloads("ok").inc()
            # An engine is a reference cycle. By then its last requests have ended.
            asyncio.get_running_loop().call_later(_RELEASE_SECONDS, gc.collect)

    async def _keep_warm(self) -> NoReturn:
        """Over hours of silence, the system would page the model out."""
        lane, pause = self.service.scheduler.lanes[0], _TICK_SECONDS
        while True:
            busy_before = lane.busy_seconds
            await asyncio.sleep(pause)
            if lane.busy_seconds == busy_before:
                async with self._model_in_use:
                    started = perf_counter()
                    with suppress(ServiceError, OSError):  # the probes report a failed worker
                        await self._rehearsal.repeat(self.service.nowcaster)
                    pause = max(_TICK_SECONDS, (perf_counter() - started) / _KEEP_WARM_SHARE)

    async def _watch_workers(self) -> NoReturn:
        was_well = True
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if (well := self.service.scheduler.check()) != was_well:
                self._log.write("workers", well=well)
            was_well = well
