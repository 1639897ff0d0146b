import tomllib
from pathlib import Path

import pytest

from ratecast_data.inputs import read_inputs
from ratecast_data.topic import is_on_topic

OFF_TOPIC = tomllib.loads(Path(__file__).with_name("off_topic.toml").read_text("utf-8"))


def codes(text, **given):
    return [notice.code for notice in read_inputs(text, [2.0] * 48, bank="fomc", **given).warnings]


@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize("name", OFF_TOPIC)
def test_other_texts_are_flagged(name, repeats):
    assert codes("\n".join([OFF_TOPIC[name]] * repeats)) == ["off_topic"]


def test_an_off_topic_text_has_no_vote():
    assert read_inputs(OFF_TOPIC["olympics"], [2.0] * 48).decision.votes_for is None


@pytest.mark.parametrize(
    "text",
    [
        "Rates on hold.",
        "We weighed a cut, and chose to wait.",
        "Two of us wanted to move now. The others did not, so nothing changes this month.",
        "Deposit facility rate: 1.75%, no change.",
        "Borrowing gets a little dearer from tomorrow. We have gone up a notch, to 3 percent.",
        "Shops are busy and firms cannot find the staff they need, so we are applying the brakes. "
        "Banks will pay a quarter point more for overnight money than they did when we last met.",
    ],
)
def test_short_and_freely_worded_decisions_are_not_flagged(text):
    assert "off_topic" not in codes(text)


def test_one_sentence_of_a_speech_need_only_be_english():
    assert codes("This was widely seen as welcome.", kind="speech") == []
    assert codes(OFF_TOPIC["short_french"], kind="speech") == ["off_topic"]
    assert codes(OFF_TOPIC["recipe"], kind="speech") == ["off_topic"]


def test_no_real_document_is_flagged(real_examples):
    assert [e.document.id for e in real_examples if not is_on_topic(e.document.text)] == []
