"""The whole network through the real kernel, run by Triton's interpreter."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from ratecast_data.corpus import load_corpus
from ratecast_data.errors import EngineError
from ratecast_data.names import MAX_TOKENS
from ratecast_export.agreement import random_document, relative_error
from ratecast_export.bundle import load_bundle
from ratecast_export.gpu_start import TOLERANCE
from ratecast_export.torch_engine import TorchEngine, load_network
from ratecast_export.triton_engine import TUNING_VARIABLE, TritonEngine, bucket, tuned_tiles
from ratecast_kernels.triton_plan import CANDIDATES, DEFAULT_TILES
from ratecast_model.calibration import softmax
from ratecast_model.config import PRESETS
from ratecast_model.hyena import Hyena

CPU = torch.device("cpu")
SHALLOW = {"text_blocks": 1, "shared_blocks": 1}


def narrow(preset="compact", **changes):
    """The interpreter's time grows with the width. No weight keeps a value that hides a slip."""
    torch.manual_seed(0)
    sizes = {"width": 6, "rotary_dims": 4, "vocab_size": 100}
    network = Hyena(replace(PRESETS[preset], **sizes | changes)).eval()
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network


def assert_agrees(network, documents, temperature=1.0, tiles=DEFAULT_TILES):
    answers = TritonEngine(network, CPU, tiles).run(documents)
    for got, document in zip(answers, documents, strict=True):
        (expected,) = TorchEngine(network).run([document])
        assert relative_error(got, expected) < TOLERANCE
        ours, theirs = (softmax(outputs.week / temperature) for outputs in (got, expected))
        assert np.abs(ours - theirs).max() < 0.01


@pytest.mark.parametrize(
    ("preset", "changes", "lengths"),
    [
        ("compact", {}, [2, 2101]),
        ("compact", {"order": 3, **SHALLOW}, [457]),
        ("compact", {"stride": 3, **SHALLOW}, [100]),
        ("paper", {"rotary_dims": 6}, [2000]),
    ],
)
def test_agrees_with_the_float32_network(preset, changes, lengths):
    network = narrow(preset, **changes)
    assert_agrees(network, [random_document(network.config, length) for length in lengths])


def test_the_shipped_bundle_agrees_on_real_statements(data_dir):
    bundle = load_bundle(Path(__file__).parents[2] / "service/ratecast/bundle")
    statements = [each for each in load_corpus(data_dir).documents if each.kind == "statement"]
    latest = {statement.bank: statement.text for statement in statements}
    history = np.linspace(0.25, 4.5, 48)
    documents = [
        bundle.tokenizer.encode(text, bank, "statement", history) for bank, text in latest.items()
    ]
    assert len(documents) == 2
    assert_agrees(load_network(bundle), documents, bundle.calibration.week_temperature)


def test_callers_on_two_threads_get_the_answers_that_they_would_alone():
    network = narrow(width=4, **SHALLOW)
    # One bucket, so the shorter text would also see what the longer left in the buffer.
    documents = [[random_document(network.config, length)] for length in (64, 5)]
    alone = [TritonEngine(network, CPU).run(document) for document in documents]
    with ThreadPoolExecutor(2) as threads:
        together = list(threads.map(TritonEngine(network, CPU).run, documents))
    for (got,), (expected,) in zip(together, alone, strict=True):
        assert relative_error(got, expected) == 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_overflow_is_an_error_and_never_an_answer():
    network = narrow(width=4, **SHALLOW)
    network.text_blocks[0].mixer.short_taps.data *= 1000
    with pytest.raises(EngineError, match="overflow float16"):
        TritonEngine(network, CPU).run([random_document(network.config, 9)])


def test_refuses_more_tokens_than_the_model_reads():
    network = narrow(keep_last=64)
    with pytest.raises(EngineError, match="65 tokens"):
        TritonEngine(network, CPU).run([random_document(network.config, 65)])


@pytest.mark.parametrize("stride", [1, 3, 4])
def test_buckets_are_few_tight_and_aligned(stride):
    config = replace(PRESETS["compact"], stride=stride)
    padded = {length: bucket(length, config) for length in range(1, MAX_TOKENS + 1)}
    assert len(set(padded.values())) <= 40
    assert all(length <= size <= padded[MAX_TOKENS] for length, size in padded.items())
    assert all(size % (16 * stride) == 0 for size in padded.values())
    assert stride == 3 or all(size <= 1.25 * length + 64 for length, size in padded.items())


def write_report(monkeypatch, folder, card, tiles):
    tuning = {block: {"best": asdict(tile)} for block, tile in tiles.items()}
    (folder / "gpu.json").write_text(json.dumps({"card": card, "tuning": tuning}))
    monkeypatch.setenv(TUNING_VARIABLE, str(folder / "gpu.json"))


def test_runs_on_tuned_tiles(monkeypatch, tmp_path):
    chosen = {block: tiles[-1] for block, tiles in CANDIDATES.items()}
    write_report(monkeypatch, tmp_path, "cpu", chosen)
    assert tuned_tiles(CPU) == chosen != DEFAULT_TILES
    network = narrow(width=4, **SHALLOW)
    assert_agrees(network, [random_document(network.config, 2000)], tiles=chosen)


@pytest.mark.parametrize(
    ("card", "tiles", "cause"),
    [
        ("NVIDIA A100", DEFAULT_TILES, "it is for NVIDIA A100"),
        ("cpu", DEFAULT_TILES | {256: DEFAULT_TILES[512]}, "a tile that this release"),
        ("cpu", {}, "no usable report"),
    ],
)
def test_refuses_tuning_that_does_not_fit(monkeypatch, tmp_path, card, tiles, cause):
    write_report(monkeypatch, tmp_path, card, tiles)
    with pytest.raises(EngineError, match=cause):
        tuned_tiles(CPU)
