import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast, RobertaConfig, RobertaModel

from ratecast_data.errors import EngineError
from ratecast_model import longformer
from ratecast_model.longformer import Longformer
from ratecast_model.rivals import LeanLongformer, LeanModernBert, random_modernbert

# Large weights, so that a wrong attention pattern shows in the outputs.
SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "initializer_range": 0.3,
}
WORDS = ["<s>", "<pad>", "</s>", "<unk>", "rates", "rise", "fall"]
LENGTHS = [2, 9, 17, 144, 145, 257, 300]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def small(**changes):
    return Longformer.from_config(**SMALL, vocab_size=64, attention_window=16, **changes)


def save(network, folder):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    network.config.tokenizer_class = "PreTrainedTokenizerFast"
    network.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>").save_pretrained(folder)
    return str(folder)


@pytest.fixture
def roberta():
    shape = {"vocab_size": 64, "max_position_embeddings": 34, "type_vocab_size": 1}
    return RobertaModel(RobertaConfig(**SMALL, **shape, layer_norm_eps=1e-5)).eval()


def test_the_config_alone_gives_longformer_base():
    with torch.device("meta"):
        assert Longformer.from_config().parameters == 148_661_763


def test_classes_are_matched_by_name_and_not_by_position(tmp_path):
    network = small(id2label={0: "Down", 1: "UP", 2: "stable"}).network
    network.classifier.out_proj.weight.data.zero_()
    network.classifier.out_proj.bias.data = torch.tensor([0.7, 0.2, 0.1]).log()
    reading = Longformer.load(save(network, tmp_path)).read("rates fall")
    assert reading.probabilities == pytest.approx({"up": 0.2, "stable": 0.1, "down": 0.7})


def test_a_model_trained_on_other_classes_gives_no_probabilities(tmp_path):
    assert Longformer.load(save(small().network, tmp_path)).read("rates").probabilities is None


def test_named_classes_without_a_trained_head_give_no_probabilities(tmp_path):
    encoder = small(id2label={0: "up", 1: "stable", 2: "down"}).network.longformer
    assert Longformer.load(save(encoder, tmp_path)).read("rates").probabilities is None


@pytest.mark.parametrize(("words", "truncated"), [(29, False), (30, False), (31, True), (99, True)])
def test_truncation_is_reported_and_keeps_the_end_token(tmp_path, words, truncated):
    peer = Longformer.load(save(small(max_position_embeddings=34).network, tmp_path))
    reading = peer.read("rise " * words)
    assert (reading.tokens, reading.truncated) == (min(words + 2, 32), truncated)
    assert peer.encode("rise " * words)[0][0, -2:].tolist() == [5, 2]


def test_the_first_token_sees_beyond_every_window():
    peer, tokens = small(), torch.randint(4, 60, (2, 200))
    tokens[1, :100] = tokens[0, :100]
    first, second = peer.logits(tokens)
    assert (first - second).abs().max() > 1e-3


def test_roberta_stands_in_when_longformer_is_out_of_reach(tmp_path, monkeypatch, roberta):
    (tmp_path / "empty").mkdir()
    monkeypatch.setattr(longformer, "LONGFORMER_BASE", str(tmp_path / "empty"))
    monkeypatch.setattr(longformer, "ROBERTA_BASE", save(roberta, tmp_path / "roberta"))
    peer = Longformer.load()
    assert peer.weights.startswith("initialised from")
    assert (peer.max_tokens, peer.fine_tuned) == (4096, False)

    # Within one window the two are the same network.
    tokens = torch.randint(4, 60, (1, 20))
    first = (torch.arange(20) == 0).long()[None]
    ours = peer.network.longformer(tokens, global_attention_mask=first).last_hidden_state
    torch.testing.assert_close(ours, roberta(tokens).last_hidden_state, atol=1e-4, rtol=1e-4)


def test_a_named_source_that_will_not_do_is_an_error(tmp_path, roberta):
    with pytest.raises(EngineError, match="cannot be loaded"):
        Longformer.load(str(tmp_path))
    with pytest.raises(EngineError, match="a roberta model, not a Longformer"):
        Longformer.load(save(roberta, tmp_path))


@pytest.mark.parametrize("length", LENGTHS)
def test_lean_longformer_equals_the_stock_one(length):
    peer, tokens = small(), torch.randint(4, 60, (1, length))
    for name, parameter in peer.network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.3)
    lean = LeanLongformer(peer.network)
    torch.testing.assert_close(lean(tokens), peer.logits(tokens), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("length", LENGTHS)
def test_lean_modernbert_equals_the_stock_one(length):
    network, tokens = random_modernbert(**SMALL, local_attention=16), torch.randint(60, (1, length))
    expected = network(tokens).last_hidden_state
    torch.testing.assert_close(LeanModernBert(network)(tokens), expected, atol=1e-4, rtol=1e-4)
