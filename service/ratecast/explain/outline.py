"""The part of an explanation that needs no network: phrases, dissents and the redline."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

from ratecast.explain.redline import redline
from ratecast.query import Prepared, Query
from ratecast.results import Segment
from ratecast_data.errors import InputError
from ratecast_data.inputs import Reading, clean_statement
from ratecast_data.letterhead import without_letterhead
from ratecast_data.text import sentences
from ratecast_data.tokens import Encoded, Tokenizer
from ratecast_data.topic import is_on_topic
from ratecast_data.votes import Dissent, read_dissents

# A phrase ends at punctuation or before one of these. The network resolves about three words.
_JOINTS = frozenset(
    {"although", "and", "as", "at", "because", "but", "by", "for", "from", "if", "in", "on", "or"}
    | {"over", "since", "that", "though", "to", "until", "when", "which", "while", "who", "with"}
)
_FEWEST_WORDS, _MOST_WORDS = 3, 12


@dataclass(slots=True)
class Passage:
    """A sentence, cut into phrases."""

    paragraph: int
    phrases: list[str]


@dataclass(slots=True)
class Earlier:
    """The previous statement, and how the text differs from it."""

    encoded: Encoded
    segments: tuple[Segment, ...]
    similarity: float
    comparable: bool
    """Whether both texts are about monetary policy, and so have a stance."""


@dataclass(slots=True)
class Outline(Prepared):
    passages: list[Passage]
    phrase_tokens: list[int]
    """The length of every phrase, in order."""
    dissents: tuple[Dissent, ...]
    earlier: Earlier | None

    @property
    def longest(self) -> int:
        return max(
            len(self.encoded.tokens), len(self.earlier.encoded.tokens) if self.earlier else 0
        )


@dataclass(slots=True)
class ExplainQuery:
    query: Query
    previous_statement: str | None

    @property
    def characters(self) -> int:
        return max(self.query.characters, len(self.previous_statement or ""))

    def prepare(self, tokenizer: Tokenizer) -> Outline:
        prepared = self.query.prepare(tokenizer)
        reading, previous = prepared.reading, self.previous_statement
        earlier = None if previous is None else _earlier(previous, reading, tokenizer)
        passages = [
            Passage(index, _phrases(sentence))
            for index, paragraph in enumerate(reading.text.split("\n"))
            for sentence in sentences(paragraph)
        ]
        words = (phrase.count(" ") + 1 for passage in passages for phrase in passage.phrases)
        word_tokens = tokenizer.word_lengths(reading.text)
        lengths = [sum(word_tokens[i:j]) for i, j in pairwise(accumulate(words, initial=0))]
        voted = reading.decision and reading.on_topic
        dissents = read_dissents(reading.text, reading.decision) if voted else ()
        return Outline(reading, prepared.encoded, passages, lengths, dissents, earlier)


def _earlier(statement: str, reading: Reading, tokenizer: Tokenizer) -> Earlier:
    """It is given the same bank, kind and rates, so that only its words can move the stance."""
    try:
        text = without_letterhead(clean_statement(statement))
        encoded = tokenizer.encode(text, reading.bank, reading.kind, reading.history)
    except InputError as error:
        raise InputError("previous_statement", error.cause) from None
    comparable = reading.on_topic and is_on_topic(text, commentary=reading.decision is None)
    return Earlier(encoded, *redline(text, reading.text), comparable)


def _phrases(sentence: str) -> list[str]:
    words, cuts = sentence.split(" "), [0]
    for index in range(_FEWEST_WORDS, len(words) - _FEWEST_WORDS + 1):
        length = index - cuts[-1]
        joint = words[index] in _JOINTS or words[index - 1].endswith((",", ";", ":"))
        if length >= (_FEWEST_WORDS if joint else _MOST_WORDS):
            cuts.append(index)
    return [" ".join(words[i:j]) for i, j in pairwise([*cuts, len(words)])]
