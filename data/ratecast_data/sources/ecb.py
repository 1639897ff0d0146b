"""The ECB's yearly lists of releases, and its file of speeches."""

import re
from dataclasses import dataclass
from datetime import date
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from ratecast_data.errors import AbsentError, SourceError
from ratecast_data.names import ANNOUNCING_KINDS, Kind
from ratecast_data.sources.entries import Entry, numbered

SPEECHES = "/press/key/shared/data/all_ECB_speeches.csv"
_SPEECH_COLUMNS = "date|speakers|title|subtitle|contents"
_SPEECH_ROW = re.compile(r"\n(?=\d{4}-\d\d-\d\d\|)")  # nothing is quoted, and a text may break
_LEAST_SHARE_OF_THE = 0.03  # about one English word in fourteen is "the"


@dataclass(frozen=True)
class YearList:
    kind: Kind
    folder: str
    first_year: int
    title: str
    """The lists also hold related releases, and press conferences on other matters."""

    def path(self, year: int) -> str:
        return f"/press/{self.folder}/{year}/html/index_include.en.html"

    def read(self, content: bytes) -> list[Entry]:
        if not content.strip():
            raise AbsentError("the list is empty")
        page = LexborHTMLParser(content.decode(errors="replace"))
        found: dict[object, Entry] = {}
        for dated in page.css("dt[isodate]"):
            details = dated.next
            while details and details.tag not in ("dd", "dt"):
                details = details.next
            link = details.css_first("a[href]") if details else None
            if not link:
                continue
            path, title = urlsplit(link.attributes["href"] or "").path, link.text().strip()
            if path.endswith(".en.html") and re.search(self.title, title, re.IGNORECASE):
                day = date.fromisoformat(dated.attributes["isodate"] or "")
                met = day if self.kind in ANNOUNCING_KINDS else None  # two accounts can share a day
                found.setdefault(met or path, Entry("ecb", self.kind, day, path, met, title=title))
        if not found:
            raise SourceError("the page lists no releases")
        return numbered(sorted(found.values(), key=lambda entry: entry.path or ""))


YEAR_LISTS = (
    YearList("statement", "govcdec/mopo", 1999, r"^monetary policy decision"),
    YearList(
        "press_conference",
        "press_conference/monetary-policy-statement",
        1999,
        r"(?:introductory|monetary policy) statement",
    ),
    YearList("minutes", "accounts", 2015, r"^(?:account|meeting) of"),
)


def read_speeches(content: bytes) -> dict[Entry, str]:
    """The English speeches, with their raw text."""
    header, *rows = _SPEECH_ROW.split(content.decode("utf-8-sig"))
    if header.strip() != _SPEECH_COLUMNS or not rows:
        raise SourceError("it is not the table of speeches")
    if not rows[-1].endswith("\n"):  # it may have been cut
        rows.pop()
    entries, texts = [], []
    for row in rows:
        day, speaker, title, _, text = row.split("|", 4)
        if text.count(" the ") > _LEAST_SHARE_OF_THE * text.count(" "):
            released = date.fromisoformat(day)
            entries.append(Entry("ecb", "speech", released, SPEECHES, speaker=speaker, title=title))
            texts.append(text)
    return dict(zip(numbered(entries), texts, strict=True))
