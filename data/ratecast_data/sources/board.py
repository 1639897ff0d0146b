"""The Federal Reserve Board's lists: its meeting calendars and its speeches."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ratecast_data.errors import SourceError
from ratecast_data.labels import EVERY_MEETING_FROM
from ratecast_data.sources.entries import Entry, numbered, require_whole_page

RECENT_CALENDAR = "/monetarypolicy/fomccalendars.htm"
PAST_CALENDAR = "/monetarypolicy/fomchistorical{year}.htm"
SPEECHES = "/json/ne-speeches.json"
# The calendar links to a video page, whose address ends in the same day.
_TRANSCRIPT = "/mediacenter/files/FOMCpresconf{day:%Y%m%d}.pdf"

_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_YEAR = re.compile(r"\b\d{4}\b")
_DAY_IN_PATH = re.compile(r"\d{8}")

# These read a meeting's text, in which each link is written as [label](address).
# "[Statement](..)", or "Statement: [PDF](..) | [HTML](..)"; the minutes may have a date between.
_LINK = r"\[{0}\]\(([^)#]+)\)|\b{0}(?: ?\([^)]*\))? ?: (?:\[[^]]*PDF\]\S+ \| )?\[HTML\]\(([^)]+)\)"
_STATEMENT = re.compile(_LINK.format("Statement"))
_MINUTES = re.compile(_LINK.format("Minutes"))
_PRESS_CONFERENCE = re.compile(r"\[Press Conference\]\(([^)]+)\)")
_RELEASED = re.compile(rf"Minutes.*?\(Released:? ({_MONTH})\w*\.? (\d\d?), (\d{{4}})\)")


def read_calendar(content: bytes) -> list[Entry]:
    """Every document of every meeting, from the page of recent years or that of one past year."""
    require_whole_page(content)
    meetings = list(_meetings(LexborHTMLParser(content.decode(errors="replace"))))
    if not meetings:
        raise SourceError("the page lists no meetings")
    return [entry for heading, node in meetings for entry in _entries(heading, _linked_text(node))]


def read_speeches(content: bytes) -> list[Entry]:
    rows = [row for row in json.loads(content) if row.get("l", "").endswith(".htm")]
    if not rows:
        raise SourceError("the list has no speeches")
    return numbered(
        Entry(
            "fomc",
            "speech",
            datetime.strptime(row["d"].partition(" ")[0], "%m/%d/%Y").date(),
            urlsplit(row["l"]).path,
            speaker=row.get("s"),
            title=row.get("t"),
        )
        for row in sorted(rows, key=lambda row: row["l"])
    )


def _meetings(page: LexborHTMLParser) -> Iterator[tuple[str, LexborNode]]:
    """Headings such as "April/May 30-1* 2019" or "January 21 Conference Call - 2008"."""
    for panel in page.css(".panel"):
        title = panel.css_first("h4, h5")
        if not title or not (year := _YEAR.search(title.text())):
            continue
        if title.tag == "h5":
            yield title.text(), panel
        for row in panel.css(".fomc-meeting"):
            cells = row.css(".fomc-meeting__month, .fomc-meeting__date")
            yield " ".join([*(cell.text() for cell in cells), year[0]]), row


def _linked_text(node: LexborNode) -> str:
    for link in node.css("a[href]"):
        link.replace_with(f" [{link.text().strip()}]({(link.attributes['href'] or '').strip()}) ")
    return " ".join(node.text(separator=" ").split())


def _entries(heading: str, text: str) -> Iterator[Entry]:
    months, days = re.findall(_MONTH, heading), re.findall(r"\b\d\d?\b", heading)
    if not months or not days or "cancel" in heading.lower():
        return
    met = _date(months[-1], days[-1], _YEAR.findall(heading)[-1])
    occasion = _occasion(heading.lower())
    scheduled = occasion == "scheduled"
    statement = Entry("fomc", "statement", met, _path(_STATEMENT, text), met, occasion)

    def announced(path: str) -> date:
        """A call is often announced the next morning. A meeting's address can be misdated."""
        in_path = None if scheduled else _DAY_IN_PATH.search(path)
        return date.fromisoformat(in_path[0]) if in_path else met

    if statement.path:
        yield replace(statement, released=announced(statement.path))
    elif scheduled and met >= EVERY_MEETING_FROM["fomc"]:
        yield statement
    if video := _path(_PRESS_CONFERENCE, text):
        day = announced(video)
        yield Entry("fomc", "press_conference", day, _TRANSCRIPT.format(day=day), met, occasion)
    minutes, dated = _path(_MINUTES, text), _RELEASED.search(text)
    if minutes and (scheduled or dated):  # a call points to the minutes of the next meeting
        released = _date(*dated.groups()) if dated else None
        yield Entry("fomc", "minutes", released, minutes, met, occasion)


def _occasion(heading: str) -> str:
    if "notation" in heading:
        return "other"
    return "unscheduled" if "unscheduled" in heading or "call" in heading else "scheduled"


def _path(pattern: re.Pattern[str], text: str) -> str | None:
    link = pattern.search(text)
    return urlsplit(link[1] or link[2]).path if link else None


def _date(month: str, day: str, year: str) -> date:
    return date(int(year), _MONTH.split("|").index(month) + 1, int(day))
