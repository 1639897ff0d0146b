"""A document and its rate history as the arrays that the network reads."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import tokenizers
from numpy.typing import NDArray

from ratecast_data.errors import InputError
from ratecast_data.names import BANKS, KINDS, MAX_TOKENS, Bank, Kind

PAD = 0
SPECIAL_TOKENS = ["<pad>", "<unknown>", *(f"<{tag}>" for tag in (*BANKS, *KINDS))]
TAGS = 2  # the bank and the kind, before the text
RATE_FEATURES = 3

# A run of letters, or any other single character. Spacing carries no meaning, so a text gives
# the same tokens however it was wrapped.
_PIECE = re.compile(r"[a-z]{1,32}|[^ \n]")
_TOO_MANY_PIECES = re.compile(rf"(?>[ \n]*(?:{_PIECE.pattern})){{{MAX_TOKENS}}}")
_ID = struct.Struct("=q")

# "3.75%", "-0.5 percent", "4-1/4 percent", "1/4 percent". Finding the unit first is far quicker.
_PERCENT = re.compile(r"%|per ?cent\b")
_FIGURE_BEFORE = re.compile(r"(?:((?<![\d%])-)?(\d+(?:\.\d+)?)(?:-(\d)/([1-9]))?|(\d)/([1-9])) ?$")
_COMPARED_WITHIN = 200  # characters


@dataclass(frozen=True, slots=True)
class Encoded:
    tokens: NDArray[np.int64]  # (length,)
    rates: NDArray[np.float32]  # (48, RATE_FEATURES)


class _Words(dict[str, bytes]):
    """The packed ids of any run of characters. Only the vocabulary's own are stored."""

    def __init__(self, ids: dict[str, int], bpe: tokenizers.models.Model) -> None:
        # No text may spell a tag.
        super().__init__({word: _ID.pack(ids[word]) for word in ids if word not in SPECIAL_TOKENS})
        self._bpe = bpe

    def __missing__(self, word: str) -> bytes:
        pieces = _PIECE.findall(word)
        return b"".join([self.get(piece) or self._merged(piece) for piece in pieces])

    def _merged(self, piece: str) -> bytes:
        return b"".join([_ID.pack(token.id) for token in self._bpe.tokenize(piece)])


class Tokenizer:
    """A lower-cased BPE. Whole words, which are most pieces, skip the merges."""

    def __init__(self, json: str, keep_last: int | None = None) -> None:
        self.json = json
        self._keep_last = keep_last
        library = tokenizers.Tokenizer.from_str(json)
        ids: dict[str, int] = library.get_vocab()
        self._words = _Words(ids, library.model)
        self._tags = {tag: ids[f"<{tag}>"] for tag in (*BANKS, *KINDS)}

    @classmethod
    def train(cls, texts: Iterable[str], vocab_size: int) -> Self:
        bpe = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unknown>", ignore_merges=True))
        bpe.normalizer = tokenizers.normalizers.Lowercase()
        bpe.pre_tokenizer = tokenizers.pre_tokenizers.Split(
            tokenizers.Regex(_PIECE.pattern), behavior="removed", invert=True
        )
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=vocab_size, special_tokens=SPECIAL_TOKENS, show_progress=False
        )
        bpe.train_from_iterator((compare_figures(text.lower()) for text in texts), trainer)
        return cls(bpe.to_str())

    def tokenize(self, text: str) -> list[int]:
        """The tokens of clean text, with no tags and no limit."""
        return self.tokenize_marked(compare_figures(text.lower()))

    def tokenize_marked(self, marked: str) -> list[int]:
        """The same, for lower-cased text that has been through `compare_figures`."""
        tokens: list[int] = self._look_up(marked).tolist()
        return tokens

    def word_lengths(self, text: str) -> list[int]:
        """How many of the tokens of clean text fall between one space or newline and the next."""
        words = compare_figures(text.lower()).replace("\n", " ").split(" ")
        lengths = {word: len(self._words[word]) // _ID.size for word in set(words)}
        return [lengths[word] for word in words]

    def encode(self, text: str, bank: Bank, kind: Kind, history: NDArray[np.float64]) -> Encoded:
        """The network's inputs. Refuses a text that is over the token limit."""
        text = text.lower()
        # A piece is at least a token: no need to read past the limit.
        overlong = len(text) > MAX_TOKENS and _TOO_MANY_PIECES.match(text)
        if overlong or TAGS + len(tokens := self._look_up(compare_figures(text))) > MAX_TOKENS:
            raise InputError("statement", f"is over the limit of {MAX_TOKENS:,} tokens")
        return self.assemble(tokens, bank, kind, history)

    def assemble(
        self,
        tokens: list[int] | NDArray[np.int64],
        bank: Bank,
        kind: Kind,
        history: NDArray[np.float64],
    ) -> Encoded:
        if self._keep_last is not None:
            tokens = tokens[TAGS - self._keep_last :]
        tagged = np.empty(TAGS + len(tokens), np.int64)
        tagged[:TAGS], tagged[TAGS:] = self.tags(bank, kind), tokens
        return Encoded(tagged, rate_features(history))

    def tags(self, bank: Bank, kind: Kind) -> list[int]:
        return [self._tags[bank], self._tags[kind]]

    def _look_up(self, marked: str) -> NDArray[np.int64]:
        # Once these stand alone nearly every word is in the vocabulary, and spares the pattern.
        for mark in ",.;-'":
            marked = marked.replace(mark, f" {mark} ")
        words = filter(None, marked.replace("\n", " ").split(" "))
        return np.frombuffer(b"".join(map(self._words.__getitem__, words)), np.int64)


def compare_figures(text: str) -> str:
    """Mark a percentage as above, below or equal to the one just before it.

    "From 3.75% to 4%" is a rise, but a small network cannot learn to compare digits.
    """
    parts: list[str] = []
    done, last_end, last_value = 0, -_COMPARED_WITHIN, 0.0
    for unit in _PERCENT.finditer(text):
        figure = _FIGURE_BEFORE.search(text, max(0, unit.start() - 10), unit.start())
        if figure is None:
            continue
        minus, whole, top, bottom, lone_top, lone_bottom = figure.groups()
        value = float(whole or 0) + int(top or lone_top or 0) / int(bottom or lone_bottom or 1)
        value = -value if minus else value
        if figure.start() - last_end < _COMPARED_WITHIN:
            mark = "↑" if value > last_value else "↓" if value < last_value else "≡"
            parts += (text[done : unit.end()], mark)
            done = unit.end()
        last_end, last_value = unit.end(), value
    return "".join([*parts, text[done:]])


def rate_features(history: NDArray[np.float64]) -> NDArray[np.float32]:
    """Each month's level, its change on the month, and its distance from the last; all bounded."""
    features = np.zeros((len(history), RATE_FEATURES), np.float32)
    features[:, 0] = history / 5
    features[1:, 1] = 2 * (history[1:] - history[:-1])
    features[:, 2] = (history[-1] - history) / 2
    return np.tanh(features, out=features)


def pad(sequences: list[NDArray[np.int64]], length: int) -> NDArray[np.int64]:
    """Sequences as one right-padded (batch, length) array."""
    batch = np.full((len(sequences), length), PAD, np.int64)
    for row, sequence in zip(batch, sequences, strict=True):
        row[: len(sequence)] = sequence
    return batch
