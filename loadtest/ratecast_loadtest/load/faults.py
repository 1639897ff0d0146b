"""Redis killed and frozen, a replica stopped, and a reload, each at half load."""

import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import BenchError, serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.processes import counter, listening, nginx, redis
from ratecast_loadtest.load.traffic import Traffic, even
from ratecast_loadtest.load.workload import distinct, encoded, usual
from ratecast_loadtest.report import Target, table, targets_table

_WINDOW_SECONDS = 1.0


def measure(options: Options, scale: float = 1.0) -> Result:
    # With the cache on and no two requests alike, each one asks Redis and is then computed.
    trial = partial(_trial, encoded(distinct(usual(options.data))), scale)
    start = partial(serving, model=options.model)
    faults = {}
    for name, number in (("Redis killed", signal.SIGKILL), ("Redis frozen", signal.SIGSTOP)):
        with listening(redis) as store, start(f"--redis-url=redis://127.0.0.1:{store.port}") as one:
            faults[name] = trial(one.port, partial(store.process.send_signal, number))
            if not counter(one, "ratecast_redis_errors"):
                raise BenchError(f"{name}, and the service did not notice")

    with start() as one, start() as other, listening(nginx(one, other)) as proxy:
        faults["A replica stopped"] = trial(proxy.port, one.process.terminate)
        one.process.wait(timeout=30)
        reload = partial(other.process.send_signal, signal.SIGHUP)
        faults["A reload"] = trial(other.port, reload, windows=7)
        if scale >= 1 and not counter(other, "ratecast_reloads", outcome="ok"):
            raise BenchError("the reload did not finish under load")
    return faults


def report(result: Result) -> str:
    faults = {name: fault for name, fault in result.items() if name != "machine"}
    rows = [
        (name, f["offered"], f["before_ms"], max(f["after_ms"]), f["slowest_ms"])
        for name, f in faults.items()
    ]
    targets = [Target("Failed requests", sum(f["failed"] for f in faults.values()), "at most", 0)]
    targets += [
        Target(f"{name}: added at p50", after - before, "at most", 1, " ms")
        for name, _, before, after, _ in rows
    ]
    return section(
        "Faults",
        "Distinct statements arrive evenly at half load, with the cache on, so that each one"
        " asks Redis. The replica is one of two behind the deployment's nginx, and gets SIGTERM."
        f" The p50s are of the {_WINDOW_SECONDS:g} s before the fault, and of the worst such"
        " span after it.",
        table(("Fault", "A second", "p50 before, ms", "p50 after, ms", "Slowest, ms"), rows),
        targets_table(targets),
    )


def _trial(
    requests: Iterator[bytes], scale: float, port: int, fault: Callable[[], None], windows: int = 2
) -> Result:
    window = _WINDOW_SECONDS * scale

    def strike() -> float:
        time.sleep(window)
        fault()
        return time.perf_counter()

    with Traffic(port, 32) as traffic, ThreadPoolExecutor(1) as aside:
        times = even(traffic.capacity(requests, window) / 2, (1 + windows) * window)
        striking = aside.submit(strike)
        replies, struck = traffic.open_loop(requests, times), striking.result()
    edges = [struck + index * window for index in range(windows + 1)]
    return {
        "offered": replies.offered,
        "failed": replies.failed,
        "before_ms": replies.sent_between(0, struck).timing.p50_ms,
        "after_ms": [replies.sent_between(*span).timing.p50_ms for span in pairwise(edges)],
        "slowest_ms": replies.milliseconds.max(),
    }
