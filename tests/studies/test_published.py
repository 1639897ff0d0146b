from pathlib import Path

import pandas as pd

from ratecast_data.corpus import load_corpus
from ratecast_data.labels import build_examples
from ratecast_data.names import LabelSettings
from ratecast_studies import tables
from ratecast_studies.baselines import baseline_rows
from ratecast_studies.folds import FOLDS, cutoff
from ratecast_studies.forecasts import decisions, forecast_table, released_in
from ratecast_studies.publish import with_tables
from ratecast_studies.results import Results

DOCS = Path(__file__).parents[2] / "docs"


def test_the_docs_tables_are_those_of_the_stored_results():
    page = (DOCS / "evaluation.md").read_text("utf-8")
    assert with_tables(page, tables.render(Results(DOCS / "results"))) == page


def test_the_stored_baselines_follow_from_the_real_corpus(data_dir):
    corpus, settings, stored = load_corpus(data_dir), LabelSettings(), Results(DOCS / "results")
    past = decisions(build_examples(corpus.before(cutoff(FOLDS[0])), settings))
    new = released_in(decisions(build_examples(corpus, settings)), *map(cutoff, FOLDS[:2]))
    fresh = forecast_table(baseline_rows(past, new))
    matching = fresh[["id", "model", "target"]].merge(stored["walk_forward"])
    pd.testing.assert_frame_equal(fresh, matching, atol=2e-3)
