"""The server's life: start warm, stay warm, reload on SIGHUP, and drain on SIGTERM."""

import asyncio
import gc
import ipaddress
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from time import perf_counter
from typing import NoReturn

import uvicorn
import uvloop
from prometheus_client import disable_created_metrics

from ratecast import __version__
from ratecast.errors import ServiceError, SettingsError
from ratecast.nowcaster import Nowcaster
from ratecast.server.api import Api
from ratecast.server.cache import MemoryCache
from ratecast.server.logs import Log, trace
from ratecast.server.metrics import Metrics
from ratecast.server.rehearsal import Rehearsal
from ratecast.server.rival import longformer_rival
from ratecast.server.scheduler import Scheduler
from ratecast.server.service import Service
from ratecast.server.site import create_site
from ratecast.settings import Settings
from ratecast_data.errors import RatecastError

# Longer than any client's or proxy's, so that a request never meets a closing connection.
_KEEP_ALIVE_SECONDS = 24 * 3600
_SHUTDOWN_SECONDS = 25  # within Kubernetes' default grace period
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
        site = create_site(service, self.ready, has_key=bool(settings.api_key))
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
            stack.callback(service.splitter.close)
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
            await self._rehearsal.warm(service.nowcaster)
            for chore in chores:
                stack.callback(asyncio.create_task(chore()).cancel)

            http = _Uvicorn(self._api)
            serving = asyncio.create_task(http.serve([listener]))
            listener.listen(http.config.backlog)
            model = service.nowcaster.info
            self._log.write("ready", url=url_of(listener), model=model, version=__version__)
            try:
                yield
            finally:
                self.stop()
                await asyncio.sleep(settings.drain_seconds)
                http.should_exit = True
                await serving

    async def _reload_when_asked(self) -> NoReturn:
        settings, service = self._settings, self.service
        while True:
            await self._reload_wanted.wait()
            self._reload_wanted.clear()
            try:
                nowcaster = await asyncio.to_thread(_load, settings)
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
                    with suppress(ServiceError):  # the probes report a failed worker
                        await self._rehearsal.repeat(self.service.nowcaster)
                    pause = max(_TICK_SECONDS, (perf_counter() - started) / _KEEP_WARM_SHARE)

    async def _watch_workers(self) -> NoReturn:
        was_well = True
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if (well := self.service.scheduler.check()) != was_well:
                self._log.write("workers", well=well)
            was_well = well


class _Uvicorn(uvicorn.Server):
    def __init__(self, app: Api) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Server drains first, and uvicorn would not


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def bind(settings: Settings) -> socket.socket:
    """Bound before the model loads, so that a wrong address fails at once; not yet listening."""
    place = f"{settings.host}:{settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SettingsError(f"cannot listen on {place}: no such host") from None
    family, kind, protocol, _, address = min(found)  # IPv4 first
    guarded = settings.api_key or settings.allow_unauthenticated
    if not guarded and not ipaddress.ip_address(address[0]).is_loopback:
        raise SettingsError(
            f"{settings.host} is open to other machines: set RATECAST_API_KEY, or pass"
            " --allow-unauthenticated"
        )
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # finds vanished clients
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise SettingsError(f"cannot listen on {place}: {error.strerror}") from None
    return listener
