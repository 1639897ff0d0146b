"""What one sentence says was done to a policy rate today.

A rule gives the shape of an announcement in the terms of `vocabulary`. It counts only if the words
before and after it are of a kind known to leave it a fact about today. Anything else is unread.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ratecast_data.names import Action, Bank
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


class _Rule(NamedTuple):
    cue: str
    """A part of every match, which is far cheaper to look for."""
    pattern: re.Pattern[str]
    needs: Literal["nothing", "no_echo", "detail", "today"]
    """What else must show that it is today's decision: see `_is_todays`."""


_NAME = r"(?:FUNDS|POLICY|KEY|RATES|DEPOSIT|MRO|LENDING|range) "
_LEVEL = r"level-?\d+(?::\d+)? "
_RATE = rf"(?P<current>CURRENT )?(?P<before>{_LEVEL}(?:to {_LEVEL})?)?(?:level of )?"
_RATE += rf"(?P<rates>{_NAME}(?:(?:, |and |, and ){_NAME}){{0,2}})(?:RATES )?"
_VERB = r"(?P<verb>UP|DOWN|KEEP|SET)(?:_ED)? "
_NOUN = r"(?P<size>size\d+ )?(?P<verb>UP|DOWN) (?P<of>of size\d+ )?(?:in |to |of )"
_WHO = r"(?:WHO |it )(?:, [^,;]{1,80}, )?"
_THAT = rf"(?P<that>{_WHO}(?:DECIDE|APPROVE) that )?"
_WILL = r"(?:will |shall |is to |are to )?"


def _rule(
    cue: str, pattern: str, needs: Literal["nothing", "no_echo", "detail", "today"] = "nothing"
) -> _Rule:
    return _Rule(cue, re.compile(pattern), needs)


_RULES = (
    # The Committee decided to raise the target range
    _rule("DECIDE to", rf"{_WHO}DECIDE to {_VERB}{_RATE}"),
    # ... weighed a cut but decided to keep the target range
    _rule(" DECIDE to", rf"WHO (?P<gap>[^;]{{1,120}}? )(?:and|but) DECIDE to {_VERB}{_RATE}"),
    # ... decided to slow its purchases and to keep the target range; ..., keeping its target
    _rule("DECIDE to", rf"WHO DECIDE to (?P<gap>[^;]{{1,160}}? )(?:and|,) (?:to )?{_VERB}{_RATE}"),
    # ... decided not to change the key rates; made no change in its target
    _rule("not to SET", rf"{_WHO}DECIDE (?P<verb>not) to SET {_RATE}"),
    _rule("no SET", rf"(?:WHO made |there is |there will be )(?P<verb>no) SET (?:in|to) {_RATE}"),
    # ... approved a 25 basis point increase in the policy rate
    _rule("APPROVE", rf"{_WHO}APPROVE {_NOUN}{_RATE}"),
    _rule("DECIDE", rf"{_WHO}DECIDE (?:on |upon |for |to ){_NOUN}{_RATE}"),
    # The Committee raised the target range; is raising; raises
    _rule("WHO", rf"{_WHO}(?:is |are )?{_VERB}{_RATE}", "no_echo"),
    # ... will maintain the target range at 0 to 1/4 percent; has raised it to 5 percent
    _rule("WHO will", rf"WHO will {_VERB}{_RATE}", "detail"),
    _rule("WHO ha", rf"WHO (?:has|have) {_VERB}{_RATE}", "today"),
    # ... reaffirmed its view that the current target range remains appropriate
    _rule(
        "CONFIRM",
        rf"WHO (?P<verb>CONFIRM) (?:view|expectation) that (?=CURRENT )(?:\w+ ){{0,3}}?{_RATE}"
        rf"(?=(?:of {_LEVEL}to {_LEVEL})?(?:STAY|will be) appropriate )(?P<whole>)",
    ),
    # ... confirmed its other measures, namely the level of the key ECB interest rates
    _rule(
        "CONFIRM",
        rf"WHO (?P<verb>CONFIRM) (?:other measures [^;]{{0,60}}namely )?(?=CURRENT |level of ){_RATE}",
    ),
    # The 1990s: ... decided to ease slightly, expecting the federal funds rate to decline
    _rule("expecting", rf"WHO DECIDE to [^;]{{1,80}}, expecting {_RATE}to (?P<verb>UP|DOWN) "),
    # The 1990s: This action is expected to be reflected in a decline in the federal funds rate
    _rule(
        "action ",
        rf"(?:this|today's) action (?:will|is expected to) be reflected in {_NOUN}{_RATE}",
        "detail",
    ),
    _rule("this is exp", rf"this is expected to result in {_NOUN}{_RATE}", "detail"),
    _rule(
        "FUNDS is exp",
        rf"^{_RATE}is expected to (?P<verb>UP|DOWN) (?=size\d+ from {_LEVEL}to {_LEVEL}$)",
    ),
    # The deposit rate will be decreased to 3%; is raised; rises; will remain at 3%
    _rule("", rf"{_THAT}{_RATE}{_WILL}(?P<verb>UP|DOWN|KEEP|SET|STAY) ", "detail"),
    _rule("_ED ", rf"{_THAT}{_RATE}{_WILL}(?:be|is|are) (?:being )?{_VERB}", "detail"),
    _rule(" be ", rf"{_THAT}{_RATE}{_WILL}be (?P<verb>DOWN|SET) ", "detail"),
    # The target range is unchanged; is now 5 percent; is cut
    _rule(
        "",
        rf"{_THAT}{_RATE}(?:is|are|will be) (?P<verb>DOWN |SET |now |(?=UNCHANGED ))",
        "detail",
    ),
    # The target range was raised today; has been raised today
    _rule("_ED ", rf"{_THAT}{_RATE}(?:was |were |has been |have been )?{_VERB}", "today"),
)

_ACTIONS: dict[str, Action] = {
    "UP": "hike",
    "DOWN": "cut",
    **dict.fromkeys(("KEEP", "STAY", "CONFIRM", "no", "not"), "hold"),
}

# What may follow the verb and the rate: "by 25 basis points, from 5 percent to 5-1/4 percent".
_RANGE = r"(?:(?:new )?(?:range|FUNDS|level|rate) (?:of )?)?"
_DETAIL = re.compile(
    r"(?:, )?(?:(?P<unchanged>UNCHANGED )"
    r"|(?P<way>up|down|upward|downward|higher|DOWN) (?=by |to |from |size|, |$)"
    r"|(?:by |of )?size(?P<size>\d+) |by level(?P<percent>\d+) "
    r"|(?P<noun>UP|DOWN) of size(?P<noun_size>\d+) (?=$)"
    rf"|from {_RANGE}(?P<old>{_LEVEL}(?:to {_LEVEL}(?=to ))?)"
    rf"|(?:(?:to|at|in|within) )?{_RANGE}between (?P<between>{_LEVEL}and {_LEVEL})"
    rf"|(?:(?:to|at|of|in|within) )?{_RANGE}"
    rf"(?P<new>{_LEVEL}(?:to {_LEVEL}|(?:, {_LEVEL})?(?:, )?and {_LEVEL})?))"
)
_LEVELS = re.compile(r"level(-?\d+)(?::(\d+))?")
_NAMES = re.compile(_NAME)


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_ANOTHER_TIME = _words(
    "january february march april may june july august september october november december last "
    "previous previously earlier ago yesterday then past prior formerly historically recently "
    "since during before after next later soon eventually future coming until till when whenever "
    "once year years month months spring summer autumn winter meetings times cycle episode "
    "usually typically normally often sometimes always long through"
)
_NOT_A_FACT = _words(
    "if unless whether provided providing assuming suppose supposing imagine scenario scenarios "
    "hypothetical example case event would could might should were had ELSEWHERE voting dissent "
    "dissented dissenting dissenter dissenters minority preferred prefer favored favoured "
    "proposal proposed alternative option motion draft rumor rumour reports reported claim claimed "
    'markets analysts economists investors traders survey "'
)
_EMBEDDING = _words("that not no never nor or against between rejected declined how why")
_CONDITIONS = _words("if unless provided assuming once when should")
_MOVES = _words("UP UP_ED DOWN DOWN_ED SET SET_ED")
_HEDGES = _words(
    "expects expect anticipates intends judges will would could may stands prepared preferred who"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
# "In light of the outlook,", "To support these goals,", "With inflation high,"
_REASON = re.compile(r"(?:BECAUSE|to|with|as|following|having|taking|despite|in|on|at) ")
_PLAIN_REASON = re.compile(r"(?:BECAUSE|to|with|FROM_THEN) ")
_BOUNDARY = (", ", "; ", ": ", "and ", "but ", "so ", "APPROVE that ")
_CONJUNCTION = re.compile(r"(?:, |; )?(?:and |while |but |whereas )?")
# How a sentence may go on: a new clause, a purpose, or the day on which the rate applies.
_GOES_ON = re.compile(
    r"$|(?:, )?(?:BECAUSE|FROM_THEN|and|but|while|whereas|;|to(?! level| size))(?= )|(?P<aside>, )"
)


def claims(sentence: str, bank: Bank) -> Iterator[Claim]:
    terms, todays = tag(sentence, bank)
    if sentence.endswith("?") or not _NAMES.search(terms):
        return
    matches = [
        (match, rule)
        for rule in _RULES
        if rule.cue in terms
        for match in rule.pattern.finditer(terms)
    ]
    read_to = 0
    for match, rule in sorted(matches, key=lambda found: found[0].start()):
        details, end = _details(terms, match.end())
        if end <= read_to or not (read := _read(match, details, sentence)):
            continue
        follows_claim = read_to and _CONJUNCTION.fullmatch(terms, read_to, match.start())
        before = "" if follows_claim else terms[: match.start()]
        today = any(match.start() - 2 <= at <= end or at == 0 for at in todays)
        after = "" if "whole" in rule.pattern.groupindex else terms[end:]
        if (
            _opens_plainly(before, match, today)
            and _ends_plainly(after)
            and _is_todays(read[0], rule, match, after, today)
        ):
            read_to = end
            yield from read


def _details(terms: str, start: int) -> tuple[dict[str, str], int]:
    details: dict[str, str] = {}
    while detail := _DETAIL.match(terms, start):
        found = {name: value for name, value in detail.groupdict().items() if value}
        if not details.keys().isdisjoint(found):
            break
        details |= found
        start = detail.end()
    return details, start


def _read(match: re.Match[str], details: dict[str, str], sentence: str) -> list[Claim]:
    """One claim for each rate named, or none if the verb and the numbers don't agree."""
    said = {name: value for name, value in match.groupdict().items() if value}
    rates = [name.strip() for name in _NAMES.findall(said["rates"])]
    verb = said.get("verb", "").strip()
    new = _levels(details.get("new") or details.get("between") or said.get("before", ""), rates)
    old = _levels(details.get("old", ""), rates)
    sizes = {int(details[name]) for name in ("size", "percent", "noun_size") if name in details}
    sizes |= {int(said[name].split("size")[1]) for name in ("size", "of") if name in said}

    actions = {_ACTIONS[word] for word in (verb, details.get("noun")) if word in _ACTIONS}
    if "unchanged" in details:
        actions.add("hold")
    if "way" in details:
        actions.add("cut" if details["way"].lower().startswith("down") else "hike")
    if old and new:
        if not actions and "range" in sentence and old[0][0] == old[0][1]:
            return []  # "set the range from 5 to 5-1/4 percent" may only give its two ends
        change = new[0][1] - old[0][1]
        actions.add("hike" if change > 0 else "cut" if change < 0 else "hold")
        sizes.add(abs(change))
    action = actions.pop() if actions else "unknown"
    if actions or len(sizes) > 1 or (action == "hold" and any(sizes)):
        return []
    if action != "hold" and "before" in said:
        new = []  # "raise the 5 percent rate" gives the old level
    if action == "unknown" and not new:
        return []
    size = sizes.pop() if sizes else None
    levels = new or [None] * len(rates)
    return [Claim(r, action, size, level, sentence) for r, level in zip(rates, levels, strict=True)]


def _levels(terms: str, rates: list[str]) -> list[Level]:
    """A level for each rate, in the order in which they are named; else none."""
    levels = [(int(low), int(high or low)) for low, high in _LEVELS.findall(terms)]
    if len(levels) == 2 and len(rates) == 1 and rates[0] not in ("DEPOSIT", "MRO", "LENDING"):
        levels = [(levels[0][0], levels[1][1])]
    return levels if len(levels) == len(rates) and all(a <= b for a, b in levels) else []


def _opens_plainly(before: str, match: re.Match[str], today: bool) -> bool:
    gap = match.groupdict().get("gap") or ""
    if gap and not (_NOT_A_FACT | _EMBEDDING | _ANOTHER_TIME).isdisjoint(gap.split()):
        return False
    words = f"{before}{match[0]}".split()
    if not _NOT_A_FACT.isdisjoint(words):
        return False
    if not today and (not _ANOTHER_TIME.isdisjoint(words) or _YEAR.search(before)):
        return False
    if not before:
        return True
    decided = "DECIDE" in words[before.count(" ") :]
    if before.endswith(_BOUNDARY):
        return today or bool((_REASON if decided else _PLAIN_REASON).match(before))
    # No comma: "Based on our analysis we decided"
    return decided and before.startswith("BECAUSE ") and _EMBEDDING.isdisjoint(before.split())


def _ends_plainly(after: str) -> bool:
    goes_on = _GOES_ON.match(after)
    if not goes_on:
        return False
    words = after.split()
    hedge = next((at for at, word in enumerate(words) if word in _HEDGES), len(words))
    if not _CONDITIONS.isdisjoint(words[:hedge]):
        return False
    return not goes_on["aside"] or (
        _ANOTHER_TIME.isdisjoint(words[:hedge]) and not _YEAR.search(after)
    )


def _is_todays(claim: Claim, rule: _Rule, match: re.Match[str], after: str, today: bool) -> bool:
    """Shapes other than "decided to" also fit the past, the future and general truths."""
    if rule.needs == "nothing":
        return claim.rate != "range" or claim.action == "hold" or claim.level is not None
    decided = today or bool(match.groupdict().get("that"))
    by_bank = match[0].startswith("WHO")
    if claim.rate in ("RATES", "range") and not (decided or by_bank):
        return False  # market rates, for all we know
    if match[0].startswith("it ") and not decided:
        return False
    # "It stays at 5 percent tonight, and rises tomorrow."
    words = after.split()
    hedge = next((at for at, word in enumerate(words) if word in _HEDGES), len(words))
    if not decided and not _MOVES.isdisjoint(words[:hedge]) and "FROM_THEN" not in words[:2]:
        return False
    if rule.needs == "today":
        return today
    detailed = claim.level or claim.size_bp or "UNCHANGED" in match.string[match.end() :][:10]
    return rule.needs == "no_echo" or decided or bool(detailed)
