"""Networks timed side by side over a range of lengths, each in a process of its own."""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ratecast_export.timing import Timing, time_for
from ratecast_loadtest.bench import Result
from ratecast_loadtest.contenders import Contender, Pass
from ratecast_loadtest.harness import BenchError, peak_resident_mb

Key = tuple[str, str]  # a network, and its set-up

_TURN_S = 0.25


def sweep(
    builders: Mapping[Key, Callable[[], Contender]], rounds: Mapping[int, int], limit_s: float
) -> list[Result]:
    """One row for each builder. `rounds` gives each length's turns, by ascending length.

    A row ends with its network's longest input, or where a pass would outlast `limit_s` even if
    time grew only in step with length.
    """
    with ExitStack() as stack:
        workers = {
            key: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for key in builders
        }
        loading = {key: workers[key].submit(_load, build) for key, build in builders.items()}
        rows = {
            key: {"network": key[0], "setup": key[1], **loaded.result(), "ended_by": None}
            for key, loaded in loading.items()
        }
        for tokens, turns in rounds.items():
            print(f"Timing {tokens:,} tokens", file=sys.stderr)
            for row in rows.values():
                row["ended_by"] = row["ended_by"] or _obstacle(row, tokens, limit_s)
            going = {key: workers[key] for key, row in rows.items() if not row["ended_by"]}
            for key, cell in _side_by_side(going, tokens, turns).items():
                rows[key]["cells"].append(cell)
    return list(rows.values())


def _obstacle(row: Result, tokens: int, limit_s: float) -> str | None:
    if tokens > row["max_tokens"]:
        return "model"
    expected_ms = [cell["p50_ms"] * tokens / cell["tokens"] for cell in row["cells"][-1:]]
    return "time" if sum(expected_ms) > 1e3 * limit_s else None


def _side_by_side(
    workers: Mapping[Key, ProcessPoolExecutor], tokens: int, turns: int
) -> dict[Key, Result]:
    outputs: dict[str, NDArray[np.float32]] = {}
    for (network, setup), worker in workers.items():
        output = worker.submit(_warm_up, tokens).result()
        expected = outputs.setdefault(network, output)
        if not np.linalg.norm(output - expected) <= 1e-3 * np.linalg.norm(expected):
            raise BenchError(f"{network} gives another answer when {setup}, at {tokens:,} tokens")
    samples: dict[Key, list[float]] = {key: [] for key in workers}
    for _ in range(turns):
        for key, worker in workers.items():
            samples[key] += worker.submit(_take_turn).result()
    return {
        key: worker.submit(_cost, tokens).result() | asdict(Timing.of(samples[key]))
        for key, worker in workers.items()
    }


# What follows runs in a worker, which holds one network and its current pass.

_contender: Contender
_pass: Pass


def _load(build: Callable[[], Contender]) -> Result:
    global _contender
    _contender = build()
    facts = ("weights", "parameters", "max_tokens")
    return {fact: getattr(_contender, fact) for fact in facts} | {"cells": []}


def _warm_up(tokens: int) -> NDArray[np.float32]:
    global _pass
    _pass = _contender.prepare(tokens)
    output = _pass()
    Path("/proc/self/clear_refs").write_text("5")  # restarts the record of peak memory
    return output


def _take_turn() -> list[float]:
    return time_for(_pass, _TURN_S)


def _cost(tokens: int) -> Result:
    peak_mb = peak_resident_mb(os.getpid())
    return {"tokens": tokens, "flops": _contender.flops(tokens), "peak_mb": peak_mb}
