import pytest
import torch

from ratecast_export.agreement import random_document
from ratecast_model.batching import predict
from ratecast_model.hyena import Hyena
from ratecast_model.lora import adapted_weights, add_adapters, delta_step, merged_weights

RANK, ALPHA, START = 4, 8.0, 3


def fit(network, strength):
    """Returns each W at the start, and each AB at step K."""
    add_adapters(network, RANK, ALPHA, embedding=True)
    first = [weight.clone() for weight, _ in adapted_weights(network)]
    optimizer = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], lr=0.01)
    for step in range(8):
        if step == START:
            at_start = [(low.a @ low.b).detach() for _, low in adapted_weights(network)]
        predict(network, [random_document(network.config, 30, step)]).week[0, 0].backward()
        delta_step(network, optimizer, strength if step >= START else 0.0)
        optimizer.zero_grad()
    return first, at_start


@pytest.mark.parametrize("strength", [0.5, 1.0])
def test_the_updates_telescope_and_w_really_moves(network, strength):
    first, at_start = fit(network, strength)
    for (weight, low), w0, ab_k in zip(adapted_weights(network), first, at_start, strict=True):
        expected = w0 + ALPHA / RANK * ((1 + strength) * low.a @ low.b - strength * ab_k)
        torch.testing.assert_close(low(weight), expected)
        assert (weight - w0).abs().max() > 1e-4
        assert not weight.requires_grad


def test_plain_lora_leaves_w_alone(network):
    first, _ = fit(network, 0.0)
    assert all(map(torch.equal, first, (weight for weight, _ in adapted_weights(network))))


def test_new_adapters_change_nothing(network):
    documents = [random_document(network.config, 30)]
    before = predict(network, documents).week
    add_adapters(network, RANK, ALPHA, embedding=True)
    assert torch.equal(predict(network, documents).week, before)


def test_merged_equals_unmerged(network):
    fit(network, 1.0)
    merged = Hyena(network.config)
    merged.load_state_dict(merged_weights(network))
    documents = [random_document(network.config, 77)]
    torch.testing.assert_close(predict(merged, documents), predict(network, documents))
