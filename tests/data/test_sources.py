from datetime import date

import pytest

from ratecast_data.sources.board import read_calendar
from ratecast_data.sources.check import check
from ratecast_data.sources.entries import Entry, document_text, occasion_of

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


@pytest.mark.parametrize(("name", "count"), [("fomchistorical2008", 19), ("fomccalendars", 106)])
def test_the_real_calendars_agree_with_the_real_corpus(data_dir, real_corpus, name, count):
    real = {document.id: document for document in real_corpus.documents}
    entries = [e for e in read_calendar((data_dir / f"raw/{name}.htm").read_bytes()) if e.path]
    assert len(entries) == count
    for entry in entries:
        document = real[entry.id]
        assert entry.released == document.released
        assert occasion_of(entry, document.text) == document.occasion


def test_a_call_counts_as_a_decision_only_if_it_moves_the_rate():
    call = Entry("fomc", "statement", date(2020, 3, 3), "/", occasion="unscheduled")
    cut = "The Committee decided today to lower the federal funds rate to 1 percent."
    assert occasion_of(call, cut) == "unscheduled"
    assert occasion_of(call, "The Committee has authorized swap lines.") == "other"


def test_the_real_corpus_has_no_faults(real_corpus):
    assert check(real_corpus).faults == []


def test_no_real_document_is_taken_for_an_error_page(real_corpus):
    documents = [d for d in real_corpus.documents if d.kind == "statement"]
    documents += [d for d in real_corpus.documents if d.kind != "statement"][::40]
    for document in documents:
        entry = Entry(document.bank, document.kind, document.released, "/")
        assert document_text(entry, document.text.encode()), document.id
