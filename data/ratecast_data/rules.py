"""The shapes in which a decision is announced, written in the terms of `vocabulary`."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Needs(Enum):
    """What must show, besides its shape, that a match is today's decision."""

    NOTHING = auto()  # "decided to" says it
    TODAY = auto()
    LEVEL = auto()  # that, a level or "unchanged"; the size in "has raised it by" may be a total
    DETAIL = auto()  # any of those, or a size
    FULL_STOP = auto()  # any of those, or the end of the sentence


class Rule(NamedTuple):
    cue: str
    """A part of every match, which is far cheaper to look for."""
    pattern: re.Pattern[str]
    needs: Needs


COMMON_NAMES = ("POLICY", "KEY", "RATES", "range")  # for whichever rate is the bank's policy rate
NAME = rf"(?:FUNDS|DEPOSIT|MRO|LENDING|{'|'.join(COMMON_NAMES)}) "
_LEVEL = r"level-?\d+(?::\d+)? "
_SPAN = rf"{_LEVEL}(?:to {_LEVEL})?"
_RATES = rf"(?P<rates>{NAME}(?:(?:, |and |, and ){NAME}){{0,2}})(?:RATES )?"
_RATE = rf"(?:level of )?(?:CURRENT )?(?P<before>{_SPAN})?{_RATES}"
_VERB = r"(?P<verb>UP|DOWN|KEEP|SET)(?:_ED)? "
_NOUN = r"(?:size(?P<noun_size_before>\d+) )?(?P<verb>UP|DOWN) "
_NOUN += r"(?:of size(?P<noun_size_after>\d+) )?(?:in|to|of) "
_WHO = r"(?:WHO|IT) (?:, (?P<aside>[^,;]{1,80}), )?"
_GAP = r"(?P<gap>[^;]{1,160}? )"
_WHICH = r"(?:, (?:through )?which (?P<aside>[^,;]{1,80}), )?"
_WILL = r"(?:will |shall |is to |are to )"


def _rule(cue: str, pattern: str, needs: Needs = Needs.NOTHING) -> Rule:
    return Rule(cue, re.compile(pattern), needs)


RULES = (
    # The Committee decided to raise the target range
    _rule("DECIDE to", rf"{_WHO}DECIDE to {_VERB}{_RATE}"),
    # ... weighed a cut but decided to keep the target range
    _rule("DECIDE to", rf"WHO {_GAP}(?:and|but) DECIDE to {_VERB}{_RATE}"),
    # ... decided to slow its purchases and to keep the target range; ..., keeping its target
    _rule("DECIDE to", rf"WHO DECIDE to {_GAP}(?:and|,) (?:to )?{_VERB}{_RATE}"),
    # ... decided not to change the key rates
    _rule("not to SET", rf"{_WHO}DECIDE (?P<verb>not) to SET {_RATE}"),
    # ... made no change in its target; there is no change in the key rates
    _rule(
        "no SET",
        rf"(?:WHO made |WHO DECIDE to make |there is |^)(?P<verb>no) SET "
        rf"(?:(?:is|was|is being) made (?:in|to)|(?<!^no SET )(?:in|to)) {_RATE}",
        Needs.FULL_STOP,
    ),
    # We did not change interest rates today
    _rule("not SET", rf"WHO (?:did|is|are) (?P<verb>not) SET {_RATE}", Needs.TODAY),
    # ... approved, or decided on, a 25 basis point increase in the policy rate
    _rule("APPROVE", rf"{_WHO}APPROVE {_NOUN}{_RATE}"),
    _rule("DECIDE", rf"{_WHO}DECIDE (?:on|upon|for|to) {_NOUN}{_RATE}"),
    # A quarter-point increase in the target range, to 5 percent, was approved
    _rule("APPROVE", rf"^{_NOUN}{_RATE}(?=[^;]*(?:was|is) APPROVE $)(?P<passive>)"),
    # The Committee raised the target range; is raising; raises; weighed a cut but kept
    _rule("WHO", rf"{_WHO}(?:is |are )?{_VERB}{_RATE}", Needs.FULL_STOP),
    _rule("_ED ", rf"WHO {_GAP}(?:and|but) (?=\w+_ED){_VERB}{_RATE}", Needs.LEVEL),
    # ... will maintain the target range at 0 to 1/4 percent; has raised it to 5 percent
    _rule("WHO will", rf"WHO will {_VERB}{_RATE}", Needs.LEVEL),
    _rule("WHO ha", rf"WHO (?:has|have) {_VERB}{_RATE}", Needs.LEVEL),
    # ... reaffirmed its view that the current target range remains appropriate
    _rule(
        "CONFIRM",
        rf"WHO (?P<verb>CONFIRM) (?:view|expectation) that CURRENT (?:\w+ly low )?"
        rf"{_RATE}(?=(?:of {_SPAN})?(?:STAY|will be) appropriate )(?P<complete>)",
    ),
    # ... confirmed its other measures, namely the level of the key ECB interest rates
    _rule(
        "CONFIRM",
        r"WHO (?P<verb>CONFIRM) (?:other measures [^;]{0,60}namely (?P<complete>))?"
        rf"(?=CURRENT |level of ){_RATE}",
    ),
    # The 1990s: ... decided to ease slightly, expecting the federal funds rate to decline
    _rule("expecting", rf"WHO DECIDE to [^;]{{1,80}}, expecting {_RATE}to (?P<verb>UP|DOWN) "),
    # This action is expected to be reflected in a decline in the federal funds rate
    _rule(
        " in ",
        r"^(?:this|today's) (?:action )?(?:will|is expected to) (?:be reflected|result) in "
        rf"{_NOUN}(?=FUNDS){_RATE}",
        Needs.LEVEL,
    ),
    # The federal funds rate is expected to fall 25 basis points from 5-1/4 percent to 5 percent.
    _rule(
        "FUNDS is exp",
        rf"^{_RATE}is expected to (?P<verb>UP|DOWN) (?=size\d+ from {_LEVEL}to {_LEVEL}$)",
    ),
    # ... approved a quarter-point cut, bringing the target range to 4 percent
    _rule(
        ", SET",
        rf"{_WHO}(?:APPROVE|DECIDE (?:on|for)) size(?P<noun_size_before>\d+) (?P<verb>UP|DOWN) "
        rf", SET {_RATE}",
    ),
    # 2014: In determining how long to maintain the current 0 to 1/4 percent target range, ...
    _rule(
        "how long",
        rf"^in determining how long to (?P<verb>KEEP) CURRENT (?P<before>{_SPAN}){_RATES}"
        r"(?=, WHO will )(?P<complete>)",
    ),
    # The ECB's tenders: ... decided that for the main refinancing operations the same conditions
    # will apply, at an interest rate of 3%
    _rule(
        "same conditions",
        rf"{_WHO}DECIDE that for {_RATES}[^;]{{0,80}}(?P<unchanged>same) conditions will apply "
        rf"[^;]{{0,200}}? at (?:interest rate|RATES) (?=of {_LEVEL}$)",
    ),
    # The main refinancing operations will be conducted with a minimum bid rate of 4%
    _rule(
        "conducted",
        rf"^(?:as APPROVE on [^,]+, )?(?:forthcoming )?MRO (?:of eurosystem )?will be conducted "
        rf"[^;]{{0,120}}with (?=MRO of {_LEVEL}$){_RATES}",
    ),
    # The deposit rate will be decreased to 3%; is raised; rises; will remain at 3%; is unchanged
    _rule(
        "",
        rf"{_RATES}{_WHICH}(?:{_WILL}?(?P<plain>UP|DOWN|KEEP|SET|STAY) "
        rf"|(?:{_WILL}be |is |are )(?:being |now )?(?:{_VERB}|(?=UNCHANGED |up |down |size))"
        r"|(?:is now|are now|will be|will now be|now stands at) (?=level))",
        Needs.DETAIL,
    ),
    # The key rates were kept unchanged; have been raised to 3%
    _rule("", rf"{_RATES}(?:was|were|has been|have been) {_VERB}", Needs.LEVEL),
    # The target range of 4 to 4-1/4 percent is maintained; remains in place
    _rule(
        " of level",
        rf"^(?:CURRENT )?{_RATES}of (?P<before>{_SPAN})"
        r"(?:(?:is|will be) (?:(?P<verb>KEEP)_ED |(?=UNCHANGED ))|STAY (?=UNCHANGED ))",
        Needs.DETAIL,
    ),
)

# One of the things that may follow: "by 25 basis points", "from 5 percent", "to 5-1/4 percent".
_RANGE = r"(?:(?:CURRENT )?(?:range|FUNDS|level|rate) (?:of )?)?"
DETAIL = re.compile(
    r"(?:, )?(?:(?P<unchanged>UNCHANGED (?:UNCHANGED |at low levels )?|near zero )"
    r"|(?P<way>up|down|upward|downward|higher|DOWN) (?=by |to |from |at |size|, |$)"
    r"|(?:by |of )?size(?P<size>\d+) |by level(?P<percent>\d+) "
    r"|(?P<noun>UP|DOWN) of size(?P<noun_size>\d+) (?=$)"
    rf"|(?:from|FORMERLY) {_RANGE}(?P<old>{_LEVEL}(?:to {_LEVEL}(?=to ))?)"
    rf"|(?:(?:to|at|in|within) )?{_RANGE}between (?P<between>{_LEVEL}and {_LEVEL})"
    rf"|(?:(?:SET (?:IT|them|that range) |(?<=, )(?:SET|KEEP) FUNDS )?(?:to|at|of|in|within) )?"
    rf"{_RANGE}(?P<new>{_LEVEL}(?:to {_LEVEL}|(?:, {_LEVEL})?(?:, )?and {_LEVEL})?))"
)
