import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

from ratecast_studies.markets import volatility
from ratecast_studies.markets.regressions import regress


def plant(world, effect):
    """Tone moves the index at once, and minutes that change their subject lift it for a week."""
    returns, subject = world.noise("2005", "2012-12"), 1
    for at in range(10, len(returns) - 50, 15):
        day, tone, changes = returns.index[at], world.random.normal(), world.random.random() < 0.5
        subject *= -1 if changes else 1
        embedding = [3 * subject, changes, *world.random.normal(0, 0.3, 2)]
        world.release(day, "minutes", tone, embedding)
        returns.iloc[at] += effect * tone
        returns.iloc[at + 1 : at + 6] += effect * (changes - 0.5)
    return returns


def ecb_reactions(world, effect):
    days = pd.date_range("2008", "2012-12", freq="MS")
    tones = pd.Series(world.random.normal(size=len(days)))
    for day, tone in zip(days, tones, strict=True):
        world.release(day, "statement", tone, bank="ecb")
    moves = pd.DataFrame(world.random.normal(size=(len(days), 4)), columns=volatility.ASSETS)
    moves["OIS_2Y"] += effect * tones.diff()
    return moves.assign(date=days, window="press_release")


def run(world, effect):
    market, reactions = world.market(plant(world, effect)), ecb_reactions(world, effect)
    return volatility.study(world.signals(), [market], reactions)


def test_planted_effects_are_found(world):
    tables = run(world, effect=3)
    found = tables["tests"].query("p_holm < 0.05").set_index(["question", "subject", "case"])
    assert found.estimate["change on release", "TOY", "tone"] == pytest.approx(3, abs=0.7)
    assert found.estimate["change next week", "TOY", "similarity_rank"] < 0
    assert found.estimate["ECB press release", "OIS_2Y", "tone_change"] > 0
    assert found.estimate["net return per release", "TOY", "similarity"] > 0
    for network in ("text_only", "concatenated", "two_branch"):
        assert found.estimate["Brier score saved", "TOY", f"{network} against base_rate"] > 0
    assert tables["sharpe_map"].sharpe.min() > 0


def test_nothing_is_found_in_noise(world):
    tests = run(world, effect=0)["tests"]
    assert len(tests) == 16
    assert tests.query("p_holm < 0.05").empty


def test_no_trade_or_chance_changes_with_what_follows_it(world):
    def decided(returns):
        events = volatility.releases(world.signals(), world.market(returns))
        trades = volatility.trades(events)[["released", "long_up_to", "short_above", "position"]]
        return trades.assign(**{model: p[0] for model, p in volatility.rises(events)[1].items()})

    returns = plant(world, effect=3)[:"2010"]
    world.release("2008-12-30", "minutes", 0, [1, 1, 0, 0])  # its week ends after the cut-off
    before, day = decided(returns), "2009-03-31"
    world.rewrite_after(day)
    returns[returns.index > day] *= -3
    after = decided(returns)
    early = before.released <= day
    assert early.any()
    pd.testing.assert_frame_equal(before[early], after[early])
    assert not before[~early].equals(after[~early])

    returns["2009-01-02"] += 500
    ((past, _),) = volatility._folds(volatility.releases(world.signals(), world.market(returns)))
    assert past.next_week.max() < 100


def test_a_trade_starts_at_the_close_after_the_release_and_pays_its_cost(world):
    returns = 0 * plant(world, effect=0)
    returns[[pd.Timestamp(example.document.released) for example in world.examples]] = 10
    trades = volatility.trades(volatility.releases(world.signals(), world.market(returns)))
    assert list(trades.on_release) == pytest.approx([10] * len(trades))
    assert set(volatility._net(trades.position, trades)) <= {0, -0.3}
    assert trades.position.any()


def test_regressions_use_hc3_and_notice_uneven_variance_and_collinearity(world):
    x, other, noise = world.random.normal(size=(3, 300))
    rows = pd.DataFrame({"y": 2 * x + np.exp(x) * noise, "x": x, "twin": x + 0.2 * other})
    effects, diagnostics = regress(rows, "y", ["x"], ["twin"])
    assert effects["x"].statistic == pytest.approx(
        ols("y ~ x + twin", rows).fit(cov_type="HC3").tvalues["x"]
    )
    assert max(diagnostics["breusch_pagan_p"], diagnostics["white_p"]) < 0.01
    assert diagnostics["largest_vif"] > 10
