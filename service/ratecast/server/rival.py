"""Longformer, in a low-priority process of its own: it shares no queue and no GIL with nowcasts."""

import asyncio
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from time import perf_counter

from ratecast.errors import UnavailableError
from ratecast.results import Contender
from ratecast_data.errors import RatecastError
from ratecast_data.text import clean


class Rival:
    def __init__(self, source: str | None) -> None:
        self._source = source
        self._courier = ThreadPoolExecutor(1, "rival")
        self._start()

    async def read(self, statement: str) -> Contender:
        return await asyncio.wrap_future(self._courier.submit(self._ask, statement))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._courier.shutdown(cancel_futures=True)
        self._pipe.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_answer, args=(theirs, self._source), daemon=True)
        with theirs:
            self._process.start()
        if error := self._pipe.recv():
            raise error

    def _ask(self, statement: str) -> Contender:
        try:
            if not self._process.is_alive():
                self._start()
            self._pipe.send(statement)
            contender: Contender = self._pipe.recv()
        except (EOFError, OSError):
            raise UnavailableError("Longformer stopped; the next request restarts it") from None
        return contender


def _answer(pipe: Connection, source: str | None) -> None:
    # A terminal's signals are for the server, which ends this process itself.
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    os.nice(19)
    try:
        from ratecast_model.longformer import Longformer

        longformer = Longformer.load(source)
        longformer.read("The first pass is slower than the rest.")
    except (ModuleNotFoundError, RatecastError) as error:
        return pipe.send(error)
    pipe.send(None)
    with suppress(EOFError, OSError):
        while True:
            text = clean(pipe.recv())
            started = perf_counter()
            reading = longformer.read(text)
            milliseconds = round(1000 * (perf_counter() - started), 3)
            pipe.send(
                Contender(
                    milliseconds,
                    reading.tokens,
                    longformer.parameters,
                    reading.truncated,
                    reading.probabilities,
                )
            )
