"""What one sentence says was done to a policy rate today.

A match of one of the `rules` counts only if the words before and after it are of a kind known to
leave it a fact about today. Anything else stays unread.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from ratecast_data.names import Action, Bank
from ratecast_data.rules import COMMON_NAMES, DETAIL, NAME, RULES, Needs
from ratecast_data.vocabulary import tag

Level = tuple[int, int]
"""The bottom and the top, in basis points."""


@dataclass(frozen=True)
class Claim:
    rate: str
    """A rate's term in `vocabulary`."""
    action: Action
    """`unknown` if the sentence only gives the new level."""
    size_bp: int | None
    level: Level | None
    sentence: str


_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("UP", "up", "upward", "higher"), "hike"),
    **dict.fromkeys(("DOWN", "down", "downward"), "cut"),
    **dict.fromkeys(("KEEP", "STAY", "CONFIRM", "no", "not"), "hold"),
}
_LEVELS = re.compile(r"level(-?\d+)(?::(\d+))?")
_NAMES = re.compile(NAME)


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_ANOTHER_TIME = _words(
    "january february march april may june july august september october november december last "
    "previous previously earlier ago yesterday then past prior formerly historically recently "
    "since during before next later soon eventually coming until till when whenever once year "
    "years month months spring summer autumn winter meetings times cycle episode occasion back "
    "usually typically normally often sometimes always long through crisis pandemic recession"
) | {str(year) for year in range(1900, 2100)}
_CONDITIONS = _words("if unless provided providing assuming once when should subject")
_NOT_A_FACT = (_CONDITIONS - {"once", "when"}) | _words(
    "whether suppose supposing imagine scenario scenarios hypothetical example case event would "
    "could might had ELSEWHERE voting dissent dissented dissenting dissenter dissenters minority "
    "preferred prefer favored favoured proposal proposed alternative option motion draft rumor "
    'rumour reports reported claim claimed analysts economists investors traders survey bank "'
    " forecast projection projections path view opinion abroad elsewhere"
)
# Words that make the verb after them part of something else: "noted that others met and raised".
_EMBEDDING = _words("that not no never nor or against between how why which who")
# From one of these on, a sentence speaks of the future or of someone's wishes.
_HEDGES = _words("expects expect anticipates intends judges will would could stands preferred who")
_MOVES = _words("UP UP_ED DOWN DOWN_ED SET SET_ED")

# Openings that give a reason: "In light of the outlook,", "To support these goals,".
_REASON = re.compile(r"(?:BECAUSE|FROM_THEN|to|with|although|despite|having|after \w+ing) ")
# Those, and others that are safe before "decided": "Following its review,", "As you know,".
_OPENING = re.compile(rf"{_REASON.pattern}|(?:as|\w+ing|after|overall|on|amid|while|by) ")
# An opening with a tense of its own, so that its dates don't reach the main clause.
_OWN_TENSE = re.compile(r"(?:having|although) [^,]*, $")
_NEW_CLAUSE = (", and ", ", but ", " so ", "; ")
# "The Council took the following decisions: 1.", where the list has lost its line breaks.
_LIST_OF_DECISIONS = re.compile(
    r"(?:WHO .*(?:decisions|as follows|policy stance|following statement(?: for release)?)"
    r"|^decision) : (?:1\. )?$"
)
_DECIDED_THAT = re.compile(r"(?:WHO|IT) (?:DECIDE|APPROVE) that $")
_APPROVED = re.compile(r"(?:, )?(?:was|is) APPROVE ")
# "keep it at 5 percent from tomorrow, an increase of 25 basis points"
_COMPARISON = re.compile(r", (?:(?:UP|DOWN) (?:of size|from)|size\d+ |(?:up|down) )")
_CONJUNCTION = re.compile(r"(?:, |; )?(?:and |while |but )?")
# How a sentence may go on: a new clause, a purpose, or the day on which the rate applies.
_GOES_ON = re.compile(
    r"$|(?:, )?(?:BECAUSE|and|but|while|;|following|after \w+ing|to(?! level| size)) "
    r"|(?:, )?(?P<from_then>FROM_THEN )|(?P<aside>, )"
)
# "decided to tighten by 25 basis points, leaving the range at 2 percent"
_MAY_BE_A_MOVE = re.compile(r"size\d|^(?:tighten|loosen|firm|DOWN|UP) (?:policy |stance |$)")
_FAR_OFF = re.compile(r"(?:from |in |at )?(?:next (?!week)|later |coming |future )")


class _Setting(NamedTuple):
    """Where a match stands in its sentence."""

    before: str
    after: str
    subject: str
    """WHO, IT, or the first term of a rate."""
    decided: bool
    today: bool


def claims(sentence: str, bank: Bank) -> Iterator[Claim]:
    if sentence.endswith("?") or sentence.partition(" ")[0].lower() in _NOT_A_FACT:
        return
    terms, todays = tag(sentence, bank)
    if not _NAMES.search(terms):
        return
    matches = [
        (match, rule.needs)
        for rule in RULES
        if rule.cue in terms
        for match in rule.pattern.finditer(terms)
    ]
    read_to = 0
    for match, needs in sorted(matches, key=lambda found: found[0].start()):
        said, end = _with_details(match)
        if end <= read_to or not (read := _read(said, sentence)):
            continue
        that = _DECIDED_THAT.search(terms, max(match.start() - 20, 0), match.start())
        start = (that or match).start()
        listed = _list_of_decisions(terms[:start])
        clause = listed.start() if listed else start
        continues = read_to and _CONJUNCTION.fullmatch(terms, read_to, start)
        complete = "complete" in said or ("passive" in said and _APPROVED.fullmatch(terms, end))
        setting = _Setting(
            before="" if continues else terms[:start],
            after="" if complete else terms[end:],
            subject=terms[start:].partition(" ")[0],
            decided=needs is Needs.NOTHING or bool(that),
            today=any(clause - 2 <= at <= end or at == 0 for at in todays),
        )
        if (
            _is_this_banks(read[0], setting)
            and _opens_plainly(said, setting)
            and _ends_plainly(read[0], setting)
            and (setting.decided or _is_todays(read[0], needs, said, setting))
        ):
            read_to = end
            yield from read


def _with_details(match: re.Match[str]) -> tuple[dict[str, str], int]:
    """The named parts of a match and of the details that follow it, and where those end."""
    said = {name: part for name, part in match.groupdict().items() if part is not None}
    said["whole"], end = match[0], match.end()
    details: dict[str, str] = {}
    while detail := DETAIL.match(match.string, end):
        found = {name: part for name, part in detail.groupdict().items() if part}
        if "new" in found and "new" in details and "old" in details:
            details["old"] += found.pop("new")  # "to 5 to 5-1/4 percent, from 4-3/4 to 5 percent"
        if not details.keys().isdisjoint(found):
            break
        details |= found
        end = detail.end()
    return said | details, end


def _read(said: dict[str, str], sentence: str) -> list[Claim]:
    """One claim for each rate named, or none if the words and the numbers don't agree."""
    rates = [name.strip() for name in _NAMES.findall(said["rates"])]
    new = _levels(said.get("new") or said.get("between", ""), rates)
    old = _levels(said.get("old", ""), rates)
    sized = ("size", "percent", "noun_size", "noun_size_before", "noun_size_after")
    sizes = {int(said[name]) for name in sized if name in said}
    directed = (said.get(name) for name in ("verb", "plain", "noun", "way"))
    actions = {_ACTIONS[word] for word in directed if word in _ACTIONS}
    if "unchanged" in said:
        actions.add("hold")
    if old and new:
        if not actions and "range" in sentence and old[0][0] == old[0][1]:
            return []  # "set the range from 5 to 5-1/4 percent" may only give its two ends
        change = new[0][1] - old[0][1]
        actions.add("hike" if change > 0 else "cut" if change < 0 else "hold")
        sizes.add(abs(change))
    action = actions.pop() if actions else "unknown"
    if actions or len(sizes) > 1 or (action == "hold" and any(sizes)):
        return []
    if action == "hold" and _MAY_BE_A_MOVE.search(said.get("gap", "")):
        return []
    if action == "hold":  # with a move, "the 5 percent rate" is the old level
        new = new or _levels(said.get("before", ""), rates)
    if not new and (action == "unknown" or (rates == ["range"] and action != "hold")):
        return []
    size = sizes.pop() if sizes else None
    return [
        Claim(rate, action, size, new[at] if new else None, sentence)
        for at, rate in enumerate(rates)
    ]


def _levels(terms: str, rates: list[str]) -> list[Level]:
    """A level for each rate, in the order in which they are named; else none."""
    levels = [(int(low), int(high or low)) for low, high in _LEVELS.findall(terms)]
    if len(levels) == 2 and len(rates) == 1 and rates[0] not in ("DEPOSIT", "MRO", "LENDING"):
        levels = [(levels[0][0], levels[1][1])]
    return levels if len(levels) == len(rates) and all(a <= b for a, b in levels) else []


def _is_this_banks(claim: Claim, setting: _Setting) -> bool:
    """Anyone may have "raised its policy rate", and "interest rates" may be the market's."""
    if claim.rate not in COMMON_NAMES or setting.subject == "WHO" or "ECB" in claim.sentence:
        return True
    if setting.subject == "IT" or claim.sentence.startswith(("Its ", "Their ")):
        return "WHO " in setting.before
    vague = claim.rate == "RATES" or (claim.rate == "range" and not claim.level)
    return not vague or (setting.today and not setting.before)


def _opens_plainly(said: dict[str, str], setting: _Setting) -> bool:
    before, gap = setting.before, said.get("gap", "")
    inside = gap + said.get("aside", "")
    if _has(_EMBEDDING, gap) or _has(_NOT_A_FACT, before + inside):
        return False
    dated = inside if _OWN_TENSE.match(before) else before + inside
    if not setting.today and _has(_ANOTHER_TIME, dated):
        return False
    if not before or _list_of_decisions(before):
        return True
    bank_today = setting.today and setting.subject == "WHO"
    if before.endswith(_NEW_CLAUSE):
        return bank_today or not _has(_HEDGES, before)
    if before.endswith((", ", ": ")):
        return bank_today or bool((_OPENING if setting.decided else _REASON).match(before))
    # No comma: "Based on our analysis we decided"
    return setting.decided and before.startswith("BECAUSE ") and not _has(_EMBEDDING, before)


def _ends_plainly(claim: Claim, setting: _Setting) -> bool:
    goes_on = _GOES_ON.match(setting.after)
    if not goes_on or (claim.action == "hold" and _COMPARISON.search(setting.after)):
        return False
    rest = _unhedged(setting.after)
    if _has(_CONDITIONS, rest):
        return False
    if goes_on["from_then"]:
        return not _FAR_OFF.match(setting.after, goes_on.end())
    dates_it = goes_on["aside"] or not setting.decided
    return setting.today or not (dates_it and _has(_ANOTHER_TIME, rest))


def _is_todays(claim: Claim, needs: Needs, said: dict[str, str], setting: _Setting) -> bool:
    """Shapes other than "decided to" also fit the past, the future and general truths."""
    if setting.today or needs is Needs.TODAY:
        return setting.today
    if claim.action == "hold" and _has(_MOVES, _unhedged(setting.after)):
        return False  # "It stays at 5 percent, and rises tomorrow."
    if claim.level or "unchanged" in said:
        return True
    if claim.size_bp:
        return needs is not Needs.LEVEL
    return needs is Needs.FULL_STOP and not setting.after


def _list_of_decisions(before: str) -> re.Match[str] | None:
    return _LIST_OF_DECISIONS.search(before) if before.endswith((": ", ": 1. ")) else None


def _has(words: frozenset[str], terms: str) -> bool:
    return not words.isdisjoint(terms.split())


def _unhedged(terms: str) -> str:
    return " ".join(takewhile(lambda word: word not in _HEDGES, terms.split()))
