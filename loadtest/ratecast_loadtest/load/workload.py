"""What the load suites and the locust scenarios send."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import cycle
from pathlib import Path
from random import Random

from ratecast.nowcaster import SHIPPED_BUNDLE
from ratecast_export.bundle import load_bundle
from ratecast_loadtest.harness import encode_post
from ratecast_loadtest.statements import EXAMPLE, Body, statements

_MINUTES_TOKENS = 15_000


@cache
def groups(data: Path | None) -> dict[str, list[Body]]:
    return statements(data, count=16)


def usual(data: Path | None) -> list[Body]:
    """The FOMC's statements, which every suite sends unless it says otherwise."""
    return next(iter(groups(data).values()))


@cache
def minutes(data: Path | None) -> Body:
    """The latest minutes run together, or else the invented statement repeated, cut to length."""
    texts = [EXAMPLE["statement"]] * 100
    if data is not None:
        from ratecast_data.corpus import load_corpus

        documents = load_corpus(data).documents
        texts = [d.text for d in documents if (d.bank, d.kind) == ("fomc", "minutes")][-3:] or texts
    tokenize, paragraphs, tokens = load_bundle(SHIPPED_BUNDLE).tokenizer.tokenize, [], 0
    for paragraph in cycle("\n".join(texts).splitlines()):
        if tokens >= _MINUTES_TOKENS:
            break
        paragraphs.append(paragraph)
        tokens += len(tokenize(paragraph))
    text = "\n".join(paragraphs)
    return usual(data)[0] | {"statement": text, "bank": "fomc", "kind": "minutes"}


def distinct(bodies: Iterable[Body]) -> Iterator[Body]:
    """Endless copies that no cache has seen: the oldest rate moves by under a basis point."""
    random = Random()
    for body in cycle(bodies):
        oldest, *others = body["rate_history"]
        yield body | {"rate_history": [oldest + random.random() / 100, *others]}


def encoded(bodies: Iterable[Body]) -> Iterator[bytes]:
    return (encode_post("/nowcast", body) for body in bodies)


def repeated(bodies: Iterable[Body]) -> Iterator[bytes]:
    return cycle(encoded(bodies))
