"""The Triton engine: one CUDA graph for each length bucket, between pinned buffers."""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from ratecast_data.errors import EngineError
from ratecast_data.names import HISTORY_MONTHS, MAX_TOKENS
from ratecast_data.tokens import PAD, RATE_FEATURES, Encoded
from ratecast_export.cuda_graphs import Recorder, Step
from ratecast_export.engine import Outputs
from ratecast_export.triton_network import TritonNetwork
from ratecast_kernels.triton_plan import CANDIDATES, DEFAULT_TILES, Tile
from ratecast_model.config import HEADS, HyenaConfig
from ratecast_model.hyena import Hyena

TUNING_VARIABLE = "RATECAST_GPU_TUNING"


def bucket(length: int, config: HyenaConfig) -> int:
    """The padded length. Every branch gets a multiple of 16, which lets the kernel load widely."""
    step = 16 * config.stride
    return -(-config.padded_length(length, steps_per_octave=4) // step) * step


class TritonEngine:
    name = "triton"
    batch_tokens = 0  # a graph holds one document

    def __init__(
        self, network: Hyena, device: torch.device, tiles: Mapping[int, Tile] = DEFAULT_TILES
    ) -> None:
        self._config = network.config
        self._longest = bucket(network.config.keep_last or MAX_TOKENS, self._config)
        self._network = TritonNetwork(network, self._longest, tiles, device)
        self._device, self._recorder = device, Recorder(device)
        self._replays: dict[int, Step] = {}
        self._lock = threading.Lock()  # the buffers and the graphs' memory are shared

        def buffer(*shape: int, dtype: torch.dtype) -> torch.Tensor:
            return torch.zeros(shape, dtype=dtype, pin_memory=device.type == "cuda")

        ends = np.cumsum([len(classes) for classes in HEADS.values()]).tolist()
        self._parts = [slice(*span) for span in zip([0, *ends], [*ends, None], strict=True)]
        self._text = buffer(1 + self._longest, dtype=torch.int64)  # the length, then the tokens
        self._rates = buffer(HISTORY_MONTHS, RATE_FEATURES, dtype=torch.float16)
        self._result = buffer(ends[-1] + network.config.width, dtype=torch.float32)

    def run(self, batch: Sequence[Encoded]) -> list[Outputs]:
        return [self._run_one(item) for item in batch]

    def warm(self) -> None:
        with self._lock:
            padded = {bucket(n, self._config) for n in range(1, self._longest + 1)}
            # Longest first, so that the others fit in the memory that it takes.
            for length in sorted(padded, reverse=True):
                self._replay(length)

    def _run_one(self, item: Encoded) -> Outputs:
        length = len(item.tokens)
        padded = bucket(length, self._config)
        if padded > self._longest:
            raise EngineError(f"{length:,} tokens are more than this model reads")
        with self._lock:
            text = self._text.numpy()
            text[0] = length
            text[1 : 1 + length] = item.tokens
            text[1 + length : 1 + padded] = PAD
            self._rates.numpy()[:] = item.rates
            self._replay(padded)()
            result = self._result.numpy().copy()
        if not np.isfinite(result).all():
            raise EngineError("the network's activations overflow float16: use --engine onnx-cpu")
        return Outputs(*(result[part] for part in self._parts))

    def _replay(self, padded: int) -> Step:
        if padded not in self._replays:
            network, device = self._network, self._device
            host_text, host_rates, result = self._text[: 1 + padded], self._rates, self._result

            def step() -> None:
                text = host_text.to(device, non_blocking=True)
                rates = host_rates.to(device, non_blocking=True)
                result.copy_(network(text[1:], text[:1], rates), non_blocking=True)

            self._replays[padded] = self._recorder.record(step)
        return self._replays[padded]


def card() -> torch.device:
    """The card that the kernels will run on."""
    if not torch.cuda.is_available():
        raise EngineError(f"torch {torch.__version__} sees no CUDA card")
    if torch.cuda.get_device_capability() < (8, 0):
        raise EngineError(f"{device_name(torch.device('cuda'))} is older than compute capability 8")
    return torch.device("cuda")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def tuned_tiles(device: torch.device) -> Mapping[int, Tile]:
    """The tiles in the GPU check's report that RATECAST_GPU_TUNING names, or else the defaults."""
    if not (path := os.environ.get(TUNING_VARIABLE)):
        return DEFAULT_TILES
    try:
        report = json.loads(Path(path).read_bytes())
        if report["card"] != device_name(device):
            raise ValueError(f"it is for {report['card']}, and this is {device_name(device)}")
        tiles = {block: Tile(**report["tuning"][str(block)]["best"]) for block in CANDIDATES}
        if any(tile not in CANDIDATES[block] for block, tile in tiles.items()):
            raise ValueError("it names a tile that this release does not have")
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise EngineError(f"{TUNING_VARIABLE} names no usable report: {error!r}") from None
    return tiles
