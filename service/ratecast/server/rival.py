"""Longformer, in a low-priority process: it shares no queue and no GIL with nowcasts."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

from ratecast.results import Contender
from ratecast.server.process import Child
from ratecast_data.names import DIRECTIONS
from ratecast_data.text import clean

Rival = Child[str, Contender]


def longformer_rival(source: str | None) -> Rival:
    return Child(partial(_load, source), niceness=19)


def _load(source: str | None) -> Callable[[str], Contender]:
    from ratecast_model.longformer import Longformer

    longformer = Longformer.load(source)

    def read(statement: str) -> Contender:
        text = clean(statement)
        started = perf_counter()
        reading = longformer.read(text)
        milliseconds = round(1000 * (perf_counter() - started), 3)
        named = reading.probabilities
        probabilities = {label: named[label] for label in DIRECTIONS[::-1]} if named else None
        return Contender(
            milliseconds, reading.tokens, longformer.parameters, reading.truncated, probabilities
        )

    read("The first pass is slower than the rest.")
    return read
