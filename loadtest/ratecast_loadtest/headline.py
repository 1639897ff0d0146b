"""The served model against Longformer-base and against eager torch, on the same statements."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, fields
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import TypeVar

from ratecast.nowcaster import Nowcaster
from ratecast.results import Latency
from ratecast_export.agreement import random_document
from ratecast_export.timing import Call, Timing, side_by_side, time_once
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import RATECAST, Connection, peak_resident_mb, running, serving
from ratecast_loadtest.report import Target, figure, table, targets_table
from ratecast_loadtest.statements import Body, statements
from ratecast_model.longformer import Longformer

T = TypeVar("T")

_ROWS = {
    "http": "Ratecast, whole HTTP round trip",
    "after_pause": "The same, after 50 ms of idleness",
    "in_process": "Ratecast, `Nowcaster.nowcast` in process",
    "plain": "Same weights, eager torch behind plain FastAPI",
    "longformer": "Stock Longformer-base, forward pass alone",
}
_RATIOS = (
    ("longformer", "Longformer over HTTP", 250),
    ("longformer", "The same against the goal", 500),
    ("plain", "Eager torch over HTTP", 2),
)
_PAUSE_S = 0.05
_SHORT, _LONG = 2048, 32_768


def measure(options: Options) -> Result:
    groups = statements(options.data)
    nowcaster = Nowcaster(options.model, engine="onnx-cpu")
    longformer = Longformer.load(options.longformer)
    folder = nowcaster.bundle.folder
    with (
        serving("--no-cache", "--engine", nowcaster.engine.name, model=folder) as server,
        running(sys.executable, "-m", f"{__package__}.plain_server", str(folder)) as baseline,
        closing(Connection(server.port)) as tuned,
        closing(Connection(baseline.port)) as plain,
    ):
        compared = {
            name: _compare(bodies, tuned, plain, nowcaster, longformer)
            for name, bodies in groups.items()
        }
        resident_mb = peak_resident_mb(server.process.pid)
    return {
        "hyena": {
            "id": nowcaster.info.id,
            "engine": nowcaster.engine.name,
            "parameters": nowcaster.bundle.card["parameters"],
        },
        "longformer": {"weights": longformer.weights, "parameters": longformer.parameters},
        "groups": compared,
        "microseconds_per_token": _per_token(nowcaster),
        "ready_s": server.ready_s,
        "resident_mb": resident_mb,
        "predict_s": _predict_seconds(next(iter(groups.values()))[0], folder),
    }


def _compare(
    bodies: list[Body],
    tuned: Connection,
    plain: Connection,
    nowcaster: Nowcaster,
    longformer: Longformer,
) -> Result:
    tokens = [longformer.encode(body["statement"])[0] for body in bodies]
    served: list[Result] = []
    local: list[Latency] = []
    quick = {
        "http": _each(
            bodies, lambda body: served.append(tuned.post("/nowcast", body)["latency_ms"])
        ),
        "in_process": _each(
            bodies, lambda body: local.append(nowcaster.nowcast(**body).latency_ms)
        ),
        "plain": _each(bodies, partial(plain.post, "/nowcast")),
    }
    for call in [*quick.values()] * len(bodies):
        call()
    longformer.logits(tokens[0])
    # One round for each text: Longformer reads one in its turn, and the rest cycle through all.
    calls = quick | {"longformer": _each(tokens, longformer.logits)}
    timings = side_by_side(calls, rounds=max(3, len(bodies)), turn_s=0.15, warm_up=0)
    timings["after_pause"] = Timing.of([_after_pause(quick["http"]) for _ in range(24)])
    return {
        "texts": len(bodies),
        "tokens": {
            "hyena": sorted(nowcaster.nowcast(**body).tokens for body in bodies),
            "longformer": sorted(row.shape[1] for row in tokens),
        },
        "timings": {name: asdict(timing) for name, timing in timings.items()},
        "stages_ms": {"http": _medians(served), "in_process": _medians([*map(asdict, local)])},
    }


def _each(items: Sequence[T], handle: Callable[[T], object]) -> Call:
    """A call that takes the next item each time."""
    upcoming = cycle(items)
    return lambda: handle(next(upcoming))


def _after_pause(call: Call) -> float:
    time.sleep(_PAUSE_S)
    return time_once(call)


def _medians(latencies: list[Result]) -> dict[str, float]:
    return {stage.name: median(row[stage.name] for row in latencies) for stage in fields(Latency)}


def _per_token(nowcaster: Nowcaster) -> dict[str, float]:
    config = nowcaster.bundle.config
    calls = {
        str(n): partial(nowcaster.engine.run, [random_document(config, n)]) for n in (_SHORT, _LONG)
    }
    return {n: 1e3 * timing.p50_ms / int(n) for n, timing in side_by_side(calls).items()}


def _predict_seconds(body: Body, model: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        text, rates = Path(folder, "statement.txt"), Path(folder, "rates.json")
        text.write_text(body["statement"], "utf-8")
        rates.write_text(json.dumps(body["rate_history"]))
        command = [*RATECAST, "predict", str(text), "--rates", str(rates), "--model", str(model)]
        predict = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
        return median(time_once(predict) for _ in range(3)) / 1e3


def targets(result: Result) -> list[Target]:
    found = []
    for name, group in result["groups"].items():
        p50 = {row: timing["p50_ms"] for row, timing in group["timings"].items()}
        for row, label, bound in _RATIOS:
            found.append(Target(f"{label}, {name}", p50[row] / p50["http"], "at least", bound, "x"))
    short, long = result["microseconds_per_token"].values()
    per_token = (
        f"Time per token at {_LONG:,} ({figure(long)} µs) over {_SHORT:,} ({figure(short)} µs)"
    )
    return [
        *found,
        Target(per_token, long / short, "at most", 3, "x"),
        Target("Ready after starting", result["ready_s"], "at most", 3, " s"),
        Target("Peak resident memory on statements", result["resident_mb"], "at most", 400, " MB"),
        Target("`ratecast predict`, start to exit", result["predict_s"], "at most", 1, " s"),
    ]


def report(result: Result) -> str:
    hyena, longformer = result["hyena"], result["longformer"]
    parts = [
        targets_table(targets(result)),
        f"Ratecast ({hyena['id']}, {hyena['engine']}) has **{hyena['parameters']:,}** parameters."
        f" Longformer ({longformer['weights']}) has **{longformer['parameters']:,}**.",
    ]
    for name, group in result["groups"].items():
        ours, theirs = (f"{n[0]:,} to {n[-1]:,}" for n in group["tokens"].values())
        parts += [
            f"**{name}** (texts: {group['texts']}; tokens: {ours}, and {theirs} for Longformer)",
            table(
                ("", "p50 ms", "p99 ms", "Samples", "Preprocess", "Queue", "Inference"),
                (_row(group, row) for row in _ROWS),
            ),
        ]
    return "\n\n".join(parts)


def _row(group: Result, row: str) -> list[object]:
    timing, stages = group["timings"][row], group["stages_ms"].get(row, {})
    split = (stages.get(stage) or "" for stage in ("preprocess", "queue", "inference"))
    return [_ROWS[row], timing["p50_ms"], timing["p99_ms"], timing["samples"], *split]
