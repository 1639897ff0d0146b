"""Inputs so long that a quadratic step would hang the suite: a million squared is too many."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratecast_data.decision import read_decision
from ratecast_data.errors import InputError
from ratecast_data.identify import identify_bank, identify_kind
from ratecast_data.text import clean, sentences
from ratecast_data.topic import is_on_topic
from ratecast_data.votes import read_dissents

LENGTH = 1_000_000
OPENING = "The Committee decided to keep the rate. Voting against were A. Roe, who preferred "
# Each starts a pattern, and leaves it hoping for more.
PIECES = [
    *"aA1 -<&\u0301", "1-", "1 1/", "&amp;", "<a ", "A. ", "Ab, ", " had ", "vote 9-", "Ã©",
    "Voting for the ", "Ab Cd dissented. ", "Federal Open Market Committee and ",
]  # fmt: skip


def read_all(piece, length):
    text = clean(OPENING + piece * (length // len(piece)))
    assert " ".join(sentences(text)) == text.replace("\n", " ")
    with suppress(InputError):
        identify_bank(text)
    identify_kind(text, "fomc")
    is_on_topic(text)
    assert read_dissents(text, read_decision(text, "fomc"))[0].name == "A. Roe"


@pytest.mark.parametrize("piece", PIECES)
def test_one_piece_repeated_is_read(piece):
    read_all(piece, LENGTH)


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*PIECES, "\n", ". ", "rate ", "we cut "]), min_size=2, max_size=5))
def test_any_pieces_repeated_are_read(pieces):
    read_all("".join(pieces), LENGTH // 4)


def test_sentences_full_of_half_decisions_are_read():
    sentence = "We cut rates and " * 55 + "so on. "
    assert read_decision(sentence * 100, "fomc").upper_bp is None
