"""A real server on a free loopback port, and a client that adds almost nothing to a round trip."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httptools
import orjson

from ratecast_data.errors import RatecastError

RATECAST = (sys.executable, "-m", "ratecast")
_HOST = "127.0.0.1"
_PATIENCE_S = 120
_READY = re.compile(r'"url": ?"http://[\d.]+:(\d+)"')


class BenchError(RatecastError):
    """A benchmark cannot measure what it is meant to."""


class Connection:
    """One keep-alive HTTP connection, for one thread."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((_HOST, port), _PATIENCE_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._parser = httptools.HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._complete = False

    def send(self, request: bytes) -> tuple[int, bytes]:
        """The status and the body."""
        self._chunks, self._complete = [], False
        self._socket.sendall(request)
        while not self._complete:
            if not (received := self._socket.recv(1 << 16)):
                raise ConnectionResetError("the server closed the connection")
            self._parser.feed_data(received)
        return self._parser.get_status_code(), b"".join(self._chunks)

    def post(self, path: str, body: object) -> Any:
        """From objects to objects. Anything but a success is an error, so that none gets timed."""
        status, answer = self.send(encode_post(path, body))
        if status != 200:
            raise BenchError(f"POST {path} gave {status}: {answer.decode()}")
        return orjson.loads(answer)

    def close(self) -> None:
        self._socket.close()

    # The parser's callbacks.

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._complete = True


def encode_post(path: str, body: object, *headers: str) -> bytes:
    """Bytes go as a file, and anything else as JSON."""
    content, form = (
        (body, "octet-stream") if isinstance(body, bytes) else (orjson.dumps(body), "json")
    )
    fixed = (
        f"Host: {_HOST}",
        f"Content-Type: application/{form}",
        f"Content-Length: {len(content)}",
    )
    return "\r\n".join([f"POST {path} HTTP/1.1", *fixed, *headers, "", ""]).encode() + content


@dataclass(frozen=True)
class Server:
    port: int
    process: "subprocess.Popen[bytes]"
    ready_s: float  # from starting the interpreter

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"


def serving(*flags: str, model: Path | None = None) -> AbstractContextManager[Server]:
    """`ratecast serve` with these flags, and the defaults for the rest."""
    bundle = ("--model", str(model)) if model else ()
    return running(*RATECAST, "serve", "--host", _HOST, "--port", "0", *bundle, *flags)


@contextmanager
def running(*command: str) -> Iterator[Server]:
    """A server that prints its `url` in a line of JSON once it is ready."""
    # The caller's own settings, such as a production Redis, must not reach a benchmark.
    env = {name: value for name, value in os.environ.items() if not name.startswith("RATECAST_")}
    with tempfile.NamedTemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, env=env)
        try:
            while not (ready := _READY.search(Path(log.name).read_text())):
                if process.poll() is not None or time.perf_counter() > started + _PATIENCE_S:
                    raise BenchError("the server did not start")
                time.sleep(0.005)
            yield Server(int(ready[1]), process, time.perf_counter() - started)
        finally:
            process.kill()
            process.wait()


def peak_resident_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
    return int(kibibytes) * 1024 / 1e6
