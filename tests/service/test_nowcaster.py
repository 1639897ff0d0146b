import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import ratecast
from ratecast import EngineError, InputError, ModelMismatchError
from ratecast.query import Query


def test_a_cut_is_read_and_every_distribution_sums_to_one(nowcaster, nowcast_body):
    nowcast = nowcaster.nowcast(**nowcast_body)
    assert (nowcast.label, nowcast.bank, nowcast.kind) == ("down", "fomc", "statement")
    assert (nowcast.decision.action, nowcast.decision.change_bp) == ("cut", -50)
    assert (nowcast.history_through, nowcast.in_sample) == (None, None)
    for forecast in (nowcast, nowcast.next_meeting, nowcast.stance):
        assert sum(forecast.probabilities.values()) == pytest.approx(1)


def test_dated_points_give_the_same_answer_as_their_48_months(nowcaster, nowcast_body):
    months = [date(year, month, 1) for year in range(2010, 2017) for month in range(1, 13)]
    points = [(month, 4 + index / 64) for index, month in enumerate(months)]
    released = date(2016, 1, 20)
    plain = [rate for month, rate in points if 2012 <= month.year <= 2015]
    dated = nowcaster.nowcast(nowcast_body["statement"], points[::-1], released=released)
    listed = nowcaster.nowcast(nowcast_body["statement"], plain, released=released)
    assert dated.next_meeting == listed.next_meeting
    assert (dated.history_through, dated.in_sample) == ("2015-12", True)


def test_the_input_hash_changes_with_every_input():
    query = Query("text", [1.0] * 48)
    changes = {
        "statement": "other",
        "rate_history": [1.0] * 47 + [1.01],
        "bank": "ecb",
        "kind": "speech",
        "released": date(2020, 1, 1),
        "previous_rate": 0.0,
        "two_year_yield": 0.0,
    }
    assert changes.keys() == set(Query.__slots__)
    digests = {replace(query, **{name: value}).digest() for name, value in changes.items()}
    assert len(digests | {query.digest()}) == len(changes) + 1


def test_the_input_hash_ignores_the_type_of_the_numbers():
    histories = ([1] * 48, (1.0,) * 48, np.ones(48, np.float32))
    assert len({Query("text", history).digest() for history in histories}) == 1


def test_bad_input_and_a_wrong_pin_raise_their_own_errors(nowcaster, nowcast_body):
    with pytest.raises(InputError, match=r"rate_history: .* not str"):
        nowcaster.nowcast(nowcast_body["statement"], ["5.33"] * 48)
    with pytest.raises(ModelMismatchError, match=nowcaster.info.id):
        nowcaster.nowcast(**nowcast_body, model_id="another")


def test_a_non_finite_output_is_never_returned(gated, nowcast_body):
    gated.engine.faults[gated.nowcast(**nowcast_body).tokens] = np.nan
    with pytest.raises(EngineError, match="not finite"):
        gated.nowcast(**nowcast_body)


def test_every_exported_name_loads():
    assert all(getattr(ratecast, name).__name__ == name for name in ratecast.__all__)


def test_serving_imports_no_heavy_package():
    script = (
        "import sys, ratecast.cli, ratecast.server.run as run; run.Nowcaster();"
        "print(*{'torch', 'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
