"""Ten times capacity, and the return to half load."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import Server, serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.processes import resident_mb
from ratecast_loadtest.load.traffic import Replies, Traffic, even
from ratecast_loadtest.load.workload import repeated, usual
from ratecast_loadtest.report import Target, figure, table, targets_table

_FACTOR = 10
_CONNECTIONS = 600
_WINDOW = 50  # requests


def measure(options: Options, scale: float = 1.0) -> Result:
    requests = repeated(usual(options.data))
    seconds, calm_seconds = 6 * scale, 2 * max(scale, 0.5)
    with (
        serving("--no-cache", model=options.model) as server,
        Traffic(server.port, _CONNECTIONS) as traffic,
        ThreadPoolExecutor(1) as aside,
    ):
        capacity = traffic.capacity(requests, 1.5 * scale)
        usual_ms = traffic.open_loop(requests, even(capacity / 2, scale)).timing.p50_ms
        times = np.r_[even(_FACTOR * capacity, seconds), seconds + even(capacity / 2, calm_seconds)]
        memory = aside.submit(_watch_memory, server, seconds)
        end = time.perf_counter() + seconds
        replies = traffic.open_loop(requests, times)
    flood = replies.sent_between(0, end)
    answered, refused = flood.having(200), flood.having(429)
    return {
        "capacity": capacity,
        "seconds": seconds,
        "offered": flood.offered,
        "statuses": {
            str(status): part.summary() | {"per_second": len(part) / seconds}
            for status, part in ((200, answered), (429, refused))
            if len(part) > 1
        },
        "other_statuses": len(flood) - len(answered) - len(refused),
        "memory_mb": memory.result(),
        "recovery_s": recovered(replies.sent_between(end, np.inf), usual_ms) - end,
    }


def report(result: Result) -> str:
    statuses, (before, early, *_, late) = result["statuses"], result["memory_mb"]
    rows = [(name, s["per_second"], s["p50_ms"], s["p99_ms"]) for name, s in statuses.items()]
    targets = [
        Target("Requests with neither a 200 nor a 429", result["other_statuses"], "at most", 0),
        Target("p99 of a 429", statuses["429"]["p99_ms"], "at most", 50, " ms"),
        Target("Memory growth after the first second", 100 * (late / early - 1), "at most", 2, "%"),
        Target("Recovery", result["recovery_s"], "at most", 1, " s"),
    ]
    return section(
        "Overload",
        f"For {result['seconds']:g} s the generator aims at {_FACTOR} times capacity, and reaches"
        f" {result['offered']:,.0f} a second, which is"
        f" {figure(result['offered'] / result['capacity'])} times. Memory goes from {before:.0f} to"
        f" {late:.0f} MB. Then the load falls to half of capacity: the server has recovered once"
        f" {_WINDOW} requests in a row succeed with a median within twice the usual one.",
        table(("Status", "A second", "p50, ms", "p99, ms"), rows),
        targets_table(targets),
    )


def _watch_memory(server: Server, seconds: float) -> list[float]:
    samples = [resident_mb(server)]
    for _ in range(6):
        time.sleep(seconds / 6)
        samples.append(resident_mb(server))
    return samples


def recovered(replies: Replies, usual_ms: float) -> float:
    """When the first well-served run of requests begins; the very end, if there is none."""
    milliseconds = replies.milliseconds
    for start in range(len(replies) - _WINDOW):
        run = slice(start, start + _WINDOW)
        if (replies.status[run] == 200).all() and np.median(milliseconds[run]) <= 2 * usual_ms:
            return float(replies.sent[start])
    return float(replies.done.max())
