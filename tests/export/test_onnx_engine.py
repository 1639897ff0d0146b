import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ratecast_data.names import MAX_TOKENS
from ratecast_export import onnx_engine
from ratecast_export.agreement import random_document, relative_error
from ratecast_export.onnx_engine import OnnxEngine, bucket
from ratecast_export.torch_engine import TorchEngine, load_network
from ratecast_model.config import PRESETS


@pytest.mark.parametrize(
    "shape", [{}, {"order": 3}, {"stride": 1, "rotary_dims": 32}, {"width": 20}, {"width": 256}]
)
def test_the_engine_agrees_with_torch_at_every_kind_of_length(make_bundle, shape):
    bundle = make_bundle(**shape)
    engine, reference = OnnxEngine(bundle), TorchEngine(load_network(bundle))
    for length in (1, 2, 31, 32, 33, 127, 128, 129, 200, 257, 385, 512, 513, 1200, 1700, 3000):
        batch = [random_document(bundle.config, length)]
        assert relative_error(engine.run(batch)[0], reference.run(batch)[0]) < 1e-4


def test_an_answer_is_the_same_alone_padded_and_batched(make_bundle, monkeypatch):
    bundle = make_bundle()
    engine = OnnxEngine(bundle)
    short, long = (random_document(bundle.config, length) for length in (37, 300))
    (alone,) = engine.run([short])
    assert relative_error(engine.run([long, short])[1], alone) == 0
    monkeypatch.setattr(onnx_engine, "bucket", lambda *_: 1024)
    assert relative_error(engine.run([short])[0], alone) < 1e-5


def test_the_graph_gives_each_positions_features_on_request(make_bundle):
    bundle = make_bundle()
    wanted = ["features", "attention", "pooled"]
    features, attention, pooled = OnnxEngine(bundle).evaluate(
        random_document(bundle.config, 41), wanted
    )
    assert features.shape == (11, 32)
    assert attention.sum() == pytest.approx(1)
    np.testing.assert_allclose(features.mean(0), pooled[0], atol=1e-5)


def test_documents_are_padded_by_little():
    for length in range(1, MAX_TOKENS + 1):
        padded = bucket(length, PRESETS["compact"])
        assert length <= padded <= MAX_TOKENS
        assert padded <= length * 1.125 + 16 or length > 2048
        assert padded <= length * 1.25 or length <= 4096


def test_a_document_cut_to_the_papers_length_is_not_padded():
    assert bucket(1999, PRESETS["paper"]) == bucket(2000, PRESETS["paper"]) == 2000


def test_telemetry_is_off_before_the_runtime_is_imported():
    code = (
        "import os, sys; del os.environ['ORT_DISABLE_TELEMETRY']; import ratecast_export;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "1",
        "False",
    ]


def test_threads_in_one_bucket_each_get_their_own_answer(make_bundle):
    bundle = make_bundle()
    engine = OnnxEngine(bundle)
    batches = [[random_document(bundle.config, length)] for length in range(113, 129)] * 8
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(engine.run, batches))
    for (got,), batch in zip(together, batches, strict=True):
        assert relative_error(got, engine.run(batch)[0]) == 0
