"""A document that a publisher lists, and the test that a download really is that document."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from ratecast_data.decision import read_decision
from ratecast_data.errors import SourceError
from ratecast_data.names import Bank, Kind
from ratecast_data.statement_file import statement_text
from ratecast_data.text import clean

# Each is well under the shortest text of its kind since 1993.
_FEWEST_CHARACTERS: dict[Kind, int] = {
    "statement": 150,
    "minutes": 1500,
    "press_conference": 1500,
    "speech": 700,
}
# Everything but a speech has some of these words.
_SUBJECT: dict[Bank, re.Pattern[str]] = {
    "fomc": re.compile(r"Committee|federal funds|announced"),
    "ecb": re.compile(r"Governing Council|interest rates"),
}
_APOLOGY = re.compile(
    r"\b(?:page (?:\w+ ){0,5}(?:not|cannot) (?:be )?(?:found|exist)|error [45]\d\d|[45]\d\d error"
    r"|access denied|(?:service|temporarily|currently) unavailable|an error (?:has )?occurred"
    r"|(?:under|undergoing|down for|scheduled) maintenance|too many requests|enable javascript)\b",
    re.IGNORECASE,
)
_HEAD = 300  # an error page apologises at once


@dataclass(frozen=True)
class Entry:
    bank: Bank
    kind: Kind
    released: date | None
    """None where the publisher does not say."""
    path: str | None
    """On the bank's site. None for a document that is due, but is not linked."""
    meeting_date: date | None = None
    occasion: str | None = None
    speaker: str | None = None
    title: str | None = None
    number: int = 1
    """Tells apart those that would have the same id."""

    @property
    def day(self) -> date:
        """The day in the id. Minutes go by their meeting, where the list names it."""
        day = (self.kind == "minutes" and self.meeting_date) or self.released
        assert day
        return day

    @property
    def id(self) -> str:
        number = self.number if self.number > 1 else ""
        parts = self.bank, self.kind, self.day, surname(self.speaker), number
        return "-".join(str(part) for part in parts if part)


def surname(speaker: str | None) -> str:
    """Of the first speaker: "roe" from "Governor A. Roe, Jr. and B. Poe"."""
    return re.split(r",| and ", speaker or "")[0].strip().rpartition(" ")[2].lower()


def numbered(entries: Iterable[Entry]) -> list[Entry]:
    """The same entries, each with an id of its own."""
    seen: Counter[str] = Counter()
    distinct = []
    for entry in entries:
        seen[entry.id] += 1
        distinct.append(replace(entry, number=seen[entry.id]))
    return distinct


def require_whole_page(content: bytes) -> None:
    lower = content.lower()
    if b"<html" in lower and b"</html>" not in lower and b"</body>" not in lower:
        raise SourceError("the page is cut short")


def document_text(entry: Entry, content: bytes) -> str | None:
    """Clean text, or None for a speech that was published without its words."""
    require_whole_page(content)
    text = clean(statement_text(content))
    if _APOLOGY.search(text, 0, _HEAD):
        raise SourceError("the site sent an error page")
    long_enough = len(text) >= _FEWEST_CHARACTERS[entry.kind]
    if entry.kind == "speech":
        return text if long_enough else None
    if not long_enough or not _SUBJECT[entry.bank].search(text):
        raise SourceError(f"the page does not read as the {entry.kind.replace('_', ' ')}")
    return text


def occasion_of(entry: Entry, text: str) -> str | None:
    """The calendar does not say whether a call between meetings was about the rate."""
    if (entry.kind, entry.occasion) != ("statement", "unscheduled"):
        return entry.occasion
    return "unscheduled" if read_decision(text, entry.bank).action in ("hike", "cut") else "other"
