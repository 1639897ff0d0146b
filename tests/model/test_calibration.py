import json
from dataclasses import replace
from datetime import date, timedelta
from random import Random

import numpy as np
import pytest

from ratecast_data.corpus import Document
from ratecast_data.decision import Decision
from ratecast_data.labels import Example
from ratecast_data.names import DIRECTIONS
from ratecast_model.calibration import SILENCE, SOURCES, Case, Layer, Opinion
from ratecast_model.evidence import OF_THE_MOVE, TERMS, Evidence
from ratecast_model.training.outcomes import (
    NEXT_MEETING,
    NEXT_MEETING_WITH_YIELD,
    WEEK,
    add_network,
    fit_layer,
)

FLAT = np.full(48, 3.0)
FOMC, ECB = ("fomc", True), ("ecb", True)


def meetings(bank, years, outcome):
    """Ten a year, with random moves and yields. `outcome(move, yield)` gives both labels."""
    random, examples = Random(years[0]), []
    for day in (date(year, month, 10) for year in years for month in range(1, 11)):
        move, market = random.choice((-1, 0, 1)), 3 + random.choice((-1, 0, 1))
        label = DIRECTIONS[1 + outcome(move, market)]
        document = Document(f"{bank}-{day}", bank, "statement", day, False, "scheduled", "Text.")
        examples.append(Example(document, FLAT, 25 * move, None, None, label, label, market))
    return examples


def follows(move, market):
    return move


def at_random(seed=0):
    random = Random(seed)
    return lambda move, market: random.choice((-1, 0, 1))


def terms(move=0, decision=None, released=None, market=None, window_days=7, bank="fomc"):
    values = Evidence(bank, FLAT, decision, released, market, window_days).terms(move)
    return dict(zip(TERMS, values, strict=True))


def forecast(layer, source, move, cues=SILENCE, **evidence):
    return layer.probabilities(source, [Case(move, 1, [*terms(move, **evidence).values()])], cues)


def test_the_week_grows_sure_once_the_noise_has_ended():
    noisy = meetings("fomc", range(2000, 2010), at_random())
    quiet = meetings("fomc", range(2010, 2016), follows)
    before, after = (fit_layer(known, WEEK, 7) for known in (noisy, noisy + quiet))
    for move in (-1, 0, 1):
        assert forecast(before, FOMC, move)[1 + move] < 0.6
        assert forecast(after, FOMC, move)[1 + move] > 0.85


def test_banks_that_differ_are_not_pooled():
    years = range(2000, 2012)
    both = meetings("fomc", years, follows) + meetings("ecb", years, lambda move, market: 0)
    layer = fit_layer(both, NEXT_MEETING, 7)
    assert forecast(layer, FOMC, 1)[2] > 0.8
    assert forecast(layer, ECB, 1)[1] > 0.8


def test_repeats_of_one_label_count_once():
    known = meetings("fomc", range(2000, 2003), follows)
    speech = replace(known[0], decision_bp=None)
    briefings = [
        replace(e, document=replace(e.document, id=f"{e.document.id}-q", kind="press_conference"))
        for e in known
    ]
    once, often = [*known, speech], [*known, *briefings, *[speech] * 9]
    assert fit_layer(once, WEEK, 7).to_json() == fit_layer(often, WEEK, 7).to_json()


def test_a_yield_that_foretells_the_next_move_is_followed():
    known = meetings("fomc", range(2000, 2010), lambda move, market: market - 3)
    layer = fit_layer(known, NEXT_MEETING_WITH_YIELD, 7)
    assert [forecast(layer, FOMC, 0, market=market).argmax() for market in (2, 3, 4)] == [0, 1, 2]


def test_unlicensed_euro_yields_cannot_change_a_fit():
    known = meetings("ecb", range(2020, 2024), follows)

    def fit(changed_from):
        changed = [
            replace(e, two_year_yield=5.0) if e.document.released >= changed_from else e
            for e in known
        ]
        return fit_layer(changed, NEXT_MEETING_WITH_YIELD, 7).to_json()

    assert fit(date.max) == fit(date(2022, 2, 18)) != fit(date(2022, 2, 1))


@pytest.mark.parametrize(("skill", "earns_weight"), [(1, True), (0, False), (-1, False)])
def test_the_network_gets_weight_only_for_skill(skill, earns_weight):
    known = meetings("fomc", range(2000, 2005), at_random())
    even = [1 / 3] * 3
    leans = [skill * (DIRECTIONS.index(e.next_meeting) - 1) / 3 for e in known]
    opinions = [Opinion(even, [1 / 3 - lean, 1 / 3, 1 / 3 + lean], even) for lean in leans]
    plain = fit_layer(known, NEXT_MEETING, 7)
    layer = add_network(plain, list(zip(known, opinions, strict=True)), 7)
    guidance, _, stance = layer.cue_weights
    assert guidance > 0.1 if earns_weight else guidance == 0
    assert stance == 0


def test_a_signal_raises_the_chance_of_its_move_and_a_pledge_that_of_a_hold():
    layer = Layer({FOMC: np.zeros(len(TERMS))}, False, (1, 1, 0))
    even = [1 / 3] * 3
    signal, silence, pledge = (
        forecast(layer, FOMC, 0, Opinion(even, guidance, even).cues())
        for guidance in ([0, 0, 1], [0.25, 0.5, 0.25], [0, 1, 0])
    )
    assert signal[2] > silence[2] > pledge[2]
    assert signal[1] < silence[1] < pledge[1]
    assert silence.tolist() == forecast(layer, FOMC, 0).tolist()


@pytest.mark.parametrize("follows_move", [True, False])
def test_whatever_the_weights_a_move_never_favours_its_reversal(follows_move):
    random = np.random.default_rng(0)
    for _ in range(100):
        weights = random.normal(0, 2, len(TERMS))
        weights[TERMS.index("catch_up")] = 0  # so that only the move differs from the hold
        layer = Layer({FOMC: weights}, follows_move, (1, 1, 1))
        cues = tuple(random.uniform(-1, 1, 3))
        held = forecast(layer, FOMC, 0, cues, decision=Decision("hold", None, 0, 300, 300))
        for move, action in ((-1, "cut"), (1, "hike")):
            decision = Decision(action, None, 25 * move, 300, 300)
            moved = forecast(layer, FOMC, move, cues, decision=decision)
            assert moved.sum() == pytest.approx(1)
            assert 0 < moved[1 - move] <= min(moved[1 + move], held[1 - move]) + 1e-12


def test_a_hold_has_none_of_a_moves_terms():
    held = terms(0, Decision("hold", None, 0, 400, 400))
    assert not any(held[name] for name in OF_THE_MOVE)


@pytest.mark.parametrize(
    ("released", "window_days", "month_end"),
    [
        (date(2015, 7, 1), 7, -1),
        (date(2015, 6, 1), 7, -1),  # the fixing before is that of Friday, 29 May
        (date(2015, 6, 23), 7, 1),
        (date(2015, 6, 23), 3, 0),
        (date(2015, 6, 10), 7, 0),
        (date.min, 7, -1),
        (date.max - timedelta(1), 7, 0),
        (None, 7, 0),
    ],
)
def test_a_window_on_a_months_last_fixing_is_noticed(released, window_days, month_end):
    found = terms(released=released, window_days=window_days)
    assert (found["month_end"], found["turn_of_month"]) == (month_end, abs(month_end))


@pytest.mark.parametrize(
    ("bank", "year", "months", "before_projections"),
    [
        ("fomc", 2019, (1, 3, 5, 6, 7, 9, 10, 12), {1, 5, 7, 10}),
        ("ecb", 2014, range(1, 13), {2, 5, 8, 11}),
        ("ecb", 2015, (1, 3, 4, 6, 7, 9, 10, 12), {1, 4, 7, 10}),
    ],
)
def test_the_meetings_before_projections_stand_out(bank, year, months, before_projections):
    def term(released, decision):
        return terms(decision=decision, released=released, bank=bank)["projections_next"]

    by_month = {month: term(date(year, month, 10), Decision("hold")) for month in months}
    assert {month for month in months if by_month[month] > 0} == before_projections
    assert sum(by_month.values()) == pytest.approx(0)
    assert term(None, Decision("hold")) == term(date(year, 5, 10), None) == 0


def test_stored_weights_are_matched_by_name():
    random = np.random.default_rng(0)
    layer = Layer({source: random.normal(size=len(TERMS)) for source in SOURCES}, True, (1, 2, 3))
    loaded = Layer.from_json(json.loads(json.dumps(layer.to_json(), sort_keys=True)))
    for source in SOURCES:
        assert (
            forecast(loaded, source, 1, (1, 1, 1)) == forecast(layer, source, 1, (1, 1, 1))
        ).all()
