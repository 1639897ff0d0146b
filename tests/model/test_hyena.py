from dataclasses import replace

import pytest
import torch

from ratecast_export.agreement import random_document
from ratecast_kernels.reference import direct_conv
from ratecast_model.batching import predict
from ratecast_model.config import PRESETS
from ratecast_model.hyena import Hyena, HyenaOperator, ImplicitFilter


def test_an_answer_is_the_same_alone_padded_and_batched(network):
    documents = [random_document(network.config, length) for length in (3, 17, 64, 301)]
    together = predict(network, documents)
    for row, document in enumerate(documents):
        alone = predict(network, [document])
        for part in ("week", "next_meeting", "stance", "pooled", "middle"):
            torch.testing.assert_close(getattr(alone, part)[0], getattr(together, part)[row])


@pytest.mark.parametrize("order", [2, 3, 4])
def test_the_operator_follows_the_recurrence(network, order):
    operator = HyenaOperator(replace(network.config, order=order)).double()
    u = torch.randn(2, 40, 16, dtype=torch.float64)
    mixed = direct_conv(operator.project_in(u), operator.short_taps) + operator.short_bias
    x0, *gates, z = mixed.chunk(order + 1, dim=-1)
    for gate, h in zip(gates, operator.filters, strict=True):
        z = direct_conv(z * gate, h(40))
    torch.testing.assert_close(operator(u), operator.project_out(z * x0))


def test_a_filter_does_not_depend_on_the_input_length(network):
    implicit_filter = ImplicitFilter(network.config)
    torch.testing.assert_close(implicit_filter(10), implicit_filter(1000)[:10])


def test_pretraining_cannot_see_the_token_it_predicts(network):
    tokens = torch.randint(100, (1, 32))
    before = network.next_token_features(tokens)
    for position in range(12, 17):
        changed = tokens.clone()
        changed[0, position] = (tokens[0, position] + 1) % 100
        moved = (network.next_token_features(changed) - before).abs().amax(-1)[0]
        assert moved[:position].max() < 1e-5 < moved[position]


def test_rotation_makes_products_depend_only_on_distance(network):
    rotated = network.rotate(torch.randn(16).expand(1, 30, 16))[0]
    torch.testing.assert_close(rotated[3] @ rotated[8], rotated[20] @ rotated[25])
    assert not torch.allclose(rotated[3], rotated[8])


def test_contributions_sum_to_the_logits(network):
    out = predict(network, [random_document(network.config, 50)])
    contributions = out.attention[:, 0, :, None] * network.heads["week"](out.features)
    torch.testing.assert_close(contributions.sum(1), out.week)


def test_the_rates_reach_the_answer(network):
    document = random_document(network.config, 20)
    out = predict(network, [document, replace(document, rates=-document.rates)])
    assert (out.next_meeting[0] - out.next_meeting[1]).abs().max() > 1e-4


def test_the_paper_preset_has_about_104_million_parameters():
    with torch.device("meta"):
        parameters = sum(p.numel() for p in Hyena(PRESETS["paper"]).parameters())
    assert parameters == pytest.approx(104e6, rel=0.01)
