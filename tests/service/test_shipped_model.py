import json
from datetime import date, timedelta
from pathlib import Path

import pytest

from ratecast import Nowcaster
from ratecast.nowcaster import SHIPPED_BUNDLE

CONTEXT = "Output has grown at a moderate pace, and the risks to the outlook are roughly balanced. "
FOMC = "The Committee decided to {} the target range for the federal funds rate {} percent. "
ECB = "The Governing Council today decided to {} the deposit facility rate {}%. "
DECISIONS = [
    (FOMC.format("raise", "to 3-1/4 to 3-1/2"), "up"),
    (FOMC.format("lower", "to 2-3/4 to 3"), "down"),
    (FOMC.format("maintain", "at 3 to 3-1/4"), "stable"),
    (ECB.format("raise", "by 25 basis points to 3.50"), "up"),
    (ECB.format("lower", "by 25 basis points to 3.00"), "down"),
    (ECB.format("keep", "unchanged at 3.25"), "stable"),
]
DECOYS = [
    "",
    "One member voted against, and preferred to lower the policy rate by half a point.",
    "One member voted against, and preferred to raise the policy rate by half a point.",
    "Two members would rather have left the policy rate unchanged.",
    "It also decided to reduce the monthly pace of its asset purchases.",
    "It also decided to increase the monthly pace of its asset purchases.",
]
HISTORY = [3.15] * 48


@pytest.fixture(scope="module")
def nowcaster():
    return Nowcaster()


@pytest.mark.parametrize("decoy", DECOYS)
@pytest.mark.parametrize(("decision", "expected"), DECISIONS)
def test_a_clear_decision_is_not_flipped_by_a_decoy(nowcaster, decision, expected, decoy):
    result = nowcaster.nowcast(CONTEXT + decision + decoy, HISTORY)
    assert result.probabilities[expected] >= 0.85
    assert result.network_probabilities[expected] > 0.5
    assert result.warnings == ()


@pytest.mark.parametrize(("decision", "expected"), DECISIONS)
def test_a_clear_decision_is_clear_on_any_day_of_the_month(nowcaster, decision, expected):
    for day in (date(2024, 10, 15) + timedelta(days) for days in range(20)):
        assert nowcaster.nowcast(decision, HISTORY, released=day).probabilities[expected] >= 0.85


def test_a_text_with_no_decision_gets_no_confident_answer(nowcaster):
    result = nowcaster.nowcast(CONTEXT * 2, HISTORY, bank="fomc")
    assert max(result.probabilities.values()) < 0.7
    assert [notice.code for notice in result.warnings] == ["decision_unknown"]


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        (
            "Inflation is far too high, wages are accelerating and labor markets are tight.",
            "hawkish",
        ),
        ("Demand is weak, unemployment has risen and inflation is well below our goal.", "dovish"),
    ],
)
def test_the_stance_follows_the_tone(nowcaster, text, stance):
    assert nowcaster.nowcast(text, HISTORY, bank="fomc").stance.label == stance


def test_the_bundle_is_small_and_free_for_commercial_use(nowcaster):
    assert sum(path.stat().st_size for path in SHIPPED_BUNDLE.iterdir()) <= 15e6
    recipe = nowcaster.bundle.card["recipe"]
    assert (recipe["fine_tuning"]["method"], recipe["human_stances"]) == ("delta_lora", False)
    assert nowcaster.info.trained_through == date(2024, 12, 31)


def test_the_readmes_example_is_a_cut(nowcaster):
    body = json.loads((Path(__file__).parents[2] / "docs/example.json").read_text())
    result = nowcaster.nowcast(**body)
    assert (result.label, result.decision.change_bp, result.warnings) == ("down", -25, ())


def test_forward_guidance_moves_the_next_meeting_and_not_the_week(nowcaster):
    hold = "The Committee kept the target range for the federal funds rate at 3 to 3-1/4 percent. "
    silent, hike, cut, pledge = (
        nowcaster.nowcast(hold + guidance, [3.1] * 48)
        for guidance in (
            "Hiring has been steady.",
            "It expects to raise the range at its next meeting.",
            "It expects to lower the range at its next meeting.",
            "It expects to leave the range where it is for a long time yet.",
        )
    )
    usual = silent.next_meeting.probabilities
    assert hike.next_meeting.probabilities["up"] > 1.5 * usual["up"]
    assert cut.next_meeting.probabilities["down"] > 1.5 * usual["down"]
    assert pledge.next_meeting.probabilities["stable"] > usual["stable"]
    assert hike.probabilities == cut.probabilities == silent.probabilities
