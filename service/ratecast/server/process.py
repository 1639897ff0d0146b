"""Work that would hold the GIL for long, done in a child process."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from operator import call
from typing import Any, Generic, TypeVar

from ratecast.errors import Problem, UnavailableError
from ratecast_data.errors import RatecastError

_Question = TypeVar("_Question")
_Reply = TypeVar("_Reply")


class Child(Generic[_Question, _Reply]):
    """Calls, in the child, the function that `build` returns there. It starts on first use."""

    def __init__(self, build: Callable[[], Callable[[_Question], _Reply]], niceness: int) -> None:
        self._build, self._niceness = build, niceness
        self._lock = threading.Lock()
        self._courier = ThreadPoolExecutor(1)
        self._running: tuple[BaseProcess, Connection] | None = None

    def start(self) -> Connection:
        """Start the child, unless it is running. This replaces one that has died."""
        if self._running and self._running[0].is_alive():
            return self._running[1]
        self.close()
        context = multiprocessing.get_context("spawn")
        pipe, theirs = context.Pipe()
        arguments = (theirs, self._build, self._niceness)
        process = context.Process(target=_reply, args=arguments, daemon=True)
        with theirs:
            process.start()
        self._running = process, pipe
        if error := pipe.recv():
            raise error
        return pipe

    def ask(self, question: _Question) -> _Reply:
        """Blocks. Safe to call from several threads."""
        with self._lock:
            try:
                pipe = self.start()
                pipe.send(question)
                reply: _Reply | Problem = pipe.recv()
            except (EOFError, OSError):
                raise UnavailableError("a worker process died, and will be replaced") from None
        if isinstance(reply, Problem):
            raise reply.to_error()
        return reply

    async def ask_async(self, question: _Question) -> _Reply:
        return await asyncio.wrap_future(self._courier.submit(self.ask, question))

    def close(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join()
            pipe.close()


def task_runner(niceness: int) -> Child[Callable[[], Any], Any]:
    """A child that calls whatever it is sent."""
    return Child(_caller, niceness)


def _caller() -> Callable[[Callable[[], Any]], Any]:
    return call


def _reply(pipe: Connection, build: Callable[[], Callable[[Any], object]], niceness: int) -> None:
    # A signal to the process group is for the server, which needs this process while it drains.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    os.nice(niceness)
    with suppress(EOFError, OSError):  # the server has gone
        try:
            answer = build()
        except (ModuleNotFoundError, RatecastError) as error:
            return pipe.send(error)
        pipe.send(None)
        while True:
            question = pipe.recv()
            try:
                reply = answer(question)
            except Exception as error:
                reply = Problem.of(error)
            pipe.send(reply)
