import numpy as np
import pandas as pd
import pytest

from ratecast_data.errors import StudyError
from ratecast_studies.markets import equities


def plant(world, effect):
    """Daily returns, which follow the latest statement's tone from the day after it."""
    returns = world.noise("2006-07", "2010-12")
    tones = pd.Series(np.nan, returns.index)
    for day in returns.index[::10]:
        tones[day] = world.random.normal()
        world.release(day, "statement", tones[day])
    return returns + effect * tones.ffill().shift().fillna(0)


def test_a_planted_effect_is_found_by_both_models(world):
    market = world.market(plant(world, effect=1))
    tables = equities.study(world.signals(), [market])
    tests = tables["tests"].query("case == '1-day'").set_index("question")
    for question in ("arimax against arima", "lstm_signal against lstm"):
        assert tests.low[question] > 0
        assert tests.p_holm[question] < 0.05
    scores = tables["scores"].query("horizon == 1").set_index("model")
    assert scores.mse["arimax"] == pytest.approx(1, abs=0.2)
    assert scores.mase["random_walk"] == pytest.approx(1, abs=0.2)
    assert scores.direction["arimax"] > 0.7


def test_nothing_is_found_in_noise(world):
    market = world.market(plant(world, effect=0))
    tables = equities.study(world.signals(), [market])
    assert len(tables["tests"]) == 16
    assert tables["tests"].query("p_holm < 0.05").empty
    (fit,) = tables["fits"].itertuples()
    assert fit.adf_p_difference < 0.01 < fit.adf_p_level
    assert fit.order_by_bic == "(0, 1, 0)"


@pytest.mark.parametrize("day", ["2009-01-01", "2009-06-12"])
def test_a_forecast_does_not_change_with_what_follows_it(world, day):
    returns = plant(world, effect=1)
    before, _ = equities.forecast(world.signals(), world.market(returns))
    world.rewrite_after(day)
    returns[returns.index > day] *= -3
    after, _ = equities.forecast(world.signals(), world.market(returns))
    before, after = (rows.drop(columns="actual") for rows in (before, after))
    early = before.day <= day
    assert early.any()
    pd.testing.assert_frame_equal(before[early], after[early])
    assert not np.allclose(before.arimax[~early], after.arimax[~early])


def test_filtering_forward_gives_statsmodels_own_forecast(world):
    returns, signal = plant(world, effect=1).to_numpy(), world.random.normal(size=(2000, 1))
    fit = equities._arima(returns[:300], (1, 1), signal)
    held = np.tile([1, signal[299, 0]], (30, 1))
    expected = fit.model.filter(fit.params).forecast(30, exog=held).cumsum()[[0, 6, 13, 29]]
    np.testing.assert_allclose(equities._filtered(fit, returns, signal)[299], expected)


def test_prices_with_too_short_a_past_are_refused(world):
    market = world.market(plant(world, effect=0)["2008":])
    with pytest.raises(StudyError, match="TOY needs 530 closes before 1 January"):
        equities.study(world.signals(), [market])
