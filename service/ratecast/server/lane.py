"""A bounded queue with its own threads."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Generic, NoReturn, Protocol, TypeVar

from ratecast.errors import OverloadedError

# At this many refusals in this long, sending them takes much of a core and of the GIL.
_FLOOD_REFUSALS, _FLOOD_SECONDS = 200, 0.1


class Queued(Protocol):
    reserved: bool
    """Its sender limits itself, so it takes no place in the queue."""


_Job = TypeVar("_Job", bound=Queued)


@dataclass(eq=False)
class Worker(Generic[_Job]):
    thread: threading.Thread = field(init=False)
    asleep: threading.Lock = field(default_factory=threading.Lock)
    busy_since: float | None = None
    jobs: list[_Job] = field(default_factory=list)


class Lane(Generic[_Job]):
    """`serve` gets a list that holds one job, and may add more to it with `take_if`."""

    def __init__(
        self,
        name: str,
        serve: Callable[["Lane[_Job]", list[_Job]], None],
        workers: int,
        capacity: int,
        niceness: int = 0,
    ) -> None:
        self.name, self.capacity = name, capacity
        self.depth = 0
        self.busy_seconds = 0.0
        self._serve, self._niceness = serve, niceness
        self._lock = threading.Lock()
        self._waiting: deque[_Job] = deque()
        # A stack: the thread that ran last has the warmest caches.
        self._idle: list[Worker[_Job]] = []
        self._refusals = deque([-math.inf] * _FLOOD_REFUSALS, _FLOOD_REFUSALS)
        self._closed = False
        self.workers = [Worker[_Job]() for _ in range(workers)]
        for worker in self.workers:
            worker.asleep.acquire()
            worker.thread = threading.Thread(None, self._work, name, (worker,), daemon=True)
            worker.thread.start()

    def put(self, job: _Job) -> None:
        with self._lock:
            if not job.reserved:
                if self.depth >= self.capacity:
                    self._refuse()
                self.depth += 1
            self._waiting.append(job)
            self._wake()

    def refuse_if_flooded(self, admitted: int) -> None:
        """Spares the reading of a request that has no place. Not all `admitted` are queued yet.

        A flood gets a quarter of the places: more would only delay the answers and the recovery.
        """
        if max(self.depth, admitted) >= self.capacity / 4 and self._flooded():
            self._refuse()

    def take_if(self, wanted: Callable[[_Job], bool]) -> _Job | None:
        with self._lock:
            return self._pop() if self._waiting and wanted(self._waiting[0]) else None

    def withdraw(self, job: _Job) -> None:
        with self._lock, suppress(ValueError):  # a worker may have it already
            self._waiting.remove(job)
            self.depth -= not job.reserved

    def failed_workers(self, stall_seconds: float) -> list[Worker[_Job]]:
        now = perf_counter()
        return [
            worker
            for worker in self.workers
            if not worker.thread.is_alive() or now - (worker.busy_since or now) > stall_seconds
        ]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().asleep.release()

    def _refuse(self) -> NoReturn:
        self._refusals.append(perf_counter())
        raise OverloadedError(f"the {self.name} queue is full")

    def _flooded(self) -> bool:
        return perf_counter() - self._refusals[0] < _FLOOD_SECONDS

    def _places(self) -> int:
        """How many more workers may run. In a flood half rest, so that refusals stay quick."""
        return len(self._idle) - (len(self.workers) // 2 if self._flooded() else 0)

    def _wake(self) -> None:
        if self._places() > 0:
            self._idle.pop().asleep.release()

    def _pop(self) -> _Job:
        job = self._waiting.popleft()
        self.depth -= not job.reserved
        return job

    def _work(self, worker: Worker[_Job]) -> None:
        if self._niceness and sys.platform == "linux":  # elsewhere it would slow the whole process
            os.nice(self._niceness)
        while True:
            with self._lock:
                now = perf_counter()
                self.busy_seconds += now - (worker.busy_since or now)
                if self._closed:
                    return
                if self._waiting and self._places() >= 0:
                    worker.jobs, worker.busy_since = [self._pop()], now
                    if self._waiting:
                        self._wake()  # one that rested through a flood
                else:
                    worker.jobs, worker.busy_since = [], None
                    self._idle.append(worker)
            if worker.jobs:
                self._serve(self, worker.jobs)
            else:
                worker.asleep.acquire()
