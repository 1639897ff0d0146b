import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecast_data.errors import InputError
from ratecast_data.text import clean, sentences

PARAGRAPHS = [
    "Hiring in the U.S. has slowed since the spring, and longer-run expectations of inflation have "
    "hardly moved. Prices are rising more slowly than a year ago. The outlook is uncertain.",
    "The Committee decided to keep the target range for the federal funds rate at 5-1/4 to 5-1/2 "
    "percent. It will go on watching short- and long-term yields. A. Roe voted against.",
]
TEXT = "\n".join(PARAGRAPHS)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("5¼ to 5½", "5-1/4 to 5-1/2"),
        ("5\u20111/4, 5 ¼, 5 1/4, 5-¼ or 5&frac14;", "5-1/4, 5-1/4, 5-1/4, 5-1/4 or 5-1/4"),
        ("0 to ¼ in 2020 1/2 the time", "0 to 1/4 in 2020 1/2 the time"),
        ("\u201cit\u2019s\u201d \u22120.5\u00a0%\u2014low", '"it\'s" -0.5 %--low'),
        ("a 9 &#8211; 3 vote &amp;amp; R&D", "a 9 - 3 vote & R&D"),
        ("1\u20111/2, the Bank\u2019s".encode().decode("latin-1"), "1-1/2, the Bank's"),
        ("\ufeffin\u00adfla\u200btion\x00 \ud800of €5", "inflation of €5"),
        ("the \ufb01rst 2\u00b9 cafe\u0301s", "the first 2 cafés"),
        ("\x1b[1;31mrange at 5\x1b[0m", "range at 5"),
        ("range<b> </b>at <i>5</i>", "range at 5"),
        ("Ann B. Roe; Cy D.\nPoe; and E. Doe.", "Ann B. Roe; Cy D. Poe; and E. Doe."),
        ("&lt;p&gt;Escaped.&lt;/p&gt;", "Escaped."),
        ("below <2 percent, above >1", "below <2 percent, above >1"),
        ("Outlook\n\n\nGrowth  is\tslow. \n", "Outlook\nGrowth is slow."),
    ],
)
def test_spellings_become_one(raw, expected):
    assert clean(raw) == expected


def test_a_page_keeps_its_article_and_loses_its_furniture():
    page = """<html><head><title>Site</title><script>let a = "<p>"</script></head><body>
        <nav>1 May 2031</nav><main><h1>Decision</h1><ul><li class="share">Share</li></ul>
        <p>Rates
        stay.<p>That is all.</main><footer>Contact</footer></body></html>"""
    assert clean(page) == "Decision\nRates stay.\nThat is all."


def test_a_page_with_absurdly_many_tags_is_refused():
    with pytest.raises(InputError, match="tags"):
        clean("<div>" * 30_000)


@pytest.mark.parametrize("width", range(40, 125, 7))
@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n"])
def test_hard_wrapping_changes_nothing(width, gap):
    wrapped = [gap[: len(gap) // 2].join(textwrap.wrap(text, width)) for text in PARAGRAPHS]
    assert clean("\ufeff" + gap.join(wrapped)) == TEXT


PIECES = [*"aZ5 .,-/\n\r\t\x00\ud800¼é€\u0301\u2014", "<p>", "&amp;", "1/4", "word " * 13, "Ã©"]


@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=40).map("".join)))
def test_clean_text_is_stable_and_encodable(raw):
    text = clean(raw)
    assert clean(text) == text
    assert b"\x00" not in text.encode()
    assert " ".join(sentences(text)) == text.replace("\n", " ")


def test_sentences_survive_abbreviations_and_decimals():
    expected = [
        "At 2:00 p.m. EST the U.S. Treasury paid 4.5 percent.",
        'Mr. A. B. Roe said "no."',
        "Output grew in the U.S.",
        "The rest did not!",
        "Heading",
    ]
    assert sentences(" ".join(expected[:4]) + "\nHeading") == expected


def test_plain_requests_import_no_heavy_library():
    script = (
        "import sys; from ratecast_data.inputs import read_inputs;"
        "read_inputs('The FOMC\\u2019s rate is 5\\u00bc percent.', [5.0] * 48);"
        "sys.exit(bool({'ftfy', 'selectolax', 'pandas', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
