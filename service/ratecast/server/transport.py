"""The listening socket, and uvicorn on it."""

import asyncio
import ipaddress
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ratecast.errors import SettingsError
from ratecast.settings import Settings

# Longer than any client's or proxy's, so that a request never meets a closing connection.
_KEEP_ALIVE_SECONDS = 24 * 3600
# libuv accepts one connection from each socket in a turn of the loop. Under overload a turn is
# long, and with one socket new callers would wait seconds for their 429.
_ACCEPTS_PER_TURN = 32
_SHUTDOWN_SECONDS = 25  # within Kubernetes' default grace period


class Transport:
    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            http=HttpToolsProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        config.load()
        # Run step by step, since its own `serve` would take the signals.
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)

    @asynccontextmanager
    async def listening(self, listener: socket.socket) -> AsyncIterator[None]:
        """On leaving, it closes the port and finishes the requests that it has accepted."""
        copies = [listener, *(listener.dup() for _ in range(_ACCEPTS_PER_TURN - 1))]
        await self._server.startup(copies)
        clock = asyncio.create_task(self._server.main_loop())  # keeps the Date header current
        try:
            yield
        finally:
            clock.cancel()
            await self._server.shutdown(copies)

    async def exchange(self, request: bytes) -> bytes:
        """The raw response to a raw request that says `Connection: close`. It needs no port."""
        ours, theirs = socket.socketpair()
        protocol = HttpToolsProtocol(self._server.config, self._server.server_state, {})
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, theirs)
        reader, writer = await asyncio.open_connection(sock=ours)
        try:
            writer.write(request)
            return await reader.read()
        finally:
            writer.close()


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
