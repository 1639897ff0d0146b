"""Model-labelled sentences, found again in the corpus by a hash of each sentence's letters."""

import csv
import hashlib
import string
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ratecast_data.corpus import Document
from ratecast_data.errors import RecipeError
from ratecast_data.names import STANCES, Bank
from ratecast_data.text import sentences

Shares = tuple[float, ...]  # of three classes, from down or dovish to up or hawkish

STANCE_LABELS, TAUGHT_LABELS, GUIDANCE_LABELS = (
    Path(__file__).with_name("labels") / f"{name}.csv" for name in ("stance", "taught", "guidance")
)
STANCE_SHARES: dict[str, Shares] = dict(
    zip(STANCES, ((1, 0, 0), (0, 1, 0), (0, 0, 1)), strict=True)
)
GUIDANCE_SHARES: dict[str, Shares] = {
    "cut": (1, 0, 0),
    "easing_bias": (0.5, 0.5, 0),
    "pledge": (0, 1, 0),
    "tightening_bias": (0, 0.5, 0.5),
    "hike": (0, 0, 1),
}
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_lowercase.encode()))


@dataclass(frozen=True)
class Sentence:
    text: str
    bank: Bank
    released: date  # when it first appeared


@dataclass(frozen=True)
class LabelledSentence(Sentence):
    shares: Shares
    by_people: bool = False


def letters(sentence: str) -> bytes:
    """Unchanged by spacing, punctuation, figures and letter case."""
    return sentence.lower().encode().translate(None, _NOT_LETTERS)


def sentence_key(sentence: str) -> str:
    return hashlib.sha256(letters(sentence)).hexdigest()[:16]


def index_sentences(documents: list[Document]) -> dict[str, Sentence]:
    found: dict[str, Sentence] = {}
    for document in documents:
        for text in sentences(document.text):
            found.setdefault(sentence_key(text), Sentence(text, document.bank, document.released))
    return found


def read_labels(
    file: Path, names: dict[str, Shares], index: dict[str, Sentence]
) -> list[LabelledSentence]:
    """After a header, each row is a key and then a label's name or three percentages."""
    with file.open(encoding="utf-8-sig") as lines:
        _, *rows = filter(None, csv.reader(lines))
    labels = {}
    for key, *label in rows:
        percentages = [int(part) for part in label if part.isdecimal()]
        if len(label) == len(percentages) == 3 and any(percentages):
            labels[key] = tuple(part / sum(percentages) for part in percentages)
        elif len(label) == 1 and label[0] in names:
            labels[key] = names[label[0]]
        else:
            raise RecipeError(f"{file}: {key} needs three percentages or one of {', '.join(names)}")
    return [
        LabelledSentence(**vars(sentence), shares=labels[key])
        for key, sentence in index.items()
        if key in labels
    ]
