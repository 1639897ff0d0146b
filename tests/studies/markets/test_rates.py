import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from ratecast_data.rates import DailyRates, Series
from ratecast_studies.markets import rates

MEETINGS = pd.date_range("2005", "2012-11", freq="21D")
DAYS = pd.date_range("2004", "2013")
FILLER = ["apples", "boats", "clouds", "drums", "eagles", "fences", "grapes", "harps"]
LEVELS = ["low", "middling", "high"]


def plant(world, *, telling, words=None, levels=None):
    """The rates. If `telling`, speeches foretell each move and statements name the new level."""
    if levels is None:
        levels = world.random.integers(3, size=len(MEETINGS))
    moves = np.sign(np.diff(levels, prepend=1))
    for at, day in enumerate(MEETINGS):
        text = " ".join(world.random.choice(FILLER, 5))
        text += f" {LEVELS[levels[at]]}" * 3 * telling + (f" {words[at]}" * 3 if words else "")
        # A statement's own tone always gives its decision away.
        world.release(day, "statement", moves[at], text=text, decision_bp=25 * moves[at])
        hint = moves[at] if telling else world.random.normal()
        world.release(day - pd.Timedelta(days=3), "speech", hint)
    daily = pd.Series(levels, MEETINGS, float).reindex(DAYS).ffill().bfill()
    series = Series(DAYS.to_numpy("datetime64[D]"), daily.to_numpy(copy=True))
    return DailyRates(series, series)


def statements(world):
    return [example for example in world.examples if example.document.kind == "statement"]


def findings(world, daily):
    tests = rates.study(world.signals(), statements(world), daily)["tests"]
    assert len(tests) == 18
    return tests[(tests.p_holm < 0.05) & (tests.estimate > 0)]


def test_planted_effects_beat_same_as_last_time(world):
    found = findings(world, plant(world, telling=True))
    assert list(found.question) == 9 * ["walk_forward against same_as_last"]


def test_nothing_is_found_in_noise(world):
    assert findings(world, plant(world, telling=False)).empty


def test_shuffling_leaks_a_level_from_words_that_only_date_a_text(world):
    eras = np.arange(len(MEETINGS)) // 12
    words = [f"era{chr(97 + era)}" for era in eras]
    daily = plant(world, telling=False, words=words, levels=eras % 3)
    calls = rates.bands(statements(world), daily).query("model == 'svm'")
    assert (calls.shuffled == calls.actual).mean() > 0.9
    assert (calls.walk_forward == calls.actual).mean() < 0.55


def test_a_call_does_not_change_with_what_follows_it(world, monkeypatch):
    def walked(daily):
        calls = pd.concat(
            [rates.directions(world.signals()), rates.bands(statements(world), daily)]
        )
        return calls[["day", "task", "model", "walk_forward"]].reset_index(drop=True)

    monkeypatch.setattr(rates, "KFold", lambda *_, **__: KFold(2))  # the shuffled calls go unused
    daily, day = plant(world, telling=False), "2009-12-31"
    before = walked(daily)
    world.rewrite_after(day)
    daily.policy.values[DAYS > "2009-01-01"] += 3
    after = walked(daily)
    early = before.day <= day
    assert early.any()
    pd.testing.assert_frame_equal(before[early], after[early])
    assert not before[~early].equals(after[~early])
