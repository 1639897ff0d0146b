from dataclasses import replace

import numpy as np
import pytest

from ratecast.answering import Answerer
from ratecast_data.errors import InputError
from ratecast_data.inputs import read_inputs
from ratecast_export.engine import Outputs

HISTORY = [4.1] * 48
OPENING = "The Federal Open Market Committee decided to"
CUT = f"{OPENING} lower the target range for the federal funds rate to 3-3/4 to 4 percent."
HOLD = f"{OPENING} keep the target range for the federal funds rate at 4 to 4-1/4 percent."
HIKE = f"{OPENING} raise the target range for the federal funds rate to 4-1/4 to 4-1/2 percent."
UNREAD = "The Federal Open Market Committee met today."
DOWNWARD, UPWARD = [6, 0, -1], [-1, 0, 6]


@pytest.fixture
def bundle(nowcaster):
    """The shipped one, with a next-meeting layer that heeds the network."""
    calibration = nowcaster.bundle.calibration
    heeding = replace(calibration.next_meeting, cue_weights=(0.5, 0.5, 0.5))
    return replace(nowcaster.bundle, calibration=replace(calibration, next_meeting=heeding))


def answer(bundle, text, logits, **options):
    outputs = Outputs(*[np.array(logits, np.float32)] * 3, pooled=np.zeros(1, np.float32))
    return Answerer(bundle).answer(read_inputs(text, HISTORY, **options), 1, outputs)


@pytest.mark.parametrize(("text", "label"), [(CUT, "down"), (HOLD, "stable"), (HIKE, "up")])
def test_a_read_decision_outweighs_the_network(bundle, text, label):
    one, other = (answer(bundle, text, logits) for logits in (DOWNWARD, UPWARD))
    assert one.label == label
    assert one.probabilities == other.probabilities
    assert one.next_meeting.probabilities["up"] < other.next_meeting.probabilities["up"]


def test_a_network_that_is_sure_of_another_decision_is_reported(bundle):
    assert [w.code for w in answer(bundle, CUT, [0, 0, 99]).warnings] == ["network_disagrees"]
    assert not answer(bundle, CUT, [99, 0, 0]).warnings


def test_an_unread_decision_is_as_sure_as_the_network(bundle):
    assert answer(bundle, UNREAD, [99, 0, 0]).label == "down"
    assert answer(bundle, UNREAD, [0, 0, 99]).label == "up"
    assert max(answer(bundle, UNREAD, [0, 0, 0]).probabilities.values()) < 0.5


def test_without_the_network_an_unread_decision_gets_the_base_rates(bundle):
    calibration = bundle.calibration
    shares = [calibration.base_rates[action] for action in ("cut", "hold", "hike")]
    served = answer(bundle, UNREAD, calibration.week_temperature * np.log(shares))
    week, _ = calibration.probabilities(read_inputs(UNREAD, HISTORY))
    assert week[::-1] == pytest.approx([*served.probabilities.values()], abs=1e-6)


@pytest.mark.parametrize("kind", ["minutes", "speech"])
def test_a_quoted_decision_drives_no_probability(bundle, kind):
    cut, hike = answer(bundle, CUT, DOWNWARD, kind=kind), answer(bundle, HIKE, UPWARD, kind=kind)
    assert (cut.probabilities, cut.next_meeting) == (hike.probabilities, hike.next_meeting)


def test_classes_stored_in_another_order_give_the_same_answer(bundle):
    classes = {head: [*names[1:], names[0]] for head, names in bundle.classes.items()}
    rotated = replace(bundle, classes=classes)
    assert answer(rotated, UNREAD, [0, 1, 3]) == answer(bundle, UNREAD, [3, 0, 1])


def test_the_yield_moves_the_next_meeting_alone(nowcaster):
    low, high = (nowcaster.nowcast(HOLD, HISTORY, two_year_yield=y) for y in (3.0, 5.2))
    assert low.probabilities == high.probabilities == nowcaster.nowcast(HOLD, HISTORY).probabilities
    assert low.next_meeting.probabilities["down"] > 3 * high.next_meeting.probabilities["down"]
    assert high.next_meeting.probabilities["up"] > 3 * low.next_meeting.probabilities["up"]


@pytest.mark.parametrize("given", [410, 0.041, 9.0, float("nan"), True, "4.1"])
def test_an_implausible_yield_is_refused(nowcaster, given):
    with pytest.raises(InputError, match=r"^two_year_yield: "):
        nowcaster.nowcast(HOLD, HISTORY, two_year_yield=given)


@pytest.mark.parametrize("kind", [None, "speech"])
def test_an_off_topic_text_gets_the_base_rates_however_sure_the_network_is(bundle, kind):
    recipe = "Cut the butter into the flour. Raise the heat, and bake until golden."
    served = answer(bundle, recipe, [0, 0, 99], bank="fomc", kind=kind)
    shares = [bundle.calibration.base_rates[action] for action in ("hike", "hold", "cut")]
    assert (
        [*served.probabilities.values()] == [*served.next_meeting.probabilities.values()] == shares
    )
    assert (served.stance.label, served.stance.score) == ("neutral", 0)
    assert [notice.code for notice in served.warnings] == ["off_topic"]
