"""The choice of engine. Where a test needs a card, the CPU stands in for it."""

import subprocess
import sys

import onnxruntime
import pytest
import torch

from ratecast_data.errors import EngineError
from ratecast_export import engine, gpu_start, triton_engine
from ratecast_export.cuda_engine import CudaEngine
from ratecast_export.engine import open_engine
from ratecast_export.onnx_engine import OnnxEngine


@pytest.fixture
def bundle(make_bundle):
    return make_bundle(width=8, text_blocks=1, shared_blocks=1, keep_last=64)


@pytest.fixture
def card(monkeypatch):
    """A card that the driver reports, and that neither runtime can use."""
    monkeypatch.setattr(engine, "has_card", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])


@pytest.fixture
def working_onnx_cuda(card, monkeypatch):
    monkeypatch.setattr(CudaEngine, "provider", "CPUExecutionProvider")
    monkeypatch.setattr(CudaEngine, "device", "cpu")


def set_milliseconds(monkeypatch, times):
    monkeypatch.setattr(gpu_start, "_milliseconds", lambda engine, batch: times[engine.name])


def test_without_a_card_auto_is_the_cpu_engine_and_imports_no_torch(bundle, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = (
        "import pathlib, sys; from ratecast_export import bundle, engine;"
        "print(engine.open_engine(bundle.load_bundle(pathlib.Path(sys.argv[1]))).name,"
        " *{'torch', 'triton'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, bundle.folder], text=True)
    assert printed.split() == ["onnx-cpu"]


@pytest.mark.parametrize("name", ["triton", "onnx-cuda"])
def test_without_a_card_a_named_engine_says_so(bundle, monkeypatch, name):
    monkeypatch.setattr(engine, "has_card", lambda: False)
    with pytest.raises(EngineError, match=f"{name} cannot start: no NVIDIA card"):
        open_engine(bundle, name)


def test_auto_falls_back_and_logs_each_reason(bundle, card, caplog):
    assert open_engine(bundle).name == "onnx-cpu"
    first, second = caplog.messages
    assert "triton cannot start" in first
    assert "sees no CUDA card" in first
    assert "onnx-cuda cannot start: this onnxruntime has no CUDAExecutionProvider" in second


def test_a_missing_package_is_named(bundle, card, monkeypatch):
    monkeypatch.delitem(sys.modules, "ratecast_export.torch_engine", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(EngineError, match="triton cannot start without torch: run `make gpu`"):
        open_engine(bundle, "triton")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_cuda_notices_a_silent_fall_back_to_the_cpu(bundle, card, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CudaEngine.provider])
    with pytest.raises(EngineError, match="offered CPUExecutionProvider"):
        open_engine(bundle, "onnx-cuda")


def test_the_triton_engine_passes_its_self_check(bundle, card, monkeypatch):
    monkeypatch.setattr(triton_engine, "card", lambda: torch.device("cpu"))
    assert open_engine(bundle, "triton").name == "triton"


def test_an_engine_that_gives_wrong_answers_does_not_start(bundle, make_bundle, card, monkeypatch):
    wrong = OnnxEngine(make_bundle(seed=1, width=8, text_blocks=1, shared_blocks=1, keep_last=64))
    monkeypatch.setitem(gpu_start.BUILDERS, "triton", lambda bundle: wrong)
    with pytest.raises(EngineError, match=r"triton cannot start: .* relative error"):
        open_engine(bundle, "triton")
    assert open_engine(bundle) is not wrong


def test_auto_takes_the_next_engine_that_works(bundle, working_onnx_cuda, monkeypatch):
    set_milliseconds(monkeypatch, {"onnx-cuda": 1, "onnx-cpu": 2})
    assert open_engine(bundle).name == "onnx-cuda"


def test_auto_keeps_the_cpu_when_it_is_faster(bundle, working_onnx_cuda, monkeypatch, caplog):
    set_milliseconds(monkeypatch, {"onnx-cuda": 3, "onnx-cpu": 2})
    assert open_engine(bundle).name == "onnx-cpu"
    assert "onnx-cuda takes 3.00 ms, and the CPU 2.00 ms" in caplog.text


def test_auto_times_the_engines_that_work(bundle, working_onnx_cuda):
    assert open_engine(bundle).name in ("onnx-cuda", "onnx-cpu")
