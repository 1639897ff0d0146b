"""Answers that need no second inference: those kept in memory, and those being computed."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ratecast.results import Answer

_Result = TypeVar("_Result")


class MemoryCache:
    """The most recently used answers. For the event loop's thread only."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._answers: OrderedDict[str, Answer] = OrderedDict()

    def __len__(self) -> int:
        return len(self._answers)

    def get(self, key: str) -> Answer | None:
        if answer := self._answers.get(key):
            self._answers.move_to_end(key)
        return answer

    def put(self, key: str, answer: Answer) -> None:
        self._answers[key] = answer
        if len(self._answers) > self._size:
            self._answers.popitem(last=False)


@dataclass(slots=True)
class _Flight(Generic[_Result]):
    task: asyncio.Task[_Result]
    waiting: int = 0
    delivered: bool = False


class Flights(Generic[_Result]):
    """One computation for each key at a time. It is dropped only when its last caller leaves."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[_Result]] = {}

    def __len__(self) -> int:
        return len(self._flights)

    async def share(
        self, key: Hashable, compute: Callable[[], Coroutine[Any, Any, _Result]]
    ) -> tuple[_Result, bool]:
        """The result, and whether another caller has had it already."""
        if key not in self._flights:
            self._flights[key] = _Flight(asyncio.create_task(compute()))
        flight = self._flights[key]
        flight.waiting += 1
        try:
            result = await asyncio.shield(flight.task)
            repeated, flight.delivered = flight.delivered, True
            return result, repeated
        finally:
            flight.waiting -= 1
            if not flight.waiting:
                del self._flights[key]
                flight.task.cancel()
