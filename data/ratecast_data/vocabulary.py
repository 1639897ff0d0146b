"""Reduces a sentence to the few terms in which decisions are announced.

    In light of the outlook, the Committee decided today to lower its policy rate by 1/4 point.
    BECAUSE outlook , WHO DECIDE to DOWN POLICY by size25

A word that is not in the tables stays as it is, so it can stop a rule but never satisfy one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import NamedTuple

from ratecast_data.names import Bank

# In the tables, commas separate phrases and [a|b|] offers a, b or nothing. The longest wins.
_SHIFT = (
    "[move|moves|moving|push|pushes|pushing|bring|brings|bringing|take|takes|taking|step|steps"
    "|nudge|nudges|adjust|adjusts|shift|shifts|go|goes|going|come|comes|coming|edge|edges|put]"
)
_SHIFTED = "[moved|pushed|brought|took|taken|stepped|nudged|adjusted|shifted|edged|revised]"
_ON = "[interest|minimum bid|fixed|] [rate|rates] on"
_KEY = "[policy|benchmark|key|key policy|official|main policy|main|benchmark policy]"
_STEP = "[adjustment|move|step|shift|revision]"

_TERMS = {
    # Verbs and their nouns. The _ED forms may be past tense.
    "UP": "raise, raises, raising, increase, increases, increasing, lift, lifts, lifting, hike, "
    f"hikes, hiking, boost, boosts, boosting, rise, rises, rising, climb, climbs, upward {_STEP}, "
    f"{_SHIFT} [up|upward|upwards|higher]",
    "UP_ED": f"raised, increased, lifted, hiked, boosted, rose, {_SHIFTED} [up|upward|upwards]",
    "DOWN": "lower, lowers, lowering, reduce, reduces, reducing, reduction, cut, cuts, cutting, "
    "decrease, decreases, decreasing, trim, trims, trimming, ease, eases, pare, shave, slash, "
    f"slashes, drop, drops, fall, falls, falling, decline, declines, downward {_STEP}, "
    f"{_SHIFT} [down|downward|downwards|lower]",
    "DOWN_ED": "lowered, reduced, decreased, trimmed, eased, pared, shaved, slashed, dropped, "
    f"fell, {_SHIFTED} [down|downward|downwards]",
    "KEEP": "keep, keeps, keeping, leave, leaves, leaving, hold, holds, holding, maintain, "
    "maintains, maintaining, retain, retains, retaining, preserve, stick with, sticking with",
    "KEEP_ED": "kept, left, held, maintained, retained, preserved",
    "SET": f"{_SHIFT}, set, sets, setting, establish, fix, reset, change, changes, alter, become, "
    "becomes, adjustment, touch, touching, changing",
    "SET_ED": f"{_SHIFTED}, established, fixed, changed",
    "STAY": "remain, remains, stay, stays, [continue|continues] to [be|stand], is still, are still",
    "UNCHANGED": "unchanged, steady, unaltered, untouched, constant, on hold, in place, as is, "
    "without change, intact, alone, as before, "
    "[where|as] [it is|it stands|it was|they are|they stand|they were], "
    "[at|in] [current|present|existing|same|prevailing] [low|] [level|levels|setting|range]",
    "STAY UNCHANGED": "[stay|stays] put, [will|do|does] not [change|move|be changed]",
    "CURRENT": "current, present, existing, prevailing",
    "DECIDE": "[has|have|] [decided|voted|agreed|resolved|opted|elected], chose, "
    "[has|have] chosen, decides, votes, [took|taken|has taken|have taken|made] decision",
    "APPROVE": "[has|have|] [approved|announced|adopted|enacted|authorized|authorised|delivered], "
    "approves, announces, [is|are] announcing",
    "CONFIRM": "[has|have|] [confirmed|reconfirmed|reaffirmed], confirms, reaffirms",
    # Rates that either bank may mean: its one policy rate, all its key rates, or just "rates".
    "POLICY": f"{_KEY} [interest|] rate [target|], target [interest|] rate",
    "KEY": f"[all|] [three|] {_KEY} [ecb|] [interest|] rates, ecb [key|] [interest|] rates",
    "RATES": "[interest|] rates",
    "UP in RATES": "[interest|] rate [hike|increase|rise]",
    "DOWN in RATES": "[interest|] rate [cut|reduction|decrease]",
    "WHO": "we, policymakers, my colleagues [on federal open market committee|on fomc|] and i "
    "[on federal open market committee|on fomc|]",
    "IT": "it",
    "BECAUSE": "because, given, based on, in [light|view|support|pursuit] of, in line with, "
    "in [order|response] to, consistent with, on basis of, against [this|that] "
    "[backdrop|background], for [these|those|this|that] [reason|reasons], taking into account, "
    "owing to, so as to, reflecting, citing, in [this|these] [context|circumstances]",
    "FROM_THEN": "effective, with [immediate|] effect, starting [from|with], from tomorrow, "
    "and [applied|will apply|will be applied] [in|to|from]",
    "TODAY": "[earlier|] today, this [morning|afternoon], [at|in] [this|today's] meeting, "
    "[at|in] [our|] meeting today",
    "FORMERLY": "in place of, compared [with|to]",
    "": "until now, in [particular|addition|meantime], as result, on balance, once again, for now, "
    "for time being, at [this|same] time, this time, by [unanimous|majority] [vote|decision]",
}
_BANK_TERMS: dict[Bank, dict[str, str]] = {
    "fomc": {
        "WHO": "[federal open market|] committee, fomc, federal reserve, fed",
        "FUNDS": "[target range for|target for|range for|target rate for|target|] [federal|fed|] "
        "funds [rate|rate target|target|target rate|target range|rate target range|rate range], "
        "[federal|fed] funds range, [policy|] target range, "
        "target range for policy [interest|] rate, "
        "[target|range] for [policy|benchmark] rate, target range of federal funds rate",
        "ELSEWHERE": "ecb, european central bank, governing council",
    },
    "ecb": {
        "WHO": "governing council [of ecb|of european central bank|], council, ecb, "
        "european central bank",
        "DEPOSIT": f"{_ON} deposit facility, "
        "[overnight|] deposit [facility|] [interest rate|rate|]",
        "MRO": f"{_ON} main refinancing [operations|operation] [of eurosystem|], minimum bid rate, "
        "[main|] refinancing [operations|] [rate|], [mro|refi] rate",
        "LENDING": f"{_ON} marginal lending facility, [marginal|] lending [facility|] [rate|]",
        "ELSEWHERE": "federal reserve, fed, fomc",
    },
}

# Words that change nothing about a decision, wherever they stand.
_FILLERS = frozenset({
    "the", "a", "an", "its", "their", "our", "ecb's", "committee's", "council's", "fed's", "also",
    "therefore", "thus", "hence", "accordingly", "consequently", "hereby", "unanimously", "again",
    "further", "another", "additional", "new", "slightly", "about", "around", "approximately",
    "each", "both", "respectively", "nevertheless", "nonetheless", "however", "instead", "first",
    "second", "third", "finally", "thereby",
})  # fmt: skip
_PARENTHETICAL = re.compile(
    r", (?:however|therefore|accordingly|by contrast|in turn|nevertheless),"
)

_NUMBER = r"(?:\d{1,2}-[1357]/[248](?!\d)|[1-7]/[248](?!\d)|\d{1,3}(?:\.\d{1,3})?)"
_PERCENT = r" ?(?:%|per ?cent\b)"
_POINTS = r"(?:(?: of an?| of one| a)?[ -](?:percentage[ -])?points?\b| ?pp\b)"
_SPELLED = {
    "three-quarters": 75, "three quarters": 75, "three-quarter": 75, "one-quarter": 25,
    "one quarter": 25, "quarter": 25, "one-half": 50, "one half": 50, "half": 50, "full": 100,
    "one": 100,
}  # fmt: skip
_SPELLED_SIZE = re.compile(rf"(?<!and a )(?<![\w-])({'|'.join(_SPELLED)}){_POINTS}")
_SPELLED_BP = {
    "five": 5, "ten": 10, "fifteen": 15, "twenty": 20, "twenty-five": 25, "fifty": 50,
    "seventy-five": 75, "one hundred": 100,
}  # fmt: skip
_SPELLED_BASIS_POINTS = re.compile(
    rf"(?<![\w-])(?<!ty )(?<!hundred )(?<!hundred and )({'|'.join(_SPELLED_BP)})(?=[ -]basis)"
)
_DIGIT = re.compile("[0-9]")
_QUANTITY = re.compile(
    rf"(?=[\d-])(?<![\w./,-])(-?{_NUMBER})(?:(?P<bp>[ -]?(?:basis[ -]points?|bps?)\b)"
    rf"|(?P<points>{_POINTS})"
    rf"|(?:{_PERCENT})? ?--? ?(?P<top>{_NUMBER}){_PERCENT}"  # 5.25%-5.50%
    rf"|{_PERCENT}|(?= (?:to|and) -?{_NUMBER}{_PERCENT}))"  # the 5 of "5 to 5-1/4 percent"
)
_COUNT_WORDS = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
COUNTS = {word: n for n, word in enumerate(_COUNT_WORDS.split("|"))} | {
    f"{n}": n for n in range(30)
}
_COUNT = rf"\b([12]?\d|{_COUNT_WORDS})\b"
_SCORE = rf"{_COUNT}(?: ?--? ?|[ -]to[ -]){_COUNT}"
# "by a 9 - 3 vote", "by a vote of nine to three", "voted 9-3", "the vote was 9 to 3"
TALLY = re.compile(
    rf"\b(?:by|in|on|with) an? {_SCORE} vote\b"
    rf"|(?:\b(?:by|in|on|with) a vote of |(?<=voted )(?:by )?|(?<=vote was )){_SCORE}(?![./]\d)",
    re.IGNORECASE | re.ASCII,
)
# Asides such as "(ECB)" or "- the rate that steers the stance -".
_ASIDE = re.compile(r"\((?:[^()\d]{0,80}|\d)\)| - the rate [^-]{1,80} -")
# A heading that has lost its line break: "Key ECB interest rates The interest rate on ..."
_HEADING = re.compile(r"(?:Specifically: )?[A-Z][A-Za-z ]{2,40} (?=The )")
# A list mark, or a page's release notice that has run into its first sentence.
_LEAD = re.compile(
    r"\d\. |[-*\u2022] |.{0,100}?for (?:immediate release|release at .{4,12} e[ds]t) (?:share )?"
)


class Tagged(NamedTuple):
    terms: str
    """Each term is followed by one space. Quantities are `size25`, `level525` or `level0:25`."""
    todays: list[int]
    """Where in `terms` a word like "today" was taken out."""


def tag(sentence: str, bank: Bank) -> Tagged:
    words = [word for word in _words(sentence) if word not in _FILLERS]
    words.append("")  # ends every phrase
    phrases = _phrases(bank)
    terms, todays, taken_to = "", [], 0
    for at, term in enumerate(words[:-1]):
        if at < taken_to:
            continue
        branch = phrases.get(term)
        while branch:
            at += 1
            if branch.term is not None:
                term, taken_to = branch.term, at
            branch = branch.onward.get(words[at])
        if term == "TODAY":
            todays.append(len(terms))
        elif term and (term != "," or terms[-2:] not in ("", ", ", ": ", "; ")):
            terms += term + " "
    return Tagged(terms, todays)


def _words(sentence: str) -> list[str]:
    heading = " The " in sentence and _HEADING.match(sentence)
    text = sentence[heading.end() if heading else 0 :].lower().rstrip(".!")
    if ("release" in text or not text[:1].isalpha()) and (lead := _LEAD.match(text)):
        text = text[lead.end() :]
    if "vote" in text:
        text = TALLY.sub("", text)
    if "(" in text or " - " in text:
        text = _ASIDE.sub(" ", text)
    if text[-2:-1] == "/":  # "at 5-1/4 to 5-1/2."
        text += "%"
    text = _PARENTHETICAL.sub("", text)
    if "basis" in text and not text.partition("basis")[0][-2:-1].isdigit():
        text = _SPELLED_BASIS_POINTS.sub(lambda size: str(_SPELLED_BP[size[1]]), text)
    if "point" in text and any(map(text.__contains__, ("quarter", "half", "full", "one"))):
        text = _SPELLED_SIZE.sub(lambda size: f"size{_SPELLED[size[1]]}", text)
    text = text.replace("minus ", "-").replace("negative ", "-")
    text = text.replace("zero to", "0 to").replace("between zero", "between 0")
    if digit := _DIGIT.search(text):  # the slow pattern need not read the words before it
        start = text.rfind(" ", 0, digit.start()) + 1
        text = text[:start] + _QUANTITY.sub(_quantity_term, text[start:])
    return text.replace(", ", " , ").replace("; ", " ; ").replace(": ", " : ").split()


def _quantity_term(quantity: re.Match[str]) -> str:
    number = quantity[1]
    if quantity["bp"]:
        return f"size{_basis_points(number) // 100}"
    if quantity["points"]:
        return f"size{_basis_points(number)}"
    if quantity["top"]:
        return f"level{_basis_points(number)}:{_basis_points(quantity['top'])}"
    if number.startswith("0-"):  # nobody writes a quarter as "0-1/4": it is a range
        return f"level0:{_basis_points(number)}"
    return f"level{_basis_points(number)}"


def _basis_points(percent: str) -> int:
    if "/" not in percent:
        return round(100 * float(percent))
    whole = int(percent.lstrip("-")[:-4] or 0)
    size = round(100 * (whole + int(percent[-3]) / int(percent[-1])))
    return -size if percent.startswith("-") else size


@dataclass(slots=True)
class _Branch:
    """A word in the tree of phrases, with the term of the phrase that ends on it."""

    term: str | None = None
    onward: dict[str, "_Branch"] = field(default_factory=dict)


@cache
def _phrases(bank: Bank) -> dict[str, _Branch]:
    root = _Branch()
    for term, listed in (*_TERMS.items(), *_BANK_TERMS[bank].items()):
        for words in _spellings(listed):
            branch = root
            for word in words:
                branch = branch.onward.setdefault(word, _Branch())
            branch.term = term
    return root.onward


def _spellings(listed: str) -> Iterator[list[str]]:
    for phrase in listed.split(", "):
        for parts in product(*(part.split("|") for part in re.split(r"[\[\]]", phrase))):
            yield "".join(parts).split()
