import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from ratecast import Nowcaster
from ratecast.cli import main
from ratecast_data.corpus import load_corpus
from ratecast_data.errors import CorpusError, RecipeError
from ratecast_data.labels import build_examples
from ratecast_studies import folds
from ratecast_studies.baselines import BASELINES
from ratecast_studies.folds import walk_forward
from ratecast_studies.forecasts import PROBABILITIES
from ratecast_studies.scores import accuracy, arrays


def week_accuracy(tables):
    rows = tables["walk_forward"].query("target == 'week'")
    rows = rows.merge(tables["outcomes"].rename(columns={"week": "outcome"}))
    return {model: accuracy(*arrays(group)) for model, group in rows.groupby("model")}


def test_every_model_forecasts_every_statement_after_the_cutoff(walked):
    _, tables = walked
    rows = tables["walk_forward"]
    assert list(rows) == ["id", "model", "target", "p_down", "p_stable", "p_up"]
    assert rows.id.str[-10:].min() == "2009-01-10"
    models = {"served", "served_with_yield", "served_without_network", "network", *BASELINES}
    assert set(rows.model) == models
    assert set(rows.groupby(["model", "target"]).size()) == {48}
    np.testing.assert_allclose(rows[PROBABILITIES].sum(axis=1), 1, atol=1e-3)


def test_a_stored_forecast_is_what_the_folds_bundle_answers(walked, corpus, recipe):
    out, tables = walked
    example = build_examples(corpus, recipe.labels)[-5]
    nowcaster, document = Nowcaster(out / "2009/bundle"), example.document
    answer = nowcaster.nowcast(document.text, example.history, released=document.released)
    assert answer.in_sample is False
    stored = tables["walk_forward"].set_index(["id", "model", "target"]).sort_index()
    for model, target, expected in (
        ("served", "week", answer.probabilities),
        ("network", "week", answer.network_probabilities),
        ("served", "next_meeting", answer.next_meeting.probabilities),
    ):
        named = {f"p_{direction}": value for direction, value in expected.items()}
        assert stored.loc[document.id, model, target].to_dict() == pytest.approx(named, rel=1e-3)


def test_later_data_changes_neither_a_fold_nor_its_earlier_forecasts(
    walked, recipe, toy_corpus, tmp_path
):
    """Everything from the cut-off on changes, but for what the first two forecasts read."""
    out, tables = walked
    changed = shutil.copytree(toy_corpus, tmp_path / "corpus")
    for path in changed.glob("rates/*.csv"):
        rates = pd.read_csv(path, index_col="date")
        rates.loc[rates.index >= "2009-01-01", "effective"] += 0.3
        rates[rates.index >= "2009-02-01"] -= 0.5
        rates.to_csv(path)
    documents = pd.read_parquet(changed / "documents/statements.parquet")
    documents.loc[documents.released > date(2009, 1, 10), "text"] += " Zebras quiver."
    documents.to_parquet(changed / "documents/statements.parquet")

    after = walk_forward(recipe, load_corpus(changed), tmp_path)["walk_forward"]
    assert Nowcaster(tmp_path / "2009/bundle").info == Nowcaster(out / "2009/bundle").info
    before = tables["walk_forward"]
    first = before.id.str.endswith("2009-01-10")
    assert before[first].equals(after[first])
    assert not before[~first].equals(after[~first])


def test_shuffled_labels_remove_the_skill(walked, recipe, toy_corpus, tmp_path):
    assert week_accuracy(walked[1])["served"] == 1  # here the week always follows the decision

    shuffled = shutil.copytree(toy_corpus, tmp_path / "corpus")
    days = np.unique(pd.read_parquet(shuffled / "documents/statements.parquet").released)
    day7 = [str(day + pd.Timedelta(days=7)) for day in days]
    eve = [str(day - pd.Timedelta(days=1)) for day in days]
    random = np.random.default_rng(0)
    for path in sorted(shuffled.glob("rates/*.csv")):
        rates = pd.read_csv(path, index_col="date")
        before, after = (rates.effective[when].to_numpy() for when in (eve, day7))
        rates.loc[day7, "effective"] = before + random.permutation(after - before)
        rates.to_csv(path)
    scores = week_accuracy(walk_forward(recipe, load_corpus(shuffled), tmp_path))
    assert max(scores.values()) < 0.5  # chance is a third, give or take 0.07


def test_a_finished_fold_is_not_run_again(walked, recipe, corpus, monkeypatch):
    out, tables = walked
    for costly in ("train", "export", "Nowcaster", "baseline_rows"):
        monkeypatch.setattr(folds, costly, None)
    assert walk_forward(recipe, corpus, out)["walk_forward"].equals(tables["walk_forward"])


def test_a_deleted_bundle_is_calibrated_again(walked, recipe, corpus, tmp_path):
    out = shutil.copytree(walked[0], tmp_path / "out")
    shutil.rmtree(out / "2009/bundle")
    result = out / "2009/run/result.json"
    written = result.stat().st_mtime_ns
    walk_forward(recipe, corpus, out)
    assert result.stat().st_mtime_ns > written
    assert Nowcaster(out / "2009/bundle").info == Nowcaster(walked[0] / "2009/bundle").info


def test_another_recipe_does_not_inherit_stored_forecasts(walked, recipe, corpus):
    with pytest.raises(RecipeError, match="another recipe"):
        walk_forward(replace(recipe, seed=1), corpus, walked[0])


def test_a_corpus_with_no_test_years_is_refused(recipe, corpus, tmp_path):
    with pytest.raises(CorpusError, match="no decision statements"):
        walk_forward(recipe, corpus.before(date(2009, 1, 1)), tmp_path)


def test_the_command_reports_and_publishes(walked, toy_corpus, tmp_path, capsys):
    out = shutil.copytree(walked[0], tmp_path / "out")
    page = tmp_path / "page.md"
    page.write_text("<!-- evaluation week -->\nstale\n<!-- end -->\n")
    options = {
        "data": toy_corpus,
        "recipe": toy_corpus / "toy.toml",
        "out": out,
        "publish": tmp_path,
    }
    assert not main(["evaluate", *(f"--{name}={value}" for name, value in options.items())])

    (_, *table, _) = page.read_text().splitlines()
    assert "\n".join(table) in capsys.readouterr().out
    served = [line.split("|")[4].strip() for line in table if " served " in line]
    assert served == ["1.000 (1.00-1.00)"] * 2
    published = {path.name for path in (tmp_path / "results").iterdir()}
    assert published >= {"walk_forward.csv", "reliability.png", "roc.png", "losses.png"}
