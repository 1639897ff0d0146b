"""JSON lines. A thread writes them, so that a slow reader never holds up a request."""

import logging
import threading
import traceback
from collections import deque
from datetime import UTC, datetime
from typing import BinaryIO

import orjson

_BACKLOG = 20_000  # lines
_PAUSE_SECONDS = 0.05  # under load, one write carries many lines


class Log(logging.Handler):
    """Also a handler, so that the libraries' records come out in the same form."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__()
        self.dropped = 0
        self._stream = stream
        self._lines: deque[bytes] = deque()
        self._has_lines, self._stopping = threading.Event(), threading.Event()
        self._writer = threading.Thread(target=self._write_lines, name="log", daemon=True)
        self._writer.start()

    def write(self, event: str, **fields: object) -> None:
        if len(self._lines) >= _BACKLOG:
            self.dropped += 1
            return
        record = {"time": datetime.now(UTC), "event": event, **fields}
        # orjson leaves spare room in its result; adding the newline makes an exact copy.
        self._lines.append(orjson.dumps(record, option=orjson.OPT_UTC_Z) + b"\n")
        if not self._has_lines.is_set():
            self._has_lines.set()

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self.write(
            "log",
            level=record.levelname.lower(),
            logger=record.name,
            message=record.getMessage().partition("\n")[0],
            **(trace(error) if error else {}),
        )

    def close(self) -> None:
        self._stopping.set()
        self._has_lines.set()
        self._writer.join(timeout=1)
        super().close()

    def _write_lines(self) -> None:
        while self._lines or not self._stopping.is_set():
            self._has_lines.wait()
            self._stopping.wait(_PAUSE_SECONDS)
            if not self._stopping.is_set():
                self._has_lines.clear()
            lines = [self._lines.popleft() for _ in range(len(self._lines))]
            unwritten = memoryview(b"".join(lines))
            try:
                while unwritten:
                    unwritten = unwritten[self._stream.write(unwritten) :]
            except OSError:
                self.dropped += len(lines)


def trace(error: BaseException) -> dict[str, object]:
    """Where an exception arose, without its message, which could quote the text."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [f"{frame.f_code.co_filename}:{line}" for frame, line in frames]
    return {"exception": type(error).__name__, "traceback": places}
