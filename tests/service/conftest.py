import asyncio
import copy
import json
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import uvloop
from tests.servers import Endpoint, wait_until

from ratecast import Nowcaster
from ratecast.server.logs import Log
from ratecast.server.run import Server
from ratecast.server.transport import bind, url_of
from ratecast.settings import Settings


class GatedEngine:
    """The real engine, which a test can watch, hold up, or make fail on a text of some length."""

    def __init__(self, engine):
        self._engine = engine
        self.name, self.batch_tokens = engine.name, 0
        self.batches = []
        self.faults = {}
        self.held = lambda tokens: False
        self.release = threading.Event()

    def warm(self):
        pass

    def run(self, batch):
        lengths = [len(item.tokens) for item in batch]
        self.batches.append(lengths)
        if any(map(self.held, lengths)):
            assert self.release.wait(60)
        outputs = self._engine.run(batch)
        return [self._spoil(*pair) for pair in zip(outputs, lengths, strict=True)]

    def _spoil(self, outputs, length):
        fault = self.faults.get(length)
        if isinstance(fault, BaseException):
            raise fault
        return outputs if fault is None else replace(outputs, week=np.full(3, fault, np.float32))


@pytest.fixture(scope="session")
def nowcaster():
    return Nowcaster()


@pytest.fixture
def gated(nowcaster):
    """A Nowcaster whose engine is a GatedEngine."""
    gated = copy.copy(nowcaster)
    gated.engine = GatedEngine(nowcaster.engine)
    yield gated
    gated.engine.release.set()


@pytest.fixture
def serve_gated(gated, tmp_path, monkeypatch):
    """Runs the real server around `gated`, in a thread of this process."""
    monkeypatch.setattr(Server, "_keep_warm", lambda self: asyncio.Event().wait())
    with ExitStack() as stack:

        def start(**changes):
            settings = Settings(port=0, **changes)
            listener = stack.enter_context(bind(settings))
            stream = stack.enter_context((tmp_path / "log").open("wb", buffering=0))
            server = Server(settings, gated, stack.enter_context(closing(Log(stream))))
            done = threading.Event()

            async def run():
                async with server.running(listener):
                    await asyncio.to_thread(done.wait)

            endpoint = Endpoint(url_of(listener), tmp_path / "log")
            thread = threading.Thread(target=uvloop.run, args=(run(),))
            thread.start()
            for step in (thread.join, done.set, endpoint.http.close, gated.engine.release.set):
                stack.callback(step)
            wait_until(lambda: endpoint.events("ready"))
            gated.engine.batches.clear()
            return endpoint

        yield start


@pytest.fixture
def padded(nowcast_body):
    """Bodies that differ, and are one token longer for each word."""
    return lambda words: nowcast_body | {"statement": nowcast_body["statement"] + " The" * words}


@pytest.fixture
def tiny_longformer(tmp_path):
    """A folder with a Longformer that reads 128 words and is not fine-tuned."""
    import tokenizers
    import torch
    from transformers import PreTrainedTokenizerFast

    from ratecast_model.longformer import Longformer

    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "vocab_size": 8}
    network = Longformer.from_config(
        num_hidden_layers=1, attention_window=8, max_position_embeddings=130, **shape
    ).network
    network.save_pretrained(tmp_path / "longformer")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<unk>": 3}, unk_token="<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path / "longformer")
    return str(tmp_path / "longformer")


@pytest.fixture
def example():
    """The page's example, as the arguments of `explain`."""
    texts = json.loads((files("ratecast") / "page/example.json").read_bytes())
    return texts | {"rate_history": json.loads(texts["rate_history"])}
