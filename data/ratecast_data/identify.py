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
_SHORTEST_SPEECH = 2_500
_LONG_TEXT = 5_000
_FIRST_PERSON = re.compile(r"I(?<![^ \n]I)(?: [a-z]|'[dmv])")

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
    if len(text) < _SHORTEST_SPEECH or not _FIRST_PERSON.search(text):
        return "statement"
    # A speech may recall a decision, but does not open or close by announcing one.
    ends = f"{text[:_HEAD].rpartition('.')[0]}.\n{text[-_HEAD:].partition('.')[2].strip()}"
    return "speech" if read_decision(ends, bank).action == "unknown" else "statement"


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
