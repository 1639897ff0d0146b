"""The GPU check: correctness first, then tuning, then every timing, as one JSON report."""

import json
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from ratecast_data.errors import EngineError
from ratecast_export.bundle import load_bundle
from ratecast_export.engine import open_engine
from ratecast_export.gpu_kernel_trials import KernelTrials
from ratecast_export.gpu_network_trials import NetworkTrials, Sizes, agreement
from ratecast_export.gpu_start import BUILDERS
from ratecast_export.torch_engine import load_network
from ratecast_export.triton_engine import TritonEngine, card, device_name
from ratecast_kernels.triton_check import LENGTHS, LONG_LENGTHS
from ratecast_kernels.triton_plan import DEFAULT_TILES, Tile
from ratecast_model.config import PRESETS

_SUMMARY = ("card", "start_up", "targets", "failures")


@dataclass(frozen=True)
class Programme:
    kernel: KernelTrials  # its first shape is the one that the targets name
    networks: Sizes
    lengths: tuple[int, ...]
    headline_length: int


def full_programme(device: torch.device) -> Programme:
    lengths = tuple(2**power for power in range(7, 16))
    roomy = torch.cuda.mem_get_info()[0] > 20 << 30  # offsets past 32 bits take 16 GiB
    return Programme(
        KernelTrials(
            device,
            lengths=(*LENGTHS, *LONG_LENGTHS[:-1]),
            channels=768,
            shapes=[(64, 768, 2048), *((1, 768, length) for length in lengths)],
            large_batch=2**20 + 1 if roomy else 64,
            launches=10,
            rounds=5,
            turn_s=0.03,
        ),
        Sizes(
            hyenas={name: replace(config, keep_last=None) for name, config in PRESETS.items()},
            longformer={},
            modernbert={},
            matmul=(torch.float16, 8192),
            compiler="inductor",
            rounds=5,
            turn_s=0.1,
        ),
        lengths,
        headline_length=2000,
    )


def rehearsal() -> Programme:
    """The same steps, small enough for Triton's interpreter."""
    toy: dict[str, Any] = {"width": 2, "rotary_dims": 2, "vocab_size": 100, "keep_last": 64}
    toy |= {"text_blocks": 1, "rate_blocks": 1, "shared_blocks": 1}
    rival = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    rival |= {"intermediate_size": 16, "max_position_embeddings": 34}
    return Programme(
        KernelTrials(torch.device("cpu"), (1, 77), 1, [(2, 1, 64)], 2, 1, rounds=1, turn_s=0),
        Sizes(
            hyenas={name: replace(config, **toy) for name, config in PRESETS.items()},
            longformer=rival | {"attention_window": 8},
            modernbert=rival,
            matmul=(torch.float32, 64),
            compiler="eager",
            rounds=1,
            turn_s=0,
        ),
        lengths=(64,),
        headline_length=32,
    )


def write_report(out: Path, model: Path, rehearse: bool) -> bool:
    """Whether every step succeeded. The file is rewritten after each, so a crash loses little."""
    return _Check(rehearsal() if rehearse else full_programme(card()), model).run(out)


class _Check:
    def __init__(self, programme: Programme, model: Path) -> None:
        self._programme, self._bundle = programme, load_bundle(model)
        self._device = programme.kernel.device
        self._report: dict[str, Any] = {
            "card": device_name(self._device),
            "versions": {name: version(name) for name in ("torch", "triton", "transformers")},
            "timed_weights": "random",
            "failures": {},
            "seconds": {},
        }

    def run(self, out: Path) -> bool:
        programme, report = self._programme, self._report
        steps: dict[str, Callable[[], object]] = {
            "kernel_errors": programme.kernel.check,
            "tuning": programme.kernel.tune,
            "kernel": lambda: programme.kernel.time(self._tiles),
            "bundle_errors": self._check_bundle,
            "start_up": lambda: {name: self._start(name) for name in BUILDERS},
            "network_errors": lambda: self._networks.check(),
            "matmul_ceiling_tflops": lambda: self._networks.ceiling / 1e12,
            "lengths": lambda: {n: self._networks.time(n) for n in programme.lengths},
            # Last, since compiling the rivals takes most of the time.
            "headline": lambda: self._networks.time(programme.headline_length, compiled=True),
            "targets": self._targets,
        }
        for name, step in steps.items():
            out.write_text(json.dumps(report, indent=1))
            start = time.perf_counter()
            try:
                report[name] = step()
            except Exception as error:  # the other steps still have something to say
                report["failures"][name] = repr(error)
                traceback.print_exc()
            report["seconds"][name] = round(time.perf_counter() - start, 1)
            outcome = "done" if name in report else "FAILED"
            print(f"{name}: {outcome} in {report['seconds'][name]} s", flush=True)
        out.write_text(json.dumps(report, indent=1) + "\n")
        print(json.dumps({key: report.get(key) for key in _SUMMARY}, indent=1))
        return not report["failures"]

    @property
    def _tiles(self) -> dict[int, Tile]:
        tuning = self._report.get("tuning", {})
        return DEFAULT_TILES | {block: Tile(**entry["best"]) for block, entry in tuning.items()}

    @cached_property
    def _networks(self) -> NetworkTrials:
        return NetworkTrials(self._device, self._programme.networks, self._tiles)

    def _check_bundle(self) -> dict[str, float]:
        network = load_network(self._bundle)
        engine = TritonEngine(network, self._device, self._tiles)
        return agreement(engine, network, self._bundle.calibration.week_temperature)

    def _start(self, name: str) -> str:
        """What the service would make of this engine. The host need not have onnxruntime."""
        start = time.perf_counter()
        try:
            open_engine(self._bundle, name)
        except (EngineError, ModuleNotFoundError) as error:
            return str(error)
        return f"ready in {time.perf_counter() - start:.1f} s"

    def _targets(self) -> dict[str, float]:
        p50 = {name: row["p50_ms"] for name, row in self._report["headline"].items()}
        stock = min(ms for name, ms in p50.items() if name.startswith("longformer stock"))
        best = min(ms for name, ms in p50.items() if name.startswith("longformer"))
        kernel = self._report["kernel"][0]
        return {
            "paper_ms": p50["paper"],
            "compact_ms": p50["compact"],
            "paper_against_stock_longformer": stock / p50["paper"],
            "paper_against_best_longformer": best / p50["paper"],
            "kernel_ms": kernel["fused_ms"],
            "kernel_against_rfft": kernel["rfft_ms"] / kernel["fused_ms"],
        }
