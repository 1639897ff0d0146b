"""The ONNX Runtime engine, with length buckets and cached filter spectra."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ratecast_data.names import HISTORY_MONTHS
from ratecast_data.tokens import PAD, RATE_FEATURES, Encoded
from ratecast_export.bundle import GRAPH, Bundle
from ratecast_export.engine import Outputs
from ratecast_kernels.matmul_fft import Plan, filter_spectrum, for_blocks, make_plan
from ratecast_model.config import HyenaConfig

Feeds = dict[str, NDArray[Any]]

WIDE = 256  # channels, from which dense layers outweigh all else

_OUTPUTS = ["week", "next_meeting", "stance", "pooled"]
_CACHE_BYTES = 288 << 20


def bucket(length: int, config: HyenaConfig) -> int:
    """The padded length: fine steps up to twice the filter's length, then whole blocks of it."""
    block = config.filter_length
    if length <= 2 * block:
        padded, cut = config.padded_length(length), config.keep_last
        # Every long document is cut to `keep_last`, which earns it a bucket if it factors well.
        return cut if cut and length <= cut < padded and cut % (16 * config.stride) == 0 else padded
    blocks, stride = -(-length // block), config.stride
    # The shared positions must fall into equal blocks too, of under two filters each.
    if blocks > stride:
        blocks = min(-(-blocks // step) * step for step in range(stride, 2 * stride))
    return blocks * block


class _Bucket(NamedTuple):
    feeds: dict[str, Any]
    """The inputs that depend only on the padded length, on the engine's device."""
    idle: list[Any]
    """Bindings that hold them already. A run takes one, so that no two threads share it."""


class OnnxEngine:
    name = "onnx-cpu"
    device = "cpu"
    batch_tokens = 0  # one document already fills the matmuls

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        self._config = config = bundle.config
        self._taps = bundle.taps()
        options = onnxruntime.SessionOptions()
        # A narrow network's operators are too short to repay handing them to another core.
        wide = config.width >= WIDE
        options.intra_op_num_threads = threads or (usable_cores() if wide else 1)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # sleep when idle
        options.enable_mem_pattern = False  # it would keep a buffer for every length
        self._session = self._open(bundle, options)

        # A spectrum has three floats for each tap; the FFT matrices are smaller.
        largest = 4 * sum(taps.nbytes for taps in self._taps.values())
        self._cached_buckets = max(2, _CACHE_BYTES // largest)
        self._block = lru_cache(4 * self._cached_buckets)(self._make_block)
        self._bucket = lru_cache(self._cached_buckets)(self._make_bucket)

    def run(self, batch: Sequence[Encoded]) -> list[Outputs]:
        return [_outputs(self.evaluate(item, _OUTPUTS)) for item in batch]

    def inspect(self, item: Encoded) -> tuple[Outputs, NDArray[np.float32], NDArray[np.float32]]:
        """Also each position's features, (positions, width), and its weight in `week`."""
        *rows, features, (attention,) = self.evaluate(item, [*_OUTPUTS, "features", "attention"])
        return _outputs(rows), features, attention

    def evaluate(self, item: Encoded, outputs: list[str]) -> list[NDArray[np.float32]]:
        """Any of the graph's outputs, which include each position's `features` and `attention`."""
        config, length = self._config, len(item.tokens)
        padded = bucket(length, config)
        tokens = np.full(padded, PAD, np.int64)
        tokens[:length] = item.tokens
        feeds, idle = self._bucket(padded)
        try:
            binding = idle.pop()
        except IndexError:
            binding = self._session.io_binding()
            for name, value in feeds.items():
                binding.bind_ortvalue_input(name, value)
        binding.bind_cpu_input("tokens", tokens)
        binding.bind_cpu_input("rates", item.rates)
        binding.bind_cpu_input("real_positions", np.arange(-(-length // config.stride)))
        for name in outputs:
            binding.bind_output(name)
        self._session.run_with_iobinding(binding)
        results: list[NDArray[np.float32]] = binding.copy_outputs_to_cpu()
        binding.clear_binding_outputs()
        idle.append(binding)
        return results

    def warm(self) -> None:
        config = self._config
        lengths = range(1, config.filter_length * 2 + 1)
        buckets = sorted({bucket(n, config) for n in lengths})
        rates = np.zeros((HISTORY_MONTHS, RATE_FEATURES), np.float32)
        for length in buckets[: self._cached_buckets]:
            self.run([Encoded(np.zeros(length, np.int64), rates)])

    def _open(self, bundle: Bundle, options: Any) -> Any:
        return onnxruntime.InferenceSession(
            bundle.folder / GRAPH, options, ["CPUExecutionProvider"]
        )

    def _make_bucket(self, length: int) -> _Bucket:
        place = onnxruntime.OrtValue.ortvalue_from_numpy
        feeds = {
            # Shapes are read by the host, so they stay there.
            name: place(array, self.device if array.dtype.kind == "f" else "cpu")
            for name, array in self._make_feeds(length).items()
        }
        return _Bucket(feeds, [])

    def _make_feeds(self, length: int) -> Feeds:
        config, feeds = self._config, {}
        lengths = {
            "text_blocks": length,
            "rate_blocks": HISTORY_MONTHS,
            "shared_blocks": length // config.stride,
        }
        for branch, positions in lengths.items():
            counts = range(1, positions // config.filter_length + 1)
            blocks = max((count for count in counts if positions % count == 0), default=1)
            plan, spectra = self._block(branch, positions // blocks)
            for name, array in vars(for_blocks(plan, blocks)).items():
                feeds[f"{branch}.{name}"] = array
            feeds |= spectra
            if branch != "shared_blocks":
                angles = config.rotary_angles(positions)[None]
                feeds[f"{branch}.cos"] = np.cos(angles).astype(np.float32)
                feeds[f"{branch}.sin"] = np.sin(angles).astype(np.float32)
        return feeds

    def _make_block(self, branch: str, block: int) -> tuple[Plan[Any], Feeds]:
        plan = make_plan(block, self._config.width)
        filters = {name: taps for name, taps in self._taps.items() if name.startswith(branch)}
        return plan, {name: filter_spectrum(taps, plan) for name, taps in filters.items()}


def _outputs(rows: list[NDArray[np.float32]]) -> Outputs:
    return Outputs(*[row[0] for row in rows])


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
