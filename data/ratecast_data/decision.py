"""The decision that a statement announces. It is `unknown` wherever the wording leaves a doubt."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, TypeVar

from ratecast_data.claims import Claim, claims
from ratecast_data.errors import InputError
from ratecast_data.names import Action, Bank
from ratecast_data.rates import DEPOSIT_RATE_FROM
from ratecast_data.roll_call import read_vote
from ratecast_data.rules import COMMON_NAMES
from ratecast_data.text import sentences

PolicyRate = Literal["federal_funds_target", "deposit_facility", "main_refinancing"]
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Decision:
    """What the text does not say is None. A single rate fills both bounds."""

    action: Action
    rate: PolicyRate | None = None
    change_bp: int | None = None
    lower_bp: int | None = None
    upper_bp: int | None = None
    votes_for: int | None = None
    votes_against: int | None = None
    evidence: str | None = None


_OWN_NAME: dict[PolicyRate, str] = {
    "federal_funds_target": "FUNDS",
    "deposit_facility": "DEPOSIT",
    "main_refinancing": "MRO",
}

_RATE_WORDS = (" rate", " range", " funds", " facility")
_OTHER_SENSES = ("unemployment rate", "at the rate of", "wide range")
_LARGEST_MOVE_BP = 200  # twice the largest that either bank has announced
_LONGEST_SENTENCE = 1_000  # characters; this bounds the work of the rules
# Most statements say how later decisions will be weighed. The rules would find nothing there.
_DELIBERATION = re.compile(
    r"In (?:considering|determining|assessing) [^,\d]+, the Committee will (?:\w+ly )?"
    r"(?:assess|take into account)\D+"
)
# After a sentence that gives only the level.
_THE_SAME = re.compile(
    r"Th(?:is|at) (?:rate|range|level) is (?:unchanged|the same as (?:before|that which prevailed))"
)
_PROMISE = re.compile(r"(?!.*(?:unchanged|decided|continue|today)).*\bwill\b.*")
_SIZE = re.compile(r"(?:basis|percentage|quarter|half)(?: a)?[ -]point")
# In a transcript, the first speaker after the Chair. The answers recall and suppose freely.
_QUESTIONS = re.compile(r"\n(?!CHAIR)[A-Z][A-Z'-]+ [A-Z][A-Z' -]{1,30}\. ")


def read_decision(
    text: str, bank: Bank, released: date | None = None, previous_rate: float | None = None
) -> Decision:
    """Read clean text. `previous_rate` is the policy rate before it (its top), in percent."""
    if questions := _QUESTIONS.search(text):
        text = text[: questions.start()]
    found = list(_claims(text, bank))
    if bank == "fomc":
        decision = _decide(found, "federal_funds_target")
    elif released:
        by_deposit = released >= DEPOSIT_RATE_FROM
        decision = _decide(found, "deposit_facility" if by_deposit else "main_refinancing")
    else:
        decision = _undated_ecb_decision(found)
    if decision.action == "hold" and _may_follow_a_move(found, text):
        decision = Decision("unknown")
    in_favour, against, _ = read_vote(text)
    decision = replace(decision, votes_for=in_favour, votes_against=against)
    return decision if previous_rate is None else _with_previous(decision, previous_rate)


def _claims(text: str, bank: Bank) -> Iterator[Claim]:
    said: list[Claim] = []
    for sentence in _candidates(text):
        if len(said) == 1 and said[0].action == "unknown" and _THE_SAME.match(sentence):
            said = [replace(said[0], action="hold")]
        else:
            said = list(claims(sentence, bank))
        yield from said


def _candidates(text: str) -> Iterator[str]:
    for paragraph in filter(_may_name_rate, text.split("\n")):
        for sentence in filter(_may_name_rate, sentences(paragraph)):
            if len(sentence) <= _LONGEST_SENTENCE and not _DELIBERATION.fullmatch(sentence):
                yield sentence


def _may_follow_a_move(found: list[Claim], text: str) -> bool:
    """Only "will stay at 5 percent" was read, and elsewhere the text sizes a move."""
    return all(_PROMISE.fullmatch(claim.sentence) for claim in found) and bool(_SIZE.search(text))


def _may_name_rate(text: str) -> bool:
    lowered = text.lower()
    if "rate" not in lowered and "range" not in lowered:
        return " funds" in lowered or " facility" in lowered
    for idiom in _OTHER_SENSES:
        lowered = lowered.replace(idiom, "")
    return any(map(lowered.__contains__, _RATE_WORDS)) or lowered.startswith("rate")


def _decide(found: list[Claim], rate: PolicyRate) -> Decision:
    named = [claim for claim in found if claim.rate == _OWN_NAME[rate]]
    common = [claim for claim in found if claim.rate in COMMON_NAMES]
    relevant = (_OWN_NAME[rate], *COMMON_NAMES)
    directed = [claim for claim in found if claim.rate in relevant and claim.action != "unknown"]
    action = _agreed(claim.action for claim in directed)
    if directed and action is None:
        return Decision("unknown")

    # One level cannot stand for all the ECB's rates, and they have moved by different amounts.
    single = [claim for claim in common if rate == "federal_funds_target" or claim.rate == "POLICY"]
    levelled = [claim for claim in named + single if claim.level]
    lower, upper = _agreed(claim.level for claim in levelled) or (None, None)
    size = _agreed(claim.size_bp for claim in (named if any(c.size_bp for c in named) else common))
    if action is None:
        if upper is None:
            return Decision("unknown")
        return Decision("unknown", rate, None, lower, upper, evidence=levelled[0].sentence)
    change = 0 if action == "hold" else size and (size if action == "hike" else -size)
    return Decision(action, rate, change, lower, upper, evidence=directed[0].sentence)


def _agreed(values: Iterable[_Value | None]) -> _Value | None:
    stated = {value for value in values if value is not None}
    return stated.pop() if len(stated) == 1 else None


def _undated_ecb_decision(found: list[Claim]) -> Decision:
    """The deposit rate's, unless only the main refinancing rate is said to move."""
    deposit, refinancing = _decide(found, "deposit_facility"), _decide(found, "main_refinancing")
    if deposit.action in ("hike", "cut"):
        return deposit
    stated = {claim.action for claim in found if claim.rate == "DEPOSIT"} - {"unknown"}
    if refinancing.action in ("hike", "cut") and stated <= {"hold"}:
        return refinancing
    return deposit


def _with_previous(decision: Decision, previous_rate: float) -> Decision:
    if decision.upper_bp is None:
        return decision
    change = decision.upper_bp - round(100 * previous_rate)
    action: Action = "hike" if change > 0 else "cut" if change < 0 else "hold"
    fits = decision.action in (action, "unknown") and decision.change_bp in (change, None)
    if not fits or (decision.change_bp is None and abs(change) > _LARGEST_MOVE_BP):
        raise InputError(
            "previous_rate",
            f"does not fit the text, which reads as {decision.action} with the top of the "
            f"{decision.rate} rate at {decision.upper_bp / 100:g} percent",
        )
    return replace(decision, action=action, change_bp=change)


# A policy rate, or one that moves with it.
_ABOUT_RATES = re.compile(
    r"funds (?:rate|target)|target range|(?:discount|primary credit|policy|key|bid|ECB) rates?\b"
    r"|(?:ECB|key|policy|our|official) interest rates|deposit facility|marginal lending"
    r"|main refinancing|reserve (?:balances|positions|markets)|interest rates? (?:today|unchanged)"
    r"|(?:rais|lower|cut|hold|keep|leav|increas|reduc)\w* (?:interest )?rates"
    r"|rate (?:increase|cut|hike)",
    re.IGNORECASE,
)
# Guidance tells nothing of today, unless it leans on what was just done.
_GUIDANCE = re.compile(
    r"\b(?:expects?|anticipates?|intends?|In (?:determining|considering)|future)\b"
)
_LEANS_ON_TODAY = re.compile(
    r"\d ?(?:%|per ?cent\b|basis)(?<!\b2%)(?<!\b2 percent)"
    r"|\b(?:decided|voted|confirmed|today|further|additional|ongoing|current|present|this|these"
    r"|again|increases|maintain|keep\w*|remain|low)\b",
    re.IGNORECASE,
)
# Dissents, and talk of "this action" that needs no rate's name to give it away.
_ABOUT_THE_ACTION = re.compile(
    r"voting against|dissent|\bpreferred\b|directs the Desk|approved (?:the )?requests?"
    r"|\b(?:today's|this|these|the|that) (?:\w+ ){0,2}"
    r"(?:actions?|moves?|easing|tightening|firming)\b"
    r"(?<!the easing)(?<!the tightening)"
    r"|\b(?:today's|this|these) (?:\w+ ){0,2}"
    r"(?:decisions?|steps?|increase|reduction|cut|adjustment)\b"
    r"|\b(?:eas|tighten|firm|maintain)\w* (?:\w+ ){0,3}(?:stance of|money market conditions)"
    r"|(?:further|additional) (?:policy )?(?:easing|firming)|degree of (?:monetary policy|pressure)"
    r"|same conditions|basis points?\b",
    re.IGNORECASE,
)


def mentions_rate_setting(sentence: str) -> bool:
    """Whether a sentence of a statement may give away that day's decision. It errs towards yes."""
    if _ABOUT_THE_ACTION.search(sentence):
        return True
    return bool(_ABOUT_RATES.search(sentence)) and (
        not _GUIDANCE.search(sentence) or bool(_LEANS_ON_TODAY.search(sentence))
    )
