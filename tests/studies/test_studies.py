import json

import pandas as pd
import pytest
import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from ratecast import Nowcaster
from ratecast_data.labels import build_examples
from ratecast_model.longformer import Longformer
from ratecast_model.recipe import load_recipe
from ratecast_model.training.phrasing import Phrasing
from ratecast_studies import ablations, longformer, tables
from ratecast_studies.forecasts import forecast_table, outcome_table
from ratecast_studies.new_wording import STATEMENTS
from ratecast_studies.results import Results
from ratecast_studies.scores import arrays, log_loss, macro_f1
from ratecast_studies.stance import score_stance


def test_moves_false_alarms_and_turning_points_are_counted(tmp_path):
    actual = ["stable", "stable", "up", "up", "stable", "down"]
    called = ["stable", "up", "up", "up", "up", "up"]
    results, days = Results(tmp_path), [f"2010-0{month}-01" for month in range(1, 7)]
    facts = {"bank": "fomc", "kind": "statement", "decision_bp": 0, "next_meeting": "stable"}
    results["outcomes"] = pd.DataFrame({"id": days, "released": days, "week": actual} | facts)
    results["walk_forward"] = forecast_table(
        (day, "served", "week", 0.1, *((0.1, 0.8) if call == "up" else (0.8, 0.1)))
        for day, call in reversed(list(zip(days, called, strict=True)))
    )
    (row,) = tables.moves(results)
    assert list(row.values())[-3:] == ["2 of 3", "2 of 3", "1 of 2"]


def test_ablations_keep_the_schedules_shape_and_the_adapters_scale():
    variants = ablations.variants(load_recipe("paper").fine_tuning, steps=250)
    base = variants[ablations.BASE]
    assert (base.stage1_steps, base.stage2_steps, base.delta_start) == (50, 200, 5)
    scales = {name: plan.alpha / plan.rank for name, plan in variants.items()}
    assert scales.pop("LoRA at the matched scale") == 1 + base.delta_lambda
    assert set(scales.values()) == {1}
    assert {plan.rank for plan in variants.values()} == {8, 16, 32}


def test_ablations_cover_every_variant_before_the_next_seed_and_resume(
    walked, corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr(ablations, "_INVENTED", 10)

    def first_seed():
        runs = ablations.ablate(walked[0] / "2009/run", corpus, 1, tmp_path)
        return pd.concat(next(runs) for _ in range(9))

    rows = first_seed()
    assert set(rows.seed) == {0}
    shares = rows.groupby("variant").share_trained.first()
    assert shares["Rank 8"] < shares["Rank 16"] < shares[ablations.BASE] == shares["LoRA"]
    assert shares["Full fine-tuning"] == 1
    monkeypatch.setattr(ablations, "optimise", None)
    assert first_seed().equals(rows)


def test_longformer_with_lora_learns_and_leaves_its_weights_frozen(
    recipe, corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr(longformer, "_LEARNING_RATE", 0.03)
    monkeypatch.setattr(longformer, "_INVENTED_SHARE", 0)
    words = ["<unk>", "<pad>", "raise", "lower", "keep"]
    library = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    verbs = Regex("raise|lower|keep|^.")
    library.pre_tokenizer = pre_tokenizers.Split(verbs, "removed", invert=True)
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    network = Longformer.from_config(
        vocab_size=5, num_hidden_layers=1, attention_window=8, initializer_range=0.3, **shape
    ).network
    key = network.longformer.encoder.layer[0].attention.self.key_global.weight
    frozen = key.clone()

    rival = Longformer(network, "random", PreTrainedTokenizerFast(tokenizer_object=library))
    rows = longformer.forecast(rival, longformer.Budget(40, 64), recipe, corpus, tmp_path)
    outcomes = outcome_table(build_examples(corpus, recipe.labels))
    week = rows[rows.target == "week"].merge(outcomes.rename(columns={"week": "outcome"}))
    assert week.released.min() >= recipe.cutoff
    assert macro_f1(*arrays(week)) > 0.9
    assert log_loss(*arrays(week)) < 0.5
    assert torch.equal(key, frozen)


def test_stance_is_scored_on_each_test_set_of_the_files_that_exist(tmp_path):
    nowcaster, sentence = Nowcaster(), "Prices and wages are climbing quickly."
    assert not list(score_stance(nowcaster, tmp_path))

    read = nowcaster.nowcast(sentence, [2.0] * 48, bank="fomc", kind="speech").stance.label
    other = "neutral" if read != "neutral" else "dovish"
    (tmp_path / "stance").mkdir()
    pd.DataFrame(
        [
            ("split-combine", sentence, read, "test", "train", "test"),
            ("split-combine", sentence, other, "train", "test", "test"),
            ("combine", sentence, other, "test", "test", "test"),
        ],
        columns=["dataset", "sentence", "label", "split_5768", "split_78516", "split_944601"],
    ).to_parquet(tmp_path / "stance/tdw.parquet")
    scores = [score for *_, score in score_stance(nowcaster, tmp_path)]
    assert scores == pytest.approx([1, 0, 1 / 3, 1 / 3])


def test_no_new_wording_is_in_the_training_stock():
    statements = [json.loads(line)["statement"] for line in STATEMENTS.read_text().splitlines()]
    text = " ".join(statements).lower()
    stock = [t for stock in Phrasing(held_out=False).templates.values() for t in stock]
    assert len(set(statements)) == 100
    assert not [template for template in stock if len(template) > 50 and template.lower() in text]
