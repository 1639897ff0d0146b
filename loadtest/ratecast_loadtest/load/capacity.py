"""What one replica sustains, and its memory over 100,000 requests."""

from collections.abc import Iterator
from itertools import islice
from statistics import median

from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.processes import cpu_seconds, resident_mb
from ratecast_loadtest.load.traffic import SATURATING_CLIENTS, Traffic
from ratecast_loadtest.load.workload import groups, minutes, repeated
from ratecast_loadtest.report import Target, table, targets_table

_REQUESTS = 100_000
_CHECKS = 10
_AVERAGED = ("per_second", "cpu_ms")


def measure(options: Options, scale: float = 1.0) -> Result:
    (name, bodies), *others = groups(options.data).items()
    each = round(_REQUESTS * scale / _CHECKS)
    with serving("--no-cache", model=options.model) as server, Traffic(server.port) as traffic:

        def run(requests: Iterator[bytes], clients: int, seconds: float = 3600) -> Result:
            before = cpu_seconds(server)
            replies = traffic.closed_loop(requests, clients, seconds)
            return {
                "per_second": replies.answered,
                "cpu_ms": 1e3 * (cpu_seconds(server) - before) / len(replies),
                "memory_mb": resident_mb(server),
                "failed": replies.failed,
            }

        soak = [run(islice(repeated(bodies), each), SATURATING_CLIENTS) for _ in range(_CHECKS)]
        texts = {name: soak[-1] | {key: median(part[key] for part in soak) for key in _AVERAGED}}
        for name, bodies in others:
            texts[name] = run(repeated(bodies), SATURATING_CLIENTS, 2 * scale)
        texts["Minutes of 15,000 tokens"] = run(repeated([minutes(options.data)]), 2, 1.5 * scale)
    return {
        "requests": each * _CHECKS,
        "failed": sum(part["failed"] for part in soak),
        "memory_mb": [part["memory_mb"] for part in soak],
        "texts": texts,
    }


def report(result: Result) -> str:
    first, *_, last = result["memory_mb"]
    rows = [
        (name, t["per_second"], t["cpu_ms"], t["memory_mb"]) for name, t in result["texts"].items()
    ]
    span = f"{result['requests'] // _CHECKS:,} to {result['requests']:,}"
    targets = [
        Target(f"Memory growth from request {span}", 100 * (last / first - 1), "at most", 2, "%"),
        Target("Failed requests", result["failed"], "at most", 0),
    ]
    return section(
        "Capacity",
        f"One replica with the cache off, at full load. The first row is over"
        f" {result['requests']:,} requests, and the others follow on the same server.",
        table(("Texts", "A second", "Processor time each, ms", "Resident memory, MB"), rows),
        targets_table(targets),
    )
