"""Who voted which way: from a roll of names, or from a tally."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ratecast_data.text import sentences
from ratecast_data.vocabulary import COUNTS, TALLY

_WORD = r"[A-ZÀ-Þ][\w'-]{1,30}+"
_TITLE = r"(?:(?:Mr|Mr?s|Mses|Messrs|Dr)\. |(?:Governor|President)s? |(?:Vice )?Chair(?:man)? )?+"
_NAME = (
    rf"(?:(?:[A-Z]\.[ \n]?|{_WORD} |(?:de|van|von) )){{0,4}}{_WORD}(?:,? (?:[JS]r\b\.?|III?\b))?+"
)
_OFFICE = r"(?:, (?:Acting |Vice )?Chair\w*(?: for Supervision| pro tempore)?| \([^()]{1,40}\))?+"
_AND = r"(?:[;,][ \n](?:and )?| and )"
_PERSON = re.compile(rf"{_TITLE}({_NAME}){_OFFICE}")
_ANYONE = rf"{_TITLE}(?>{_NAME}){_OFFICE}"
_PEOPLE = rf"{_ANYONE}(?:{_AND}{_ANYONE}){{0,24}}+"

# "Voting for the monetary policy action were: A. Roe, Chair; B. Poe; and C. Doe."
_ROLL = re.compile(
    r"Vot(?:ing|es) (?:\([a-z ]{1,20}\) )?(?:for|in favou?r|(?P<against>against))"
    rf"(?: [\w'-]{{1,20}}){{0,8}}?(?: were:?| was:?|:)[ \n](?:(?i:none)\b|(?P<people>{_PEOPLE}))"
)
# "Dissenting was A. Roe", "A. Roe and B. Poe voted against", "Two members dissented"
_DISSENTING = re.compile(
    rf"(?:Dissenting|Opposed|Opposing|The dissenters?) (?:were|was):? (?P<people>{_PEOPLE})"
    rf"|(?=\S+ [A-Z])(?P<subjects>{_PEOPLE}),? (?:dissented|voted (?:against|no\b))"
    rf"|(?P<count>(?i:{'|'.join(COUNTS)})) (?:members?|voters?) (?:dissented|voted against)"
)
# "..., who preferred a cut; and B. Poe, who preferred no change"
_NEXT_GROUP = re.compile(
    rf"(?:[;,] and |; | and )({_PEOPLE})(?=,? (?:who|(?:each|both|all) of whom) )"
    rf"|; and ({_PEOPLE})\.?$"
)
# Apart, since a pattern that starts with plain letters is many times quicker to search for.
_OBJECTIONS = (
    re.compile(r"issent(?:ed|ing|ers? w|s?\b)"),
    re.compile(r"ot(?:ing|e[ds]?) (?:against|no\b)"),
    re.compile(r"ppos(?:ing|ed) (?:were|was)"),
)
_UNANIMOUS = re.compile(r"(?:The|Today's|This|Our) (?:vote|decision|action) was unanimous")
# Before a tally, these show that it is another body's or another day's.
_ANOTHER_VOTE = re.compile(r"Board|Bank of|Senate|\b(?:[Ll]ast|[Pp]revious|ago|In [A-Z\d])")

_LONGEST_PASSAGE = 3_000  # characters, from a roll to the end of its dissenters' reasons
_MOST_CUES = 40  # a statement speaks of its vote a few times; this bounds the work


class Group(NamedTuple):
    """Dissenters who are named together."""

    names: list[str]
    reason: str
    """The rest of their clause."""
    sequel: list[str]
    """The sentences that follow."""


class Vote(NamedTuple):
    in_favour: int | None
    against: int | None
    dissenters: list[Group]


def read_vote(text: str) -> Vote:
    """The first vote in clean text. A later one, as in an implementation note, is another."""
    in_favour, against, dissenters = _rolls(text)
    objections = _objections(text) if against is None else []
    if objections:
        against, dissenters = _dissenting(text, objections)
    if in_favour is None:
        if tally := _tally(text):
            return Vote(*tally, dissenters)
        if against is None and "was unanimous" in text and _UNANIMOUS.search(text):
            against = 0
    elif against is None and not objections:
        against = 0
    return Vote(in_favour, against, dissenters)


def _rolls(text: str) -> Vote:
    in_favour = None
    for at in _places(text, "Vot"):
        if not (roll := _ROLL.match(text, at)):
            continue
        if roll["against"]:
            groups = _groups(roll["people"], text, roll.start("people")) if roll["people"] else []
            return Vote(in_favour, _headcount(groups), groups)
        if in_favour is not None:
            return Vote(in_favour, 0, [])
        people = roll["people"] or ""
        names = _PERSON.findall(people)
        # A roll that breaks off before its "and" or its full stop may have lost names.
        if len(names) > 1 and (text.startswith(".", roll.end()) or "and " in people[-50:]):
            in_favour = len(names)
    return Vote(in_favour, None, [])


def _objections(text: str) -> list[int]:
    found = (islice(pattern.finditer(text), _MOST_CUES) for pattern in _OBJECTIONS)
    return sorted(objection.end() for objection in chain(*found))


def _dissenting(text: str, objections: list[int]) -> tuple[int | None, list[Group]]:
    """From sentences that are not a roll."""
    groups: list[Group] = []
    for at in objections:
        if not (said := _DISSENTING.match(text, _sentence_start(text, at))):
            continue
        if said["count"]:
            return COUNTS[said["count"].lower()], []
        part = "people" if said["people"] else "subjects"
        if not any(group.names == _PERSON.findall(said[part]) for group in groups):
            groups += _groups(said[part], text, said.start(part))
    return _headcount(groups) or None, groups


def _groups(people: str, text: str, start: int) -> list[Group]:
    end = start + len(people)
    passage = text[end - 1 : start + _LONGEST_PASSAGE]  # with the full stop of a closing "Jr."
    rest, *sequel = sentences(passage)
    pieces = [people, *(piece for piece in _NEXT_GROUP.split(rest[1:]) if piece is not None)]
    return [
        Group(_PERSON.findall(names.replace("\n", " ")), reason, sequel)
        for names, reason in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def _headcount(groups: list[Group]) -> int:
    return sum(len(group.names) for group in groups)


def _tally(text: str) -> tuple[int, int] | None:
    for at in _places(text, "vote"):
        if tally := TALLY.search(text, max(at - 30, 0), at + 40):
            counts = [COUNTS[count.lower()] for count in tally.groups() if count]
            start = _sentence_start(text, tally.start() + 1)
            if counts[0] > counts[1] and not _ANOTHER_VOTE.search(text, start, tally.end() + 15):
                return counts[0], counts[1]
    return None


def _places(text: str, cue: str) -> Iterator[int]:
    at = -1
    for _ in range(_MOST_CUES):
        if (at := text.find(cue, at + 1)) < 0:
            return
        yield at


def _sentence_start(text: str, inside: int) -> int:
    return inside - len(sentences(text[max(inside - 300, 0) : inside])[-1])
