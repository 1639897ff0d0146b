"""The texts that are timed: the corpus's latest of each kind, or else invented ones."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any, Self

from ratecast_data.corpus import Corpus, load_corpus
from ratecast_data.names import MAX_TOKENS, Bank, Kind
from ratecast_data.rates import monthly_history
from ratecast_data.tokens import Tokenizer
from ratecast_loadtest.harness import BenchError
from ratecast_loadtest.statements import EXAMPLE

RELEASED = date(2024, 9, 18)  # of the invented texts

_DECISION = (
    "Meeting today in Frankfurt, the Governing Council of the ECB chose to leave the interest rate"
    " on the main refinancing operations unchanged at 4.25%.\n"
    "The President will explain the reasons at a press conference this afternoon."
)

corpus_in = cache(load_corpus)


@dataclass(frozen=True)
class Sample:
    name: str
    text: str
    previous: str
    history: list[float]
    bank: Bank
    kind: Kind

    @property
    def body(self) -> dict[str, Any]:
        """The bank and the kind are left to be read from the text, as users leave them."""
        return {"statement": self.text, "rate_history": self.history}

    def times(self, copies: int) -> Self:
        text, previous = ("\n".join([one] * copies) for one in (self.text, self.previous))
        return replace(self, text=text, previous=previous)


def samples(data: Path | None, tokenizer: Tokenizer) -> tuple[Sample, Sample, Sample, Sample]:
    """A two-line decision, a statement, minutes, and a text at the token limit."""
    if data is None:
        statement, history = EXAMPLE["statement"], EXAMPLE["rate_history"]
        decision = Sample(
            "ECB decision", _DECISION, _edited(_DECISION), history, "ecb", "statement"
        )
        usual = Sample("Statement", statement, _edited(statement), history, "fomc", "statement")
        minutes = replace(usual.times(25), name="Minutes", kind="minutes")
    else:
        corpus = corpus_in(data)
        decision = _latest(corpus, "ECB decision", "ecb", "statement", longest=600)
        usual = _latest(corpus, "Statement", "fomc", "statement")
        minutes = _latest(corpus, "Minutes", "fomc", "minutes")
    text, previous = (
        _to_the_limit(one.splitlines(), tokenizer) for one in (minutes.text, minutes.previous)
    )
    return decision, usual, minutes, replace(minutes, name="Limit", text=text, previous=previous)


def _latest(corpus: Corpus, name: str, bank: Bank, kind: Kind, longest: int = 10**6) -> Sample:
    found = [
        one
        for one in corpus.documents
        if (one.bank, one.kind) == (bank, kind)
        and one.occasion != "other"
        and len(one.text) <= longest
    ]
    if len(found) < 2:
        raise BenchError(f"{corpus.folder} holds under two texts for the row {name!r}")
    previous, last = found[-2:]
    history = monthly_history(corpus.rates[bank].effective, last.released).tolist()
    return Sample(name, last.text, previous.text, history, bank, kind)


def _edited(text: str) -> str:
    """Less one word in ten."""
    random = Random(0)
    return " ".join(word for word in text.split(" ") if random.random() > 0.1)


def _to_the_limit(paragraphs: Iterable[str], tokenizer: Tokenizer) -> str:
    kept, room = [], 0.99 * MAX_TOKENS  # the whole has a few more tokens than its paragraphs
    for paragraph in cycle(paragraphs):
        if (room := room - len(tokenizer.tokenize(paragraph))) < 0:
            break
        kept.append(paragraph)
    return "\n".join(kept)
