import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
import transformers

from ratecast_data.errors import StudyError
from ratecast_studies.markets import llm
from ratecast_studies.markets.pretrained import Classifier, SentenceEmbedding
from ratecast_studies.markets.signals import signal_table

KEY = "not-a-real-key"
RATINGS = {"sentiment": 0.5, "hawkishness": -1, "inflation_concern": 0}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "rise", "fall"]


def save_model(folder, labels, seed=0):
    torch.manual_seed(seed)
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        intermediate_size=8,
        max_position_embeddings=16,
        initializer_range=1.0,
        id2label=dict(enumerate(labels)),
        **shape,
    )
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    vocabulary = {word: at for at, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocabulary, model_max_length=16).save_pretrained(folder)
    return str(folder)


def read(source, world, text):
    world.examples.clear()
    world.release("2009-02-01", "statement", 0, text=text)
    return signal_table(source, world.examples, world.cache).rows.iloc[0]


def test_a_classifiers_labels_are_matched_by_name(world, tmp_path):
    def sentiment(labels, named=None):
        source = Classifier(save_model(tmp_path / "model", labels), named)
        return read(source, world, "rise rise fall").sentiment

    plain = sentiment(["positive", "negative", "neutral"])
    assert plain != 0
    assert sentiment(["Dovish", "HAWKISH", "Neutral"]) == -plain
    assert sentiment(["LABEL_0", "LABEL_1", "LABEL_2"], ["LABEL_0", "LABEL_1"]) == plain
    with pytest.raises(StudyError, match="has the labels a, b, c: name two with --labels"):
        sentiment(["a", "b", "c"])


@pytest.mark.parametrize("source", [Classifier, SentenceEmbedding])
def test_a_long_text_is_read_in_chunks_to_its_end(source, world, tmp_path):
    source = source(save_model(tmp_path / "model", ["positive", "negative", "neutral"]))
    texts = ("rise " * 14, "fall " * 14, "rise " * 14 + "fall " * 14)
    rise, fall, both = (read(source, world, text).embedding for text in texts)
    assert rise != pytest.approx(fall, abs=1e-3)
    weights = np.linalg.lstsq(np.c_[rise, fall], both)[0]
    assert weights.min() > 0
    assert both == pytest.approx(np.c_[rise, fall] @ weights, abs=1e-5)


def test_new_weights_in_the_same_folder_are_not_served_from_the_cache(world, tmp_path):
    sources = (SentenceEmbedding(save_model(tmp_path / "model", "ab", seed)) for seed in (0, 1))
    assert len({read(source, world, "rise").hawkishness for source in sources}) == 2


@pytest.fixture
def server(monkeypatch):
    """Answers with each of its `replies` in turn, and keeps the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            http.requests.append((self.path, self.headers["Authorization"], body))
            status, content = http.replies.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    monkeypatch.setenv("RATECAST_LLM_KEY", KEY)
    monkeypatch.setattr(llm, "_PAUSES", (0, 0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.source = [], llm.Llm(f"http://127.0.0.1:{http.server_port}/v1/", "toy")
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield http
        http.shutdown()


def test_an_llm_is_asked_again_until_it_answers_and_then_never(server, world):
    server.replies = [(429, ""), (200, "No."), (200, f"```json\n{json.dumps(RATINGS)}\n```")]
    for _ in range(2):
        assert read(server.source, world, "Prices rose.")[list(RATINGS)].to_dict() == RATINGS
    assert len(server.requests) == 3
    path, authorization, body = server.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "toy")
    assert body["messages"][-1]["content"] == "Prices rose."


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, f"wrong key {KEY}"), "answered 401"),
        ((200, json.dumps(RATINGS | {"sentiment": 7})), "three ratings"),
        ((200, json.dumps(RATINGS | {"sentiment": float("nan")})), "three ratings"),
        ((200, json.dumps({"sentiment": 0})), "three ratings"),
        ((200, None), "three ratings"),
    ],
)
def test_a_bad_reply_stops_the_study_and_the_key_shows_nowhere(server, world, caplog, reply, cause):
    caplog.set_level(logging.DEBUG)
    server.replies = [reply] * 3
    with pytest.raises(StudyError, match=cause) as raised:
        read(server.source, world, "Prices rose.")
    assert KEY not in f"{raised.value} {caplog.text} {server.source.key(2009)}"
