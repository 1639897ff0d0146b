"""Texts and rates, written as the files that users have."""

import html
import io
import json
import textwrap
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from random import Random

import openpyxl
from openpyxl.cell import WriteOnlyCell

Points = list[tuple[date, float]]

_LINES_ON_A_PAGE = 48
_MENU_ITEM = """
                <li class="menu-item">
                    <a class="sr-only-focusable" href="/topics/publications/section-{0}.htm">
                        Reports \u2013 section {0}</a>
                </li>"""


def web_page(text: str, tags: int = 1_700) -> str:
    """By default with as much navigation as the Board's pages have: some 80 kB."""
    paragraphs = [f"<p>{html.escape(one)}</p>\n" for one in text.splitlines() if one]
    items = (tags - 2 * len(paragraphs) - 20) // _MENU_ITEM.count("<")
    menu = "".join(map(_MENU_ITEM.format, range(items)))
    return (
        '<!doctype html>\n<html><head><meta charset="utf-8"><title>Release</title></head>\n'
        f'<body><nav><ul>{menu}</ul></nav>\n<div id="article">{"".join(paragraphs)}</div></body>'
    )


def printed(text: str) -> bytes:
    """The text as a PDF."""
    plain = text.encode("ascii", "ignore").decode()
    escaped = plain.translate({ord(mark): f"\\{mark}" for mark in "\\()"})
    lines = [line for one in escaped.splitlines() for line in textwrap.wrap(one, 95)]
    starts = range(0, len(lines), _LINES_ON_A_PAGE)
    return pdf(*(lines[start : start + _LINES_ON_A_PAGE] for start in starts))


def pdf(*pages: Iterable[str], trailer: bytes = b"") -> bytes:
    """A PDF with these lines on each page."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 612 792]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        shown = "BT /F 10 Tf 14 TL 72 720 Td " + "".join(f"({line})'" for line in lines) + " ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(shown)}>>stream\n{shown}\nendstream",
        ]
    body = "".join(f"{at} 0 obj\n{one}\nendobj\n" for at, one in enumerate(objects, 1))
    return b"%%PDF-1.4\n%btrailer\n<</Root 1 0 R%b>>\n%%%%EOF\n" % (body.encode(), trailer)


def daily_rates(years: int, until: date, last_rate: float) -> Points:
    """Every calendar day, oldest first. The rate wanders from 1 to 19, and ends at `last_rate`."""
    random, rate, points = Random(0), last_rate, []
    for ago in range(1, round(365.25 * years) + 1):
        points.append((until - timedelta(ago), round(rate, 2)))
        rate = min(max(rate + random.gauss(0, 0.1), 1.0), 19.0)
    return points[::-1]


def fred_csv(points: Points, day_format: str = "%Y-%m-%d") -> bytes:
    rows = (f"{day:{day_format}},{rate}\n" for day, rate in points)
    return f"observation_date,rate\n{''.join(rows)}".encode()


def long_csv(points: Points, others: Sequence[str]) -> bytes:
    """As the New York Fed's: each day has a row for each series."""
    days = [(day.isoformat(), rate) for day, rate in points]
    rows = (f"{day},{name},{rate}\n" for day, rate in days for name in ("EFFR", *others))
    return f"Effective Date,Rate Type,Rate (%)\n{''.join(rows)}".encode()


def fred_json(points: Points) -> bytes:
    vintage = dict.fromkeys(("realtime_start", "realtime_end"), str(points[-1][0]))
    rows = [vintage | {"date": str(day), "value": str(rate)} for day, rate in points]
    return json.dumps({"count": len(rows), "observations": rows}).encode()


def xlsx(points: Points, percentages: bool = False) -> bytes:
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Daily")
    sheet.append(("observation_date", "DFF"))
    for day, rate in points:
        cell = WriteOnlyCell(sheet, rate / 100 if percentages else rate)
        cell.number_format = "0.00%" if percentages else "0.00"
        sheet.append((day, cell))
    book.save(file)
    return file.getvalue()
