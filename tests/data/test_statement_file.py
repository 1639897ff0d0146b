from concurrent.futures import ThreadPoolExecutor

import pytest

from ratecast_data.errors import InputError
from ratecast_data.letterhead import without_letterhead
from ratecast_data.statement_file import MOST_BYTES, statement_text
from ratecast_data.text import clean
from ratecast_loadtest.features.formats import pdf

SENTENCE = "The Committee decided to keep the target range at 5-1/4 to 5-1/2 percent."
LOCK = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>/ID[<00><00>]" % (
    b"1" * 64,
    b"2" * 64,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "The range stays at 5¼ to 5½ percent.",
        "The Committee\u2019s target is 5 percent.",
        "The rate is \u20130.25%, and purchases are €20 billion, said A. Röe.",
        '<meta charset="utf-8"><p>The range is “4¾ to 5 percent”.</p>',
    ],
)
def test_a_short_text_survives_each_common_encoding(text, encoding):
    assert statement_text(text.encode(encoding)) == text


def test_a_pdf_loses_its_page_marks_and_its_attachment():
    content = pdf(
        ["The Committee decided to keep the target range at 5-", "1/4 to 5-1/2", "\\(more\\)"],
        ["-2-", "percent.", "-0-", "Attachment"],
        ["The Board voted unanimously."],
    )
    assert clean(statement_text(content)) == SENTENCE


def test_pdfs_may_be_read_from_many_threads():
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(statement_text, [pdf([SENTENCE])] * 100)) == {SENTENCE}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(pdf([SENTENCE], trailer=LOCK), "is encrypted", id="encrypted"),
        pytest.param(pdf([], ["2"]), "if it is a scan", id="scanned"),
        pytest.param(pdf([SENTENCE])[:150], "is damaged", id="cut short"),
        pytest.param(pdf(*[[SENTENCE]] * 151), "too long", id="many pages"),
        pytest.param(b"a" * (MOST_BYTES + 1), "over 16 MB", id="huge"),
        pytest.param(b"PK\x03\x04\x14\0\0\0\x08\0", "not text, HTML or PDF", id="docx"),
        pytest.param(rb"{\rtf1\ansi The Committee}", "not text, HTML or PDF", id="rtf"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        statement_text(content)


@pytest.mark.parametrize(
    "head",
    [
        "<i>Release Date: May 6, 1997</i><p>For immediate release</p>",
        "<p>May 6, 2020</p><h3>Federal Reserve issues FOMC statement</h3>"
        "<p>For release at 2:00 p.m. EDT</p>",
        "<li>PRESS RELEASE</li><h1>Monetary policy decisions</h1><p>6 May 2020</p>",
    ],
)
def test_a_page_comes_down_to_its_statement(head):
    foot = '<a href="/">Home</a> | <a href="/news">News</a><br><b>Last update: May 7, 2020</b>'
    page = f"<html><body>{head}<p>{SENTENCE}</p>{foot}</body></html>"
    assert without_letterhead(clean(page)) == SENTENCE


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>Rates\r\n\r\n  Stay.\0</p><p>Prices<br><br>Rise.", "Rates Stay.\nPrices\nRise."),
        ("<PRE>Rates stay.\n\nPrices rise.</PRE>", "Rates stay.\nPrices rise."),
    ],
)
def test_a_pages_own_line_ends_count_only_in_preformatted_text(page, text):
    assert clean(page) == text


def test_a_paragraph_that_opens_like_a_letterhead_stays():
    text = f"For release at 10:00 a.m. EST Share {SENTENCE}\nMay 6, 2020\n{SENTENCE}"
    assert without_letterhead(text) == text
