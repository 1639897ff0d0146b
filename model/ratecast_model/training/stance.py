"""Model-labelled stances, found again in the corpus by a hash of each sentence's letters."""

import csv
import hashlib
import string
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ratecast_data.corpus import Document
from ratecast_data.errors import CorpusError
from ratecast_data.names import STANCES, Bank
from ratecast_data.text import sentences

BUILT_IN_LABELS = Path(__file__).with_name("stance_labels.csv")
_REQUIRED_SHARE = 0.95
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_lowercase.encode()))


@dataclass(frozen=True)
class LabelledSentence:
    text: str
    stance: int  # an index into STANCES
    bank: Bank
    released: date  # when it first appeared


def sentence_key(sentence: str) -> str:
    """Unchanged by spacing, punctuation, figures and letter case."""
    return hashlib.sha256(sentence.lower().encode().translate(None, _NOT_LETTERS)).hexdigest()[:16]


def labelled_sentences(documents: list[Document], labels_file: Path) -> list[LabelledSentence]:
    with labels_file.open(encoding="utf-8-sig") as file:
        labels = {row["key"]: STANCES.index(row["stance"]) for row in csv.DictReader(file)}
    found: dict[str, LabelledSentence] = {}
    for document in documents:
        for sentence in sentences(document.text):
            if (key := sentence_key(sentence)) in labels and key not in found:
                found[key] = LabelledSentence(
                    sentence, labels[key], document.bank, document.released
                )
    if len(found) < _REQUIRED_SHARE * len(labels):
        raise CorpusError(
            f"only {len(found):,} of the {len(labels):,} sentences in {labels_file.name} are in"
            f" the corpus, under the {_REQUIRED_SHARE:.0%} required: documents are missing"
        )
    return list(found.values())
