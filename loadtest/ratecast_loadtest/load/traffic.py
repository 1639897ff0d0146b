"""A load generator lean enough to share cores with the server: one thread, and bytes made ahead."""

import select
import selectors
import socket
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from time import perf_counter
from typing import Self

import httptools
import numpy as np
from numpy.typing import NDArray

from ratecast_export.timing import Timing

Times = NDArray[np.float64]

SATURATING_CLIENTS = 16
NO_REPLY = 0  # the status of a request whose connection was refused, dropped or left silent
_PATIENCE_SECONDS = 10.0
_MOST_UNANSWERED = 900  # under the usual limit of open files
_TOO_LATE_SECONDS = 0.1


def even(rate: float, seconds: float) -> Times:
    return np.arange(round(rate * seconds)) / rate


def poisson(rate: float, seconds: float) -> Times:
    return np.sort(np.random.default_rng(0).uniform(0, seconds, round(rate * seconds)))


@dataclass(frozen=True)
class Replies:
    """One entry a request. Times are on the clock of `perf_counter`."""

    sent: Times
    done: Times
    status: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.sent)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(self.sent[chosen], self.done[chosen], self.status[chosen])

    def sent_between(self, start: float, end: float) -> Self:
        return self.where((start <= self.sent) & (self.sent < end))

    def having(self, status: int) -> Self:
        return self.where(self.status == status)

    @property
    def failed(self) -> int:
        return int((self.status != 200).sum())

    @property
    def milliseconds(self) -> Times:
        return 1e3 * (self.done - self.sent)

    @property
    def timing(self) -> Timing:
        return Timing.of(self.milliseconds.tolist())

    @property
    def offered(self) -> float:
        """Requests a second that were really sent."""
        return float((len(self) - 1) / np.ptp(self.sent))

    @property
    def answered(self) -> float:
        """Successes a second."""
        return float((len(self) - self.failed) / (self.done.max() - self.sent.min()))

    def summary(self) -> dict[str, float]:
        return asdict(self.timing) | {"offered": self.offered, "failed": self.failed}


class _Connection:
    def __init__(self, address: tuple[str, int]) -> None:
        self.socket = socket.create_connection(address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.parser = httptools.HttpResponseParser(self)
        self.sent: float | None = None
        self.complete = self.reusable = False

    def on_message_complete(self) -> None:
        self.complete, self.reusable = True, self.parser.should_keep_alive()


class Traffic:
    """Kept-alive connections to one server. More are opened as they are needed."""

    def __init__(self, port: int, connections: int = 1) -> None:
        self._address = ("127.0.0.1", port)
        self._selector = selectors.DefaultSelector()
        self._idle = [self._connect() for _ in range(connections)]
        self._busy: set[_Connection] = set()
        self._rows: list[tuple[float, float, int]] = []

    def closed_loop(
        self, requests: Iterator[bytes], clients: int = 1, seconds: float = 3600
    ) -> Replies:
        """Each client sends its next request on a reply, until the requests or the seconds end."""
        end = perf_counter() + seconds
        for request in requests:
            self._send(request)
            self._wait_for(clients - 1)
            if perf_counter() >= end:
                break
        return self._finish()

    def open_loop(self, requests: Iterator[bytes], times: Times) -> Replies:
        """Send on schedule, whatever the server does. What cannot be sent shows in `offered`."""
        start = perf_counter()
        for due in (start + times).tolist():
            self._receive(0)
            while (left := due - perf_counter()) > 0:
                # The selector's own timeout is rounded up to a millisecond.
                if select.select([self._selector], [], [], left)[0]:
                    self._receive(0)
            if len(self._busy) < _MOST_UNANSWERED and left > -_TOO_LATE_SECONDS:
                self._send(next(requests))
        return self._finish()

    def capacity(self, requests: Iterator[bytes], seconds: float) -> float:
        """Answers a second, with enough clients to keep every worker busy."""
        return self.closed_loop(requests, SATURATING_CLIENTS, seconds).answered

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in (*self._idle, *self._busy):
            connection.socket.close()
        self._selector.close()

    def _connect(self) -> _Connection:
        connection = _Connection(self._address)
        self._selector.register(connection.socket, selectors.EVENT_READ, connection)
        return connection

    def _send(self, request: bytes) -> None:
        sent = perf_counter()
        try:
            connection = self._idle.pop() if self._idle else self._connect()
        except ConnectionError:
            return self._rows.append((sent, perf_counter(), NO_REPLY))
        connection.sent, connection.complete, connection.reusable = sent, False, False
        self._busy.add(connection)
        try:
            return connection.socket.sendall(request)
        except ConnectionError:
            return self._settle(connection, NO_REPLY)

    def _receive(self, timeout: float) -> bool:
        events = self._selector.select(timeout)
        for key, _ in events:
            connection: _Connection = key.data
            try:
                data = connection.socket.recv(1 << 16)
            except ConnectionError:
                data = b""
            if connection.sent is None:  # closed while idle
                self._idle.remove(connection)
                self._drop(connection)
            elif not data:
                self._settle(connection, NO_REPLY)
            else:
                connection.parser.feed_data(data)
                if connection.complete:
                    self._settle(connection, connection.parser.get_status_code())
        return bool(events)

    def _settle(self, connection: _Connection, status: int) -> None:
        assert connection.sent is not None
        self._rows.append((connection.sent, perf_counter(), status))
        connection.sent = None
        self._busy.remove(connection)
        if connection.reusable:
            self._idle.append(connection)
        else:
            self._drop(connection)

    def _drop(self, connection: _Connection) -> None:
        self._selector.unregister(connection.socket)
        connection.socket.close()

    def _wait_for(self, unanswered: int) -> None:
        while len(self._busy) > unanswered:
            if not self._receive(_PATIENCE_SECONDS):
                for connection in list(self._busy):
                    self._settle(connection, NO_REPLY)

    def _finish(self) -> Replies:
        self._wait_for(0)
        sent, done, status = np.array(sorted(self._rows)).reshape(-1, 3).T
        self._rows = []
        return Replies(sent, done, status.astype(np.int64))
