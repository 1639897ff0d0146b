"""Cleaning and tokenizing of long texts, in a process of its own.

In a thread they would contend for the GIL, and delay every statement that met them.
"""

from collections.abc import Callable

from ratecast.explain.outline import ExplainQuery
from ratecast.query import Prepared, Query
from ratecast.server.process import Child
from ratecast_data.tokens import Tokenizer

Readable = Query | ExplainQuery
# The model's id, its tokenizer's arguments if the child lacks them, and what to read.
_Task = tuple[str, tuple[str, int | None] | None, Readable]


class Reader:
    def __init__(self) -> None:
        self._child = Child(_start, niceness=10)
        self.close = self._child.close

    def prepare(
        self, query: Readable, model_id: str, tokenizer: tuple[str, int | None]
    ) -> Prepared:
        prepared = self._child.ask((model_id, None, query))
        prepared = prepared or self._child.ask((model_id, tokenizer, query))
        assert prepared
        return prepared


def _start() -> Callable[[_Task], Prepared | None]:
    latest: dict[str, Tokenizer] = {}

    def prepare(task: _Task) -> Prepared | None:
        model_id, arguments, query = task
        if arguments:
            latest.clear()
            latest[model_id] = Tokenizer(*arguments)
        return query.prepare(latest[model_id]) if model_id in latest else None

    return prepare
