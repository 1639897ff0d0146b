import pytest
import torch
import torch.nn.functional as F

from ratecast_data.names import BANKS
from ratecast_export.agreement import random_document
from ratecast_model.batching import predict
from ratecast_model.recipe import load_recipe
from ratecast_model.training.objectives import MultiTask
from ratecast_model.training.samples import Sample, by_length

PAPER = load_recipe("paper").fine_tuning


@pytest.mark.parametrize(("guess", "factor"), [(torch.argmax, -1), (torch.argmin, 0)])
def test_the_networks_gradient_is_reversed_until_the_bank_is_hidden(network, guess, factor):
    tasks = MultiTask(network, PAPER)
    document = random_document(network.config, 20)
    watched = [network.fuse_text.weight, tasks.domain[1].weight]
    logits = tasks.domain(predict(network, [document]).middle)
    bank = guess(logits, 1)
    expected = torch.autograd.grad(F.cross_entropy(logits, bank), watched)
    got = torch.autograd.grad(tasks([Sample(document, BANKS[bank])])["domain"], watched)
    assert expected[0].abs().max() > 0
    torch.testing.assert_close(got, (factor * expected[0], expected[1]))


def test_the_adversary_warms_up_linearly_and_then_holds(network):
    weights = [MultiTask(network, PAPER).weights(step) for step in (0, 2500, 5000, 20000)]
    assert [w["domain"] for w in weights] == pytest.approx([0, 0.5, 1, 1])
    assert {(w["week"], w["stance"]) for w in weights} == {(1.0, 0.3)}


def test_a_sample_without_a_label_adds_nothing_to_that_task(network):
    tasks = MultiTask(network, PAPER)
    labelled = Sample(random_document(network.config, 20), "fomc", week=(0.0, 0.0, 1.0))
    passage = Sample(random_document(network.config, 900), "fomc", stances=(((2, 30), (1, 0, 0)),))
    both = tasks([labelled, passage])
    torch.testing.assert_close(both["week"], tasks([labelled])["week"])
    torch.testing.assert_close(both["stance"], tasks([passage])["stance"])
    assert "next_meeting" not in both


def test_a_long_document_does_not_make_the_short_ones_pad(network):
    samples = [Sample(random_document(network.config, n), "ecb") for n in (30, 1000, 25, 28)]
    assert [[len(s.encoded.tokens) for s in g] for g in by_length(samples)] == [
        [1000],
        [30, 28, 25],
    ]


@pytest.mark.parametrize(("head", "sentence"), [(0, "decision"), (1, "guidance")])
def test_salience_is_the_attention_that_a_head_pays_to_its_sentence(network, head, sentence):
    document = random_document(network.config, 40)
    loss = MultiTask(network, PAPER)([Sample(document, "ecb", **{sentence: (9, 16)})])["salience"]
    paid = predict(network, [document]).attention[0, head, 2:4].sum()
    assert loss.item() == pytest.approx(-paid.log().item(), rel=1e-4)
