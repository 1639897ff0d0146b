"""The GPU check's work on whole networks: agreement with float32, and speed beside the rivals."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from ratecast_data.errors import EngineError
from ratecast_export.agreement import random_document, relative_error
from ratecast_export.cuda_graphs import Recorder, Step
from ratecast_export.gpu_start import TOLERANCE, check_documents
from ratecast_export.timing import hyena_flops, matmul_ceiling, side_by_side
from ratecast_export.torch_engine import TorchEngine
from ratecast_export.triton_engine import TritonEngine
from ratecast_kernels.triton_plan import Tile
from ratecast_model.calibration import softmax
from ratecast_model.config import HyenaConfig
from ratecast_model.hyena import Hyena
from ratecast_model.longformer import Longformer
from ratecast_model.rivals import LeanLongformer, LeanModernBert, random_modernbert

PROBABILITY_TOLERANCE = 0.01


@dataclass(frozen=True)
class Sizes:
    hyenas: Mapping[str, HyenaConfig]
    longformer: Mapping[str, Any]  # changes to the base model's config
    modernbert: Mapping[str, Any]
    matmul: tuple[torch.dtype, int]  # that measures the ceiling
    compiler: str
    rounds: int
    turn_s: float


def agreement(engine: TritonEngine, network: Hyena, temperature: float = 1.0) -> dict[str, float]:
    """The worst differences from the float32 network, which runs on the CPU."""
    errors, gaps = [], []
    for document in check_documents(network.config):
        (got,), (expected,) = engine.run([document]), TorchEngine(network).run([document])
        errors.append(relative_error(got, expected))
        gaps.append(softmax(got.week / temperature) - softmax(expected.week / temperature))
    error, gap = float(np.max(errors)), float(np.abs(gaps).max())
    if not (error <= TOLERANCE and gap <= PROBABILITY_TOLERANCE):
        raise EngineError(f"relative error {error:.2g}, and probabilities {gap:.2g} apart")
    return {"relative_error": error, "probability_gap": gap}


class NetworkTrials:
    """Every network has random weights, which take the same time as trained ones."""

    def __init__(self, device: torch.device, sizes: Sizes, tiles: Mapping[int, Tile]) -> None:
        torch.manual_seed(0)
        self._device, self._sizes, self._tiles = device, sizes, tiles
        self._hyenas = {name: Hyena(config).eval() for name, config in sizes.hyenas.items()}
        for network in self._hyenas.values():
            torch.nn.init.normal_(network.fuse_rates.weight, std=0.02)  # or rates would not count
        self._longformer_float32 = Longformer.from_config(**sizes.longformer)
        half = copy.deepcopy(self._longformer_float32.network.to(device)).half()
        self._longformer = Longformer(half, "random")
        self._modernbert = random_modernbert(**sizes.modernbert).to(device, torch.float16)
        self.ceiling = matmul_ceiling(device.type, *sizes.matmul)

    def check(self) -> dict[str, dict[str, float]]:
        return {name: agreement(self._engine(net), net) for name, net in self._hyenas.items()}

    @torch.no_grad()
    def time(self, length: int, compiled: bool = False) -> dict[str, dict[str, float]]:
        """Hyena is timed from host to host, and the rivals are spared both copies."""
        calls, rows = {}, {}
        for name, prepare in self._contenders(length, compiled).items():
            calls[name], peak_mib = self._first_call(prepare)
            rows[name] = {"peak_mib": peak_mib}
        timings = side_by_side(
            calls,
            rounds=self._sizes.rounds,
            turn_s=self._sizes.turn_s,
            synchronise=torch.get_device_module(self._device).synchronize,
        )
        for name, timing in timings.items():
            rows[name] |= asdict(timing)
        for name, network in self._hyenas.items():
            rate = 1e3 * hyena_flops(network.config, length) / timings[name].p50_ms
            rows[name]["share_of_ceiling"] = rate / self.ceiling
        return rows

    def _contenders(self, length: int, compiled: bool) -> dict[str, Callable[[], Step]]:
        """Each makes the call to time, for every network that reads this many tokens."""
        tokens = torch.randint(3, 100, (1, length), device=self._device)
        recorder = Recorder(self._device)

        def plain(function: Callable[[Any], object], argument: object) -> Callable[[], Step]:
            return lambda: partial(function, argument)

        contenders = {
            name: plain(self._engine(network).run, [random_document(network.config, length)])
            for name, network in self._hyenas.items()
        }
        lean: dict[str, Callable[[], LeanLongformer | LeanModernBert]] = {}
        if length <= self._longformer.max_tokens:
            contenders["longformer stock float32"] = plain(self._longformer_float32.logits, tokens)
            contenders["longformer stock"] = plain(self._longformer.logits, tokens)
            lean["longformer"] = partial(LeanLongformer, self._longformer.network)
        if length <= self._modernbert.config.max_position_embeddings:
            contenders["modernbert stock"] = plain(self._modernbert, tokens)
            lean["modernbert"] = partial(LeanModernBert, self._modernbert)
        for name, build in lean.items():
            contenders[f"{name} graphed"] = partial(recorder.record, partial(build(), tokens))
            if compiled:
                module = build()
                for layer in module.layers:  # alike, so one compilation serves many
                    layer.compile(dynamic=False, backend=self._sizes.compiler)
                contenders[f"{name} compiled"] = partial(recorder.record, partial(module, tokens))
        return contenders

    def _engine(self, network: Hyena) -> TritonEngine:
        return TritonEngine(network, self._device, self._tiles)

    def _first_call(self, prepare: Callable[[], Step]) -> tuple[Step, float]:
        """The call, and the card's memory in MiB that its first run takes beyond the weights."""
        if self._device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call = prepare()
        call()
        return call, (torch.cuda.max_memory_allocated() - before) / 2**20
