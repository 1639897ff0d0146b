"""A document and its rate history as the arrays that the network reads."""

import re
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


@dataclass(frozen=True, slots=True)
class Encoded:
    tokens: NDArray[np.int64]  # (length,)
    rates: NDArray[np.float32]  # (48, RATE_FEATURES)


class Tokenizer:
    """A lower-cased BPE. Whole words, which are most pieces, skip the merges."""

    def __init__(self, json: str, keep_last: int | None = None) -> None:
        self.json = json
        self._keep_last = keep_last
        library = tokenizers.Tokenizer.from_str(json)
        self._bpe = library.model
        self._ids: dict[str, int] = library.get_vocab()

    @classmethod
    def train(cls, texts: Iterable[str], vocab_size: int, keep_last: int | None = None) -> Self:
        bpe = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unknown>", ignore_merges=True))
        bpe.normalizer = tokenizers.normalizers.Lowercase()
        bpe.pre_tokenizer = tokenizers.pre_tokenizers.Split(
            tokenizers.Regex(_PIECE.pattern), behavior="removed", invert=True
        )
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=vocab_size, special_tokens=SPECIAL_TOKENS, show_progress=False
        )
        bpe.train_from_iterator(texts, trainer)
        return cls(bpe.to_str(), keep_last)

    def tokenize(self, text: str) -> list[int]:
        """The tokens of clean text, with no tags and no limit."""
        return self._look_up(_PIECE.findall(text.lower()))

    def encode(self, text: str, bank: Bank, kind: Kind, history: NDArray[np.float64]) -> Encoded:
        """The network's inputs. Refuses a text that is over the token limit."""
        # A piece is at least one token, so there is no need to split far past the limit.
        pieces = _PIECE.findall(text[: 34 * MAX_TOKENS].lower())[:MAX_TOKENS]
        tokens = self._look_up(pieces)
        if TAGS + len(tokens) > MAX_TOKENS:
            raise InputError("statement", f"is over the limit of {MAX_TOKENS:,} tokens")
        return self.assemble(tokens, bank, kind, history)

    def assemble(
        self, tokens: list[int], bank: Bank, kind: Kind, history: NDArray[np.float64]
    ) -> Encoded:
        if self._keep_last is not None:
            tokens = tokens[TAGS - self._keep_last :]
        return Encoded(np.array(self.tags(bank, kind) + tokens, np.int64), rate_features(history))

    def tags(self, bank: Bank, kind: Kind) -> list[int]:
        return [self._ids[f"<{bank}>"], self._ids[f"<{kind}>"]]

    def _look_up(self, pieces: list[str]) -> list[int]:
        tokens: list[int] = []
        for piece, whole in zip(pieces, map(self._ids.get, pieces), strict=True):
            if whole is None:
                tokens += [token.id for token in self._bpe.tokenize(piece)]
            else:
                tokens.append(whole)
        return tokens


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
