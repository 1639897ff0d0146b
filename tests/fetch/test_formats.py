from datetime import date

import pytest

from ratecast_data.corpus import load_corpus
from ratecast_data.sources.board import read_calendar
from ratecast_data.sources.check import check
from ratecast_data.sources.entries import Entry, occasion_of

STATEMENT = '<p><a href="/press/20070618a.htm">Statement</a></p>'
MINUTES = '<p><a href="/minutes.htm">Minutes</a> (Released Sept. 3, 2007)</p>'
VIDEO = '<a href="/fomcpresconf20070618.htm">Press Conference</a>'


@pytest.mark.parametrize(
    ("heading", "links", "expected"),
    [
        ("June 27-28 Meeting", STATEMENT, ["statement 06-28 scheduled"]),
        ("January 31-February 1 Meeting", STATEMENT, ["statement 02-01 scheduled"]),
        ("April/May 30-1 Meeting", "", ["statement 05-01 scheduled"]),
        ("June 17 Conference Call", STATEMENT, ["statement 06-18 unscheduled"]),
        ("June 17 Conference Call", '<a href="/minutes.htm#call">Minutes</a>', []),
        ("June 18 (notation vote)", STATEMENT, ["statement 06-18 other"]),
        ("June 17-18 (cancelled) Meeting", "", []),
        (
            "June 17 (unscheduled) Meeting",
            VIDEO + MINUTES,
            ["press_conference 06-18 unscheduled", "minutes 09-03 unscheduled"],
        ),
    ],
)
def test_a_meeting_is_read_from_each_form_of_heading(heading, links, expected):
    entries = read_calendar(f'<div class="panel"><h5>{heading} - 2007</h5>{links}</div>'.encode())
    assert [f"{e.kind} {e.released:%m-%d} {e.occasion}" for e in entries] == expected


@pytest.fixture(scope="module")
def real(data_dir):
    return {document.id: document for document in load_corpus(data_dir).documents}


@pytest.mark.parametrize(("name", "count"), [("fomchistorical2008", 19), ("fomccalendars", 106)])
def test_the_real_calendars_agree_with_the_real_corpus(data_dir, real, name, count):
    entries = [e for e in read_calendar((data_dir / f"raw/{name}.htm").read_bytes()) if e.path]
    assert len(entries) == count
    for entry in entries:
        document = real[entry.id]
        assert entry.released == document.released
        assert occasion_of(entry, document.text) == document.occasion


def test_real_pages_of_every_era_are_stored(data_dir, site, fetch, folder):
    raw = data_dir / "raw"
    pages = {
        date(2020, 5, day): path.read_bytes()
        for day, path in enumerate(sorted(raw.glob("fomc_statement_*")), 2)
    }
    for day, content in pages.items():
        site.add_fomc_meeting(day, "")
        site.pages[f"/newsevents/pressreleases/monetary{day:%Y%m%d}a.htm"] = content
    for part, pattern in (("fomcminutes", "fomc_minutes_*"), ("ecb.mp", "ecb_decision_*")):
        paths = [path for path in site.pages if part in path]
        site.pages |= {a: b.read_bytes() for a, b in zip(paths, raw.glob(pattern), strict=False)}
    assert "FAILED" not in fetch()[1]
    documents = load_corpus(folder).documents
    assert len(documents) == 18 + len(pages)
    assert not any("<" in document.text or "Skip to" in document.text for document in documents)


def test_a_call_counts_as_a_decision_only_if_it_moves_the_rate():
    call = Entry("fomc", "statement", date(2020, 3, 3), "/", occasion="unscheduled")
    cut = "The Committee decided today to lower the federal funds rate to 1 percent."
    assert occasion_of(call, cut) == "unscheduled"
    assert occasion_of(call, "The Committee has authorized swap lines.") == "other"


def test_the_real_corpus_has_no_faults(data_dir):
    assert check(data_dir).faults == []
