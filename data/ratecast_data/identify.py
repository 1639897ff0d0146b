"""Which bank a clean text is from, what kind of document it is, and when it says it came out."""

import re
from datetime import date

from ratecast_data.decision import read_decision
from ratecast_data.errors import InputError
from ratecast_data.names import Bank, Kind

# A bank's own bodies and rates count for more than its name, which other banks mention too.
_SIGNS: dict[Bank | None, dict[bytes, int]] = {
    "fomc": {
        b"federal funds": 4,
        b"fed funds": 4,
        b"federal open market": 4,
        b"fomc": 4,
        b"target range": 2,
        b"federal reserve": 2,
        b"the fed ": 2,
    },
    "ecb": {
        b"governing council": 2,
        b"deposit facility": 4,
        b"deposit rate": 2,
        b"eurosystem": 3,
        b"main refinancing": 4,
        b"ecb": 3,
        b"european central bank": 2,
        b"euro area": 2,
    },
    None: {
        b"bank of ": 3,
        b"federal reserve bank of ": -3,
        b"monetary policy committee": 4,
        b" mpc": 4,
        b"bank rate": 4,
        b"cash rate": 4,
        b"for the overnight rate": 4,
        b"canada": 2,
        b"riksbank": 3,
        b"swiss national": 3,
        b"norges": 3,
    },
}

_HEAD = 600  # characters
# Formulas that settle the matter, and spare the counting.
_STATEMENT_FORMULAS: dict[Bank, re.Pattern[str]] = {
    "fomc": re.compile(r"Voting for the (?:FOMC )?monetary policy action"),
    "ecb": re.compile(r"President of the ECB will comment on the considerations"),
}
_FOMC_MINUTES = re.compile(r"Federal Open Market Committee (?:and [\w ]{1,60} )?was held")
_HEADINGS: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    (
        "minutes",
        (
            "minutes of the federal open",
            "minutes of actions",
            "a meeting of the federal open market committee",
            "a joint meeting of the federal open market committee",
            "account of the monetary policy meeting",
            "developments and policy options",
        ),
    ),
    (
        "press_conference",
        (
            "'s press conference",
            "our press conference",
            "fomc press conference",
            "vice-president and i",
            "report on the outcome",
            "introductory statement",
            "outside frankfurt",
        ),
    ),
    ("speech", ("speech by", "remarks by", "address by", "lecture by")),
)

# Minutes report speech in the past. A statement may do so once or twice, so each sign has a weight.
_REPORTED = (
    r"(?:\w+ly |also )?(?:noted|observed|commented|remarked|judged|agreed|concurred|stressed"
    r"|emphasi[sz]ed|underlined|highlighted|recalled|reiterated|expressed|indicated|pointed|viewed"
    r"|saw|discussed|reported|suggested|anticipated|expected|assessed|considered|shared)\b"
)
_SURE = 3
_SIGNS_OF_MINUTES = {
    re.compile(pattern): weight
    for pattern, weight in {
        r"ot(?:ing|es) (?:for|against) this action:": _SURE,
        r"At the conclusion of th(?:e|is) (?:Committee's )?(?:discussion|meeting)": _SURE,
        r"meeting (?:(?:then )?adjourned|of the Committee would be held)": _SURE,
        r"Committee Policy Action": _SURE,
        r"postmeeting statement": _SURE,
        r"Staff (?:Review of|Economic Outlook)": _SURE,
        r"Other attendees": _SURE,
        r"next monetary policy account": _SURE,
        r"Messrs\. ": _SURE,
        r"In (?:their|the Committee's) (?:discussion|consideration) of": _SURE,
        r"information (?:reviewed|available) (?:at|for) (?:th|the time of th)": _SURE,
        rf"articipants(?<![Mm]arket participants)(?<!urvey participants) {_REPORTED}": 2,
        rf"embers {_REPORTED}": 1,
        r"t was (?:\w+ly |also )?(?:noted|recalled|remarked|argued|underlined|highlighted|felt)": 2,
        r"Mr (?:[A-Z]\w+ )(?:in his|noted|reviewed|proposed)": 2,
        r"intermeeting period": 1,
        r"he staff(?:'s)? (?:review|forecast|continued|report)": 1,
        r" had (?:also |\w+ly )?(?:remained|continued|increased|declined|risen|fallen|been)": 1,
        r"Committee (?:also )?(?:judged|agreed|noted|anticipated|expected) that": 1,
        r" would (?:be appropriate|continue to|take into|assess|depend)": 1,
        r"oday": -1,  # minutes say "today" only where they quote
    }.items()
}
# A transcript's turns: "CHAIR ROE. Good afternoon."
_TURN = re.compile(r"CHAIR(?:MAN)? [A-Z]{2,20}\. ")
_COURTESY = re.compile(
    r"Thank you|(?:pleasure|pleased|delighted|honou?r(?:ed)?) to (?:be|join|speak)"
)
_FIRST_PERSON = re.compile(r"I(?<![^ \n]I)(?<!and I)(?: [a-z]|'[dmv])")
_NEWS = re.compile(r"[Tt]oday|announc|report that|[Tt]his (?:meeting|morning|afternoon)")

_SHORTEST_SPEECH = 2_500  # characters; anything less is an excerpt
_LONG_TEXT = 5_000
_LONGEST_STATEMENT = 12_000  # about twice the longest so far

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?i:(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?)"
# A date that is a line of its own, or that closes a heading: not one inside a sentence.
_DATELINE = re.compile(
    r"(?:^|(?i:release date:|release|decisions|conference|\bE[DS]T|Main),? )(?:[A-Z][a-z]+day, )?"
    rf"(?:(?P<month>{_MONTH}) (?P<day>\d\d?),|(?P<day_first>\d\d?) (?P<month_second>{_MONTH}))"
    r" (?P<year>(?:19|20)\d\d)(?=$| [A-Z])",
    re.MULTILINE,
)
_YEAR = re.compile(r" (?:19|20)\d\d")


def identify_bank(text: str) -> Bank:
    if _FOMC_MINUTES.search(text, 0, _HEAD):
        return "fomc"
    for bank, formula in _STATEMENT_FORMULAS.items():
        if formula.search(text):
            return bank
    lowered = text.encode().lower()  # bytes are quicker to search
    fomc, ecb, other = (
        sum(weight * lowered.count(sign) for sign, weight in signs.items())
        for signs in _SIGNS.values()
    )
    if not (fomc or ecb or other) and b"the committee" in lowered:
        return "fomc"
    if other >= max(fomc, ecb, 1):
        raise InputError(
            "bank",
            "the text seems to be another central bank's, and only the FOMC and the ECB are "
            "covered; if it is theirs, give bank as fomc or ecb",
        )
    # Others write at length about the euro area; the ECB does not without naming its Council.
    about_europe = ecb > fomc and len(text) > _LONG_TEXT and b"governing council" not in lowered
    if about_europe or max(fomc, ecb) < max(2 * min(fomc, ecb), 1):
        raise InputError("bank", "the text does not show whose it is; give bank as fomc or ecb")
    return "fomc" if fomc > ecb else "ecb"


def identify_kind(text: str, bank: Bank) -> Kind:
    head = text[:_HEAD].lower()
    for kind, headings in _HEADINGS:
        if any(map(head.__contains__, headings)):
            return kind
    if _STATEMENT_FORMULAS[bank].search(text):
        return "statement"
    if _TURN.search(text):
        return "press_conference"
    overlong = len(text) > _LONGEST_STATEMENT
    personal = len(_FIRST_PERSON.findall(text))
    if personal < _SURE and _reads_as_minutes(text):
        return "statement" if overlong and _announces(text, bank) else "minutes"
    short = len(text) < _SHORTEST_SPEECH
    if short and personal and not _NEWS.search(text):
        return "speech"
    spoken = personal >= (2 if short else 1) or overlong or _COURTESY.search(text, 0, _HEAD)
    return "speech" if spoken and not _announces(text, bank) else "statement"


def _reads_as_minutes(text: str) -> bool:
    signs = _SIGNS_OF_MINUTES.items()
    return sum(weight * len(sign.findall(text)) for sign, weight in signs) >= _SURE


def _announces(text: str, bank: Bank) -> bool:
    """Minutes and speeches may recall a decision, but do not open or close by announcing one."""
    ends = f"{text[:_HEAD].rpartition('.')[0]}.\n{text[-_HEAD:].partition('.')[2].strip()}"
    return read_decision(ends, bank).action != "unknown"


def dateline(text: str, kind: Kind) -> date | None:
    """The release date at the head of the text, if there is exactly one."""
    if kind == "minutes":  # minutes bear their meeting's date
        return None
    try:
        dates = {
            date(
                int(line["year"]),
                _MONTHS.index((line["month"] or line["month_second"])[:3].lower()) + 1,
                int(line["day"] or line["day_first"]),
            )
            for year in _YEAR.finditer(text, 0, _HEAD)
            for line in _DATELINE.finditer(text, max(year.start() - 45, 0), year.end() + 2)
        }
    except ValueError:
        return None
    return dates.pop() if len(dates) == 1 else None
