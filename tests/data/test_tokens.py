import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from ratecast_data.errors import InputError
from ratecast_data.names import MAX_TOKENS
from ratecast_data.text import clean
from ratecast_data.tokens import TAGS, Tokenizer, compare_figures

TEXT = "Members lowered the rate to 4-1/4 percent, and prices kept climbing."
TOKENIZER = Tokenizer.train([TEXT] * 3, 200)
LIBRARY = tokenizers.Tokenizer.from_str(TOKENIZER.json)
HISTORY = np.full(48, 2.0)


@given(st.lists(st.sampled_from([*TEXT.split(), " ", "\n", *"é€,.;-'", "RATE", "a" * 40])))
def test_the_short_cut_gives_the_librarys_tokens(parts):
    text = clean("".join(parts))
    assert TOKENIZER.tokenize(text) == LIBRARY.encode(compare_figures(text.lower())).ids


def test_text_cannot_forge_a_tag():
    assert not set(TOKENIZER.tokenize("<ecb> <minutes>")) & set(TOKENIZER.tags("ecb", "minutes"))


def test_the_token_limit_is_exact():
    text = "rate " * (MAX_TOKENS - TAGS)
    assert len(TOKENIZER.encode(text, "ecb", "speech", HISTORY).tokens) == MAX_TOKENS
    with pytest.raises(InputError, match="32,768 tokens"):
        TOKENIZER.encode(text + "rate", "ecb", "speech", HISTORY)


def test_a_truncating_model_keeps_the_tags_and_the_end():
    tokens = Tokenizer(TOKENIZER.json, keep_last=5).encode(TEXT, "ecb", "speech", HISTORY).tokens
    assert list(tokens) == TOKENIZER.tags("ecb", "speech") + TOKENIZER.tokenize(TEXT)[-3:]


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("from 3.75% to 4%", "↑"),
        ("from -0.20% to -0.30%", "↓"),
        ("was 4-1/4 to 4-1/2 percent and is 4.25-4.5 per cent", "≡"),
        ("1/4 percent, not 1 percent, nor 3/4 percent", "↑↓"),
        ("by 1/4 percentage point to 2 percent", ""),
        ("2% " + "far " * 60 + "3%", ""),
    ],
)
def test_a_percentage_is_compared_with_the_one_before(text, marks):
    assert "".join(c for c in compare_figures(text) if not c.isascii()) == marks
