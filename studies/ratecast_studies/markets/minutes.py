"""Minutes without who was there: a new roster is not a change of policy."""

import re

from ratecast_data.text import sentences

_SHORTEST_SENTENCE = 6  # words; rosters and headings are shorter, or mostly in capitals
_PROCEDURE = re.compile(
    r"\b(?:Attended|Vot(?:es?|ing) (?:for|against)|meeting (?:adjourned|of .* was held))\b"
)
_NAME = r"[A-ZÀ-ÞĀ-Ž][\w'-]+"
_PERSON = re.compile(
    # "Ms Roe", "Vice Chair Roe", "Messrs. Roe, Doe, and Poe"
    rf"\b(?:(?:Mr|Mrs|Ms|Dr)\.?|(?:Vice )?Chair(?:man)?|President|Governor)"
    rf"(?: (?:de |[A-Z]\. )?{_NAME})+"
    rf"|\b(?:Messrs|Mses)\. {_NAME}(?:, {_NAME})*(?:,? and {_NAME})?"
    rf"|\b{_NAME} [A-Z]\. {_NAME}"  # a first name, an initial and a surname
)


def substance(text: str) -> str:
    """Clean text without its rosters, votes, headings and names."""
    paragraphs = (" ".join(filter(_is_prose, sentences(line))) for line in text.split("\n"))
    return _PERSON.sub("someone", "\n".join(filter(None, paragraphs)))


def _is_prose(sentence: str) -> bool:
    words = sentence.split()
    capitals = sum(word[0].isupper() for word in words)
    return len(words) >= max(_SHORTEST_SENTENCE, 2 * capitals) and not _PROCEDURE.search(sentence)
