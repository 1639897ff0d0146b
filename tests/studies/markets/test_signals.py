import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from ratecast import Nowcaster
from ratecast_data.errors import StudyError
from ratecast_data.labels import build_examples
from ratecast_data.names import LabelSettings
from ratecast_studies.markets.minutes import substance
from ratecast_studies.markets.signals import Signal, signal_table
from ratecast_studies.markets.sources import FoldModels, Topics


@pytest.fixture(scope="module")
def examples(corpus):
    return build_examples(corpus, LabelSettings())


def test_each_fold_reads_up_to_its_end_and_is_tested_after_its_cutoff(world):
    for day in ("2008-12-31", "2009-01-01", "2012-12-31", "2013-01-01", "2025-01-01"):
        world.release(day, "statement", 0)
    tested = world.signals().rows.groupby("fold").tested.apply(list).to_dict()
    assert tested == {2009: [False, True, True], 2013: [False, False, False, True]}


def test_documents_are_compared_only_within_one_folds_model(world):
    for day in ("2012-10-01", "2012-12-01", "2013-02-01"):
        world.release(day, "minutes", 0)
    world.read = lambda fold, _: Signal({"tone": fold}, [fold == 2009, 2.0 * (fold == 2013)])
    first = world.signals().rows.query("fold == 2013 and tested").iloc[0]
    assert (first.tone_change, first.similarity) == (0, 1)


def test_the_cache_serves_only_what_is_unchanged(world):
    def reads():
        world.reads = 0
        world.signals()
        return world.reads

    for day in ("2009-02-01", "2009-04-01", "2009-06-01"):
        world.release(day, "statement", 0)
    assert (reads(), reads()) == (3, 0)
    world.rewrite_after("2009-05-01")
    assert reads() == 1
    world.examples[0] = replace(world.examples[0], history=np.ones(48))
    assert reads() == 1
    world.key = lambda fold: "another model"
    assert reads() == 3


def test_the_default_signal_is_what_the_folds_bundle_serves(walked, examples, tmp_path):
    out, _ = walked
    source, model, last = FoldModels(out), Nowcaster(out / "2009/bundle"), examples[-1]
    rows = signal_table(source, examples[-3:], tmp_path / "cache").rows
    assert rows.stance.iloc[-1] == model.nowcast(last.document.text, last.history).stance.score
    assert source.key(2009) == model.info.id
    minutes = replace(last, document=replace(last.document, kind="minutes"))
    other_rates = replace(minutes, history=minutes.history / 2)
    embedding = source.read(2009, minutes).embedding
    assert len(embedding) == 16
    assert source.read(2009, other_rates).embedding == embedding


def test_a_missing_bundle_and_one_that_knows_later_years_are_refused(tmp_path):
    with pytest.raises(StudyError, match="Train the folds first"):
        FoldModels(tmp_path).key(2009)
    shutil.copytree(Nowcaster().bundle.folder, tmp_path / "2009/bundle")
    with pytest.raises(StudyError, match="past its fold's cut-off"):
        FoldModels(tmp_path).key(2009)


def test_topics_learn_nothing_from_the_first_cutoff_on(examples):
    def rewritten(start):
        return [
            replace(e, document=replace(e.document, text="Zebras and quails quiver in the reeds."))
            if e.document.released >= start
            else e
            for e in examples
        ]

    topics = Topics(examples)
    assert Topics(rewritten(date(2009, 1, 1))).key(2009) == topics.key(2009)
    assert Topics(rewritten(date(2008, 1, 1))).key(2009) != topics.key(2009)
    scores, shares = topics.read(2009, examples[-1])
    assert len(scores) == 4
    assert sum(shares) == pytest.approx(1)


def test_minutes_lose_their_names_and_attendance_but_not_their_discussion():
    def minutes(one, two):
        return (
            f"Present:\nAlex B. {one}, Chair\nMessrs. {one} and {two}, Alternate Members of the"
            f" Committee\nMr {one} noted that the Federal Reserve had seen prices rise. Vice Chair"
            f" {two} and Mses. {one}, {two}, and {one} said that hiring was weak in most regions.\n"
            f"Voting against this action: {two}, who preferred to wait for more data on prices.\n"
            "2. Attended the discussion of the economic situation only."
        )

    kept = substance(minutes("Roe", "Doe"))
    assert kept == substance(minutes("Poe", "Moe"))
    assert kept == (
        "someone noted that the Federal Reserve had seen prices rise. someone and someone said"
        " that hiring was weak in most regions."
    )
