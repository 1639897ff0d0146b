import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecast.explain.redline import redline
from ratecast_data.text import clean

PLAIN = (
    'The Committee\'s "longer-run" goal--stable prices--is near, so it kept the range at 4-1/4 to'
    " 4-1/2 percent."
)
WORDS = st.lists(st.sampled_from(["the", "rate", "rose", "fell.", "(2", "-1/4", '"a', "of"]))


def marked(previous, current):
    forms = {"same": "{}", "added": "[+{}]", "removed": "[-{}]"}
    segments, _ = redline(clean(previous), clean(current))
    return " ".join(forms[segment.change].format(segment.text.strip()) for segment in segments)


@pytest.mark.parametrize(
    "variant",
    [
        PLAIN.upper(),
        textwrap.fill(PLAIN, 30),
        PLAIN.replace("'", "\u2019").replace('"l', "\u201cl").replace('n"', "n\u201d"),
        PLAIN.replace('"', "'"),
        PLAIN.replace("--", "\u2014"),
        PLAIN.replace("--", " \u2013 ").replace("longer-run", "longer run"),
        PLAIN.replace("-1/4", "¼").replace("-1/2", " 1/2"),
        PLAIN.replace("4-1/4", "4.25").replace("4-1/2 percent", "4.50%"),
        PLAIN.replace("percent", "per cent").replace(",", ""),
        f"<p>{PLAIN.replace(' ', '&nbsp;')}</p>",
    ],
)
def test_typography_is_no_change(variant):
    (segment,), similarity = redline(clean(variant), PLAIN)
    assert (segment.change, segment.text, similarity) == ("same", PLAIN, 1)


@pytest.mark.parametrize(
    ("previous", "current", "expected"),
    [
        ("Growth is solid.", "Growth is modest.", "Growth is [-solid.] [+modest.]"),
        ("It is likely.", "It is not likely.", "It is [+not] likely."),
        ("Held at -0.5%.", "Held at 0.5%.", "Held at [--0.5] [+0.5] %."),
        ("Up to 4-1/4 now.", "Up to 4-3/4 now.", "Up to [-4-1/4] [+4-3/4] now."),
        ("Some €1.5 billion.", "Some €15 billion.", "Some € [-1.5] [+15] billion."),
        (
            "We see firm demand in most towns.",
            "We see weak hiring in every trade.",
            "We see [-firm demand in most towns.] [+weak hiring in every trade.]",
        ),
        (
            "If prices keep rising. The end.",
            "If jobs leave the north quickly. The end.",
            "If [-prices keep rising.] [+jobs leave the north quickly.] The end.",
        ),
    ],
)
def test_a_change_of_words_is_marked(previous, current, expected):
    assert marked(previous, current) == expected


def test_similarity_is_the_share_of_words_in_common():
    assert redline("one two three four", "one two five six")[1] == 0.5
    assert redline("one two", "three")[1] == 0
    assert redline("---", "...")[1] == 1


@given(WORDS, WORDS)
def test_the_segments_rebuild_both_texts(old, new):
    previous, current = " ".join([*old, "end"]), " ".join(["start", *new])
    segments, _ = redline(previous, current)
    assert "".join(s.text for s in segments if s.change != "removed") == current
    assert redline(previous, " ".join(s.text for s in segments if s.change != "added"))[1] == 1
