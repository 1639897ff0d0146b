"""Each dissenter, and whether they wanted the policy rate higher or lower than it was set."""

import re
from dataclasses import dataclass
from typing import Literal

from ratecast_data.decision import Decision, read_decision
from ratecast_data.roll_call import Group, read_vote
from ratecast_data.rules import NAME
from ratecast_data.vocabulary import tag

Preference = Literal["higher", "lower", "other"]


@dataclass(frozen=True)
class Dissent:
    name: str
    preferred: Preference
    """Against the rate that was set: no change is `higher` on the day of a cut. `other` is a
    dissent on guidance or asset purchases, or one whose reason is not given."""


_MOVES = {"cut": -1, "hold": 0, "hike": 1}

# In the terms of `vocabulary`.
_WISH = (
    r"(?<!not )\b(?:prefer\w*|favou?r\w*|support\w*|want\w*|sought|argued for|would(?: rather)?"
    r"(?: have)?|in favou?r of) (?:to )?"
)
_RATE = rf"(?:CURRENT )?(?:{NAME}|IT |rate |target )"
_OF_THE_RATE = rf"(?=(?:(?:of )?size\d+ )?(?:(?:in|to|of|for) )?(?:{_RATE}|level|[,;] |$))"
# "preferred to lower it to 2 percent", "a half-point increase", "no change", "a smaller cut"
_WANTED = re.compile(
    rf"{_WISH}(?:(?P<less>smaller|less aggressive)|(?P<more>larger|bigger|more aggressive))? ?"
    rf"(?:size\d+ )?(?:(?P<verb>UP|DOWN|KEEP|no SET|not to SET|higher)(?:_ED)?|action|step|SET) "
    rf"{_OF_THE_RATE}(?:(?!but |and |because |rather |than |from )[^,;])*"
)
_NO_ACTION = re.compile(r"not believe [^,;]{0,60}(?:justified|warranted) policy action ")
_VERBS = {"UP": 1, "DOWN": -1, "KEEP": 0, "no SET": 0, "not to SET": 0}
_TOP = re.compile(r"level(?:-?\d+:)?(-?\d+)")
_SIZE = re.compile(r"size(\d+)")
_PRONOUNS = ("He ", "She ", "They ", "Both ", "Each ")


def read_dissents(text: str, decision: Decision | None = None) -> tuple[Dissent, ...]:
    """From a clean statement. `decision` is read from it, unless it is given."""
    groups = read_vote(text).dissenters
    if not groups:
        return ()
    decision = decision or read_decision(text, "fomc")
    return tuple(
        Dissent(name, _preference(_reasons(name, group), decision))
        for group in groups
        for name in group.names
    )


def _reasons(name: str, group: Group) -> list[str]:
    surname = name.partition(",")[0].removesuffix(" Jr.").rpartition(" ")[2]
    return [group.reason] + [
        sentence
        for at, sentence in enumerate(group.sequel)
        if surname in sentence or (at == 0 and sentence.startswith(_PRONOUNS))
    ]


def _preference(reasons: list[str], decision: Decision) -> Preference:
    for reason in reasons:
        if gap := _gap(tag(reason, "fomc").terms, decision):
            return "higher" if gap > 0 else "lower"
    return "other"


def _gap(terms: str, decision: Decision) -> int:
    """Its sign is that of the rate wanted less the rate set; zero if the words don't show it."""
    move = _MOVES.get(decision.action)
    if not (wanted := _WANTED.search(terms)):
        return -move if move and _NO_ACTION.search(terms) else 0
    if (tops := _TOP.findall(wanted[0])) and decision.upper_bp is not None:
        return int(tops[-1]) - decision.upper_bp
    if wanted["verb"] == "higher":
        return 1
    if move is None:
        return 0
    if (way := _VERBS.get(wanted["verb"], move)) != move:
        return way - move
    if (size := _SIZE.search(wanted[0])) and decision.change_bp is not None:
        return way * int(size[1]) - decision.change_bp
    return move if wanted["more"] else -move if wanted["less"] else 0
