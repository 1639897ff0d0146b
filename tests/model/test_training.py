import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date
from random import Random

import numpy as np
import pandas as pd
import pytest
import torch

from ratecast_data.corpus import load_corpus
from ratecast_data.errors import CorpusError, RecipeError
from ratecast_data.text import sentences
from ratecast_data.tokens import TAGS
from ratecast_export.export import bundle_files
from ratecast_model.checkpoint import load_checkpoint
from ratecast_model.lora import adapted_weights
from ratecast_model.recipe import load_recipe
from ratecast_model.training import loop
from ratecast_model.training.augment import Inventor
from ratecast_model.training.material import gather
from ratecast_model.training.run import train
from ratecast_model.training.samples import Sampler


@pytest.fixture(scope="module")
def finished(recipe, corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    train(recipe, corpus, out)
    return out


def tuned(recipe, **changes):
    return replace(recipe, fine_tuning=replace(recipe.fine_tuning, **changes))


def assert_same_run(one, other):
    one, other = load_checkpoint(one), load_checkpoint(other)
    assert (one.tokenizer.json, one.calibration) == (other.tokenizer.json, other.calibration)
    torch.testing.assert_close(one.network.state_dict(), other.network.state_dict(), rtol=0, atol=0)


def test_a_run_killed_in_each_stage_resumes_to_the_same_weights(
    recipe, corpus, finished, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    step, calls = loop.delta_step, iter(range(100))

    def dying_step(*arguments):
        if next(calls) in (3, 11, 17):
            raise KeyboardInterrupt
        step(*arguments)

    monkeypatch.setattr(loop, "delta_step", dying_step)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            train(recipe, corpus, tmp_path)
    with pytest.raises(RecipeError, match="not finished"):
        load_checkpoint(tmp_path)
    train(recipe, corpus, tmp_path)
    assert next(calls) == 8 + 12 + 3  # no step ran twice
    assert_same_run(tmp_path, finished)


def test_a_processor_without_bfloat16_trains_in_float32(
    recipe, corpus, finished, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    train(replace(recipe, bfloat16=True), corpus, tmp_path)
    assert_same_run(tmp_path, finished)


def test_data_after_the_cutoff_cannot_change_a_run(recipe, toy_corpus, finished, tmp_path):
    changed = shutil.copytree(toy_corpus, tmp_path / "corpus")
    for path in changed.glob("rates/*.csv"):
        rates = pd.read_csv(path, index_col="date")
        rates[rates.index >= "2009"] += 1
        rates.to_csv(path)
    documents = pd.read_parquet(changed / "documents/statements.parquet")
    documents.loc[documents.released >= recipe.cutoff, "text"] += " Zebras quiver."
    documents.to_parquet(changed / "documents/statements.parquet")
    train(recipe, load_corpus(changed), tmp_path / "run")
    assert_same_run(tmp_path / "run", finished)


def test_calibration_material_is_apart_from_the_fitted(recipe, corpus):
    fitted, held_out = gather(corpus, recipe)
    assert {document.released.year for document in held_out.documents} == {2005}
    assert {example.document.released.year for example in fitted.examples} == {
        2003,
        2004,
        2006,
        2007,
        2008,
    }


def test_a_folder_with_another_run_is_left_alone(recipe, corpus, finished):
    with pytest.raises(RecipeError, match="another recipe"):
        train(replace(recipe, seed=1), corpus, finished)


def test_pretraining_from_a_later_cutoff_is_refused(recipe, corpus, finished, tmp_path):
    with pytest.raises(RecipeError, match="differs from this recipe in its cutoff"):
        train(recipe.with_cutoff(date(2008, 1, 1)), corpus, tmp_path, pretrained=finished)


def test_a_bank_whose_labels_are_withheld_is_still_read(recipe, corpus, finished):
    plan = tuned(recipe, labels_from="fomc", batch_size=40, stance_weight=0).fine_tuning
    sampler = Sampler(gather(corpus, recipe)[0], load_checkpoint(finished).tokenizer, plan)
    drawn = {(sample.bank, any(sample.week)) for sample in sampler.draw(Random(0))}
    assert drawn == {("fomc", True), ("ecb", False)}


def test_stage_one_leaves_the_first_block_frozen(recipe, corpus, finished, tmp_path):
    def moved(blocks):
        return [bool(low.a.any()) for _, low in adapted_weights(blocks)]

    train(tuned(recipe, stage2_steps=0), corpus, tmp_path)
    network = load_checkpoint(tmp_path).network
    assert not any(moved(network.text_blocks[0]))
    assert all(moved(network.shared_blocks))
    assert all(moved(load_checkpoint(finished).network.text_blocks[0]))


@pytest.mark.parametrize(
    ("method", "w_moves"), [("delta_lora", True), ("lora", False), ("full", True)]
)
def test_each_method_trains_what_it_should(recipe, corpus, tmp_path, method, w_moves):
    train(tuned(recipe, method=method), corpus, tmp_path)
    checkpoint = load_checkpoint(tmp_path)
    pretrained = torch.load(tmp_path / "pretraining.pt")["model"]["fuse_text.weight"]
    layer = checkpoint.network.fuse_text
    weight = layer.weight if method == "full" else layer.parametrizations.weight.original
    assert torch.equal(weight, pretrained) != w_moves
    everything = checkpoint.figures["parameters_trained"] == checkpoint.figures["parameters"]
    assert everything == (method == "full")


def test_two_ranks_equal_one_rank_that_accumulates_twice(recipe, toy_corpus, corpus, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = ["--recipe", toy_corpus / "toy.toml", "--data", toy_corpus, "--out", tmp_path / "two"]
    command = [*torchrun, *loopback, "-m", "ratecast", "train", *options]
    subprocess.run(command, check=True, timeout=120, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})

    # Pretraining has no accumulation, so the one rank starts from the two ranks' pretraining.
    alone = tuned(recipe, accumulation=2)
    train(alone, corpus, tmp_path / "one", pretrained=tmp_path / "two")
    one, two = (load_checkpoint(tmp_path / name).network.state_dict() for name in ("one", "two"))
    torch.testing.assert_close(one, two, rtol=0, atol=1e-4)


def test_a_corpus_without_the_labelled_sentences_is_refused(recipe, corpus):
    with pytest.raises(CorpusError, match="lacks statements or labelled sentences"):
        gather(corpus, replace(recipe, stance_labels=""))


def test_an_invented_statement_points_to_its_decision_and_its_guidance(recipe, corpus, finished):
    tokenizer, material = load_checkpoint(finished).tokenizer, gather(corpus, recipe)[0]
    plan = tuned(recipe, batch_size=1, invented_share=1, token_noise=0, stance_weight=0).fine_tuning
    sampler, inventor, guided = Sampler(material, tokenizer, plan), Inventor(material), 0
    for seed in range(40):
        (sample,), random = sampler.draw(Random(seed)), Random(seed)
        random.random()  # the sampler's choice between invented and real
        statement, tokens = inventor.invent(random), sample.encoded.tokens.tolist()
        assert tokens[TAGS:] == tokenizer.tokenize(statement.text)
        if statement.guidance and "%" not in statement.text and "percent" not in statement.text:
            guided += 1
            assert tokens[slice(*sample.guidance)] == tokenizer.tokenize(statement.guidance)
            assert sample.next_meeting == statement.guided
        assert bool(sample.decision) == (statement.action is not None)
    assert guided


def test_a_real_statement_teaches_its_decision_and_not_the_weeks_noise(recipe, corpus, finished):
    fitted, _ = gather(corpus, recipe)
    tokenizer = load_checkpoint(finished).tokenizer
    hold = next(example for example in fitted.examples if example.decision_bp == 0)
    noisy = replace(fitted, examples=[replace(hold, week="down")])
    plan = tuned(recipe, invented_share=0, stance_weight=0).fine_tuning
    announcement = tokenizer.tokenize(sentences(hold.document.text)[-1])
    for sample in Sampler(noisy, tokenizer, plan).draw(Random(0)):
        assert sample.week == (0, 1, 0)
        assert sample.encoded.tokens[slice(*sample.decision)].tolist() == announcement


def test_invented_texts_meet_rates_that_the_corpus_never_had(recipe, corpus, finished):
    fitted, _ = gather(corpus, recipe)
    one_era = replace(
        fitted, examples=[replace(e, history=np.linspace(3, 4, 48)) for e in fitted.examples]
    )
    tokenizer = load_checkpoint(finished).tokenizer

    def levels_and_trends(**changes):
        plan = tuned(recipe, batch_size=100, stance_weight=0, **changes).fine_tuning
        samples = Sampler(one_era, tokenizer, plan).draw(Random(0))
        return np.array([sample.encoded.rates[-1, :2] for sample in samples]).T

    levels, trends = levels_and_trends(invented_share=1)
    assert levels.min() < 0 < 0.9 < levels.max()
    assert trends.min() < 0 < trends.max()
    assert not np.ptp(levels_and_trends(invented_share=0), axis=1).any()


def test_only_a_bundle_trained_on_human_labels_is_marked_non_commercial(finished):
    checkpoint = load_checkpoint(finished)
    for name, marked in (("compact", False), ("research", True)):
        recipe = replace(load_recipe(name), model=checkpoint.recipe.model)
        card = json.loads(bundle_files(replace(checkpoint, recipe=recipe))["model.json"])["card"]
        assert card["licence"].startswith("NON-COMMERCIAL") == marked
