"""The first request after a start and after a silence, and what the silence costs."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from statistics import median

from ratecast import Nowcaster
from ratecast_export.timing import time_once
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import BenchError, serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.processes import cpu_seconds
from ratecast_loadtest.load.traffic import Traffic
from ratecast_loadtest.load.workload import repeated, usual
from ratecast_loadtest.report import Target, figure, table, targets_table

_SERVERS = 3
_IDLE_SECONDS = 60
_WARM_REQUESTS = 200


def measure(options: Options, scale: float = 1.0) -> Result:
    requests = repeated(usual(options.data)[:1])
    with ExitStack() as stack:
        lines, servers, starts = [], [], []
        for _ in range(_SERVERS):
            servers.append(stack.enter_context(serving("--no-cache", model=options.model)))
            lines.append(stack.enter_context(Traffic(servers[-1].port)))
            time.sleep(0.005)  # for the connection to be accepted
            starts.append(_first_and_warm(lines[-1], requests))

        before, began = sum(map(cpu_seconds, servers)), time.perf_counter()
        time.sleep(_IDLE_SECONDS * scale)
        idle = (sum(map(cpu_seconds, servers)) - before) / (time.perf_counter() - began)
        wakes = []
        for line in lines:
            wakes.append(_first_and_warm(line, requests))
            time.sleep(1.3 * scale)  # for the machine to settle again
    return {
        "start": starts,
        "idle": wakes,
        "in_process": _in_process(options, scale),
        "idle_cpu_percent": 100 * idle / _SERVERS,
    }


def report(result: Result) -> str:
    rows, targets = [], []
    names = {"start": "start", "idle": f"{_IDLE_SECONDS} s idle"}
    for key, name in (names | {"in_process": "0.5 s idle, in process"}).items():
        runs = result[key]
        firsts = ", ".join(figure(run["first_ms"]) for run in runs)
        rows.append((name, firsts, median(run["warm_ms"] for run in runs)))
    for key, name in names.items():
        ratio = median(run["first_ms"] / run["warm_ms"] for run in result[key])
        targets.append(Target(f"First after {name}, over warm p50", ratio, "at most", 2, "x"))
    targets.append(Target("Idle use of a core", result["idle_cpu_percent"], "at most", 2, "%"))
    return section(
        "First requests",
        f"{_SERVERS} servers idle side by side, and the median counts. The warm p50 is of the next"
        f" {_WARM_REQUESTS} requests, sent back to back on the same open connection.",
        table(("After", "First request, ms", "Warm p50, ms"), rows),
        targets_table(targets),
    )


def _in_process(options: Options, scale: float) -> list[dict[str, float]]:
    """What a pause costs on this machine with no server at all."""
    call, runs = partial(Nowcaster(options.model).nowcast, **usual(options.data)[0]), []
    for _ in range(_SERVERS):
        warm = median(time_once(call) for _ in range(_WARM_REQUESTS))
        time.sleep(0.5 * scale)
        runs.append({"first_ms": time_once(call), "warm_ms": warm})
    return runs


def _first_and_warm(line: Traffic, requests: Iterator[bytes]) -> dict[str, float]:
    replies = line.closed_loop(islice(requests, 1 + _WARM_REQUESTS))
    if replies.failed:
        raise BenchError("the server failed a request")
    first, *warm = replies.milliseconds.tolist()
    return {"first_ms": first, "warm_ms": median(warm)}
