from dataclasses import astuple
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from ratecast_data.corpus import load_corpus
from ratecast_data.errors import CorpusError
from ratecast_data.labels import build_examples
from ratecast_data.names import LabelSettings
from ratecast_data.rates import trends

DOCUMENTS = [  # id, bank, kind, released, occasion
    ("too-early", "fomc", "speech", "2017-06-01", None),
    ("hold", "fomc", "statement", "2019-09-18", "scheduled"),
    ("talk", "fomc", "speech", "2019-09-30", None),
    ("emergency", "fomc", "statement", "2019-10-10", "unscheduled"),
    ("facility", "fomc", "statement", "2019-10-15", "other"),
    ("cut", "fomc", "statement", "2019-10-30", "scheduled"),
    ("cut-briefing", "fomc", "press_conference", "2019-10-30", "scheduled"),
    ("euro-hold", "ecb", "statement", "2019-09-26", None),
    ("euro-hold-again", "ecb", "statement", "2019-10-24", None),
    ("euro-emergency", "ecb", "statement", "2019-10-28", None),
    ("euro-hike", "ecb", "statement", "2019-12-12", None),
]


@pytest.fixture
def folder(tmp_path):
    days = pd.date_range("2015-01-01", "2020-01-31")
    target = 2 - 0.5 * (days > "2019-10-10") - 0.25 * (days > "2019-10-30")
    us = {"effective": target - 0.5 + 0.05 * (days > "2019-09-20"), "target_upper": target}
    deposit = -0.25 * (days >= "2019-10-30") + 0.5 * (days >= "2019-12-18")
    euro = {"effective": deposit + 0.085 * (days < "2019-10-01"), "deposit_facility": deposit}
    (tmp_path / "rates").mkdir()
    pd.DataFrame({"date": days, **us}).to_csv(tmp_path / "rates/us_daily.csv")
    pd.DataFrame({"date": days, "mro": 1, **euro}).to_csv(tmp_path / "rates/euro_daily.csv")
    (tmp_path / "documents").mkdir()
    table = pd.DataFrame(DOCUMENTS, columns=["id", "bank", "kind", "released", "occasion"])
    table.assign(text="At 5¼.").to_parquet(tmp_path / "documents/all.parquet")
    return tmp_path


def examples_of(corpus, **settings):
    return {each.document.id: each for each in build_examples(corpus, LabelSettings(**settings))}


def test_the_yield_is_the_last_close_before_the_release(folder):
    assert examples_of(load_corpus(folder))["hold"].two_year_yield is None
    path = folder / "rates/us_daily.csv"
    closes = {"2019-09-17": 1.7, "2019-09-18": 1.8, "2019-09-27": 1.6}
    table = pd.read_csv(path)
    table.assign(yield_2y=table["date"].map(closes)).to_csv(path)
    examples = examples_of(load_corpus(folder))
    yields = [examples[name].two_year_yield for name in ("hold", "talk", "emergency")]
    assert yields == [1.7, 1.6, None]


def test_each_kind_of_document_gets_its_labels(folder):
    examples = examples_of(load_corpus(folder))
    assert {name: astuple(each)[2:7] for name, each in examples.items()} == {
        "hold": (0, 5, -75, "stable", "down"),
        "talk": (None, 0, -75, "stable", "down"),
        "emergency": (-50, -50, -25, "down", "down"),
        "facility": (None, 0, -25, "stable", "down"),
        "cut": (-25, -25, None, "down", None),
        "cut-briefing": (-25, -25, None, "down", None),
        "euro-hold": (0, 0, 0, "stable", "stable"),
        "euro-hold-again": (0, -25, 25, "down", "up"),
        "euro-emergency": (-25, -25, 50, "down", "up"),
        "euro-hike": (50, 50, None, "up", None),
    }
    assert examples["hold"].document.text == "At 5-1/4."
    assert examples["hold"].history.tolist() == [1.5] * 48


def test_the_window_and_the_threshold_are_settings(folder):
    corpus = load_corpus(folder)
    assert examples_of(corpus, threshold_bp=4)["hold"].week == "up"
    assert examples_of(corpus, window_days=3)["euro-hike"].week == "stable"


def test_later_data_cannot_change_an_earlier_example(folder):
    corpus = load_corpus(folder)
    final = examples_of(corpus)
    for cutoff in (date(2019, 9, 15) + timedelta(days) for days in range(100)):
        for name, early in examples_of(corpus.before(cutoff)).items():
            assert np.array_equal(early.history, final[name].history)
            for known, truth in zip(astuple(early)[2:], astuple(final[name])[2:], strict=True):
                assert known in (None, truth), (name, cutoff)


def test_a_move_that_takes_effect_after_the_cutoff_is_unresolved(folder):
    examples = examples_of(load_corpus(folder).before(date(2019, 12, 16)))
    assert examples["euro-hike"].decision_bp is examples["euro-hike"].week is None
    assert examples["euro-emergency"].next_meeting is None


def test_an_estimated_release_date_makes_no_example(folder):
    path = folder / "documents/all.parquet"
    table = pd.read_parquet(path)
    table.assign(released_is_estimate=table["id"] != "talk").to_parquet(path)
    assert list(examples_of(load_corpus(folder))) == ["talk"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.drop(columns="text"), "has no column text"),
        (lambda table: table.assign(released=None), "too-early has no valid released"),
        (lambda table: table.assign(bank="boe"), "has no valid bank"),
        (lambda table: table.assign(id="same"), "repeats the id same"),
    ],
)
def test_a_damaged_table_is_named(folder, damage, message):
    path = folder / "documents/all.parquet"
    damage(pd.read_parquet(path)).to_parquet(path)
    with pytest.raises(CorpusError, match=message):
        load_corpus(folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rates/us_daily.csv", None, "us_daily.csv is missing"),
        ("rates/us_daily.csv", "date,effective,target_upper\nsoon,1,1", "line 2 has no ISO date"),
        ("documents/all.parquet", None, "not a corpus folder"),
        ("documents/all.parquet", "<html>", "all.parquet cannot be read"),
        ("FORMAT", "2", "format other than 1"),
    ],
)
def test_a_damaged_folder_is_named(folder, name, content, message):
    (folder / name).write_text(content) if content else (folder / name).unlink()
    with pytest.raises(CorpusError, match=message):
        load_corpus(folder)


def test_trends_look_back_1_3_6_and_12_months():
    assert trends(np.arange(48) / 100) == pytest.approx(np.tanh([0.02, 0.06, 0.12, 0.24]))


def test_real_labels_agree_with_the_events(real_events, real_examples):
    for row, example in real_events:
        next_meeting_bp = None if pd.isna(row.next_meeting_bp) else row.next_meeting_bp
        assert (example.decision_bp, example.next_meeting_bp) == (row.decision_bp, next_meeting_bp)
        assert example.week_bp == pytest.approx(row.week_bp), row.id
    statements = [each for each in real_examples if each.document.kind == "statement"]
    assert sum(each.decision_bp is not None for each in statements) == len(real_events)
