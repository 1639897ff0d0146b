import json

import pandas as pd
import pytest

from ratecast import Nowcaster
from ratecast_data.corpus import load_corpus
from ratecast_model.recipe import load_recipe
from ratecast_model.training.phrasing import Phrasing
from ratecast_studies.evaluation import PROBABILITIES, evaluate
from ratecast_studies.new_wording import STATEMENTS


def test_a_fold_predicts_only_statements_that_it_never_saw(toy_corpus, tmp_path):
    recipe = load_recipe(str(toy_corpus / "toy.toml"))
    report = evaluate(recipe, load_corpus(toy_corpus), tmp_path, recipe.cutoff)

    rows = pd.read_csv(tmp_path / "predictions.csv")
    assert rows.id.str[-10:].min() == "2009-01-10"
    assert rows[PROBABILITIES].sum(axis=1).tolist() == pytest.approx([1] * len(rows), abs=1e-5)
    assert Nowcaster(tmp_path / "bundle").info.trained_through.isoformat() == "2008-12-31"
    # In this corpus the week always follows the decision, which the reader knows.
    served = [line.split() for line in report.splitlines() if " served " in line]
    assert [macro_f1 for *_, macro_f1, _ in served[2:]] == ["1.000", "1.000"]


def test_no_new_wording_is_in_the_training_stock():
    statements = [json.loads(line)["statement"] for line in STATEMENTS.read_text().splitlines()]
    text = " ".join(statements).lower()
    stock = [t for stock in Phrasing(held_out=False).templates.values() for t in stock]
    assert len(set(statements)) == 100
    assert not [template for template in stock if len(template) > 50 and template.lower() in text]
