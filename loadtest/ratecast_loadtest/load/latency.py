"""What HTTP adds to the call, and the tail at half load."""

from contextlib import closing
from dataclasses import asdict
from itertools import cycle

from ratecast import Client, Nowcaster
from ratecast_export.timing import side_by_side
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import Connection, serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.traffic import SATURATING_CLIENTS, Traffic, even, poisson
from ratecast_loadtest.load.workload import groups, repeated, usual
from ratecast_loadtest.report import Target, table, targets_table

_LOCAL, _SOCKET = "In process", "HTTP, bare socket"


def measure(options: Options, scale: float = 1.0) -> Result:
    bodies = usual(options.data)
    requests, nowcaster = repeated(bodies), Nowcaster(options.model)
    local, remote = cycle(bodies), cycle(bodies)
    with (
        serving("--no-cache", model=options.model) as server,
        Traffic(server.port, 32) as traffic,
        Client(server.url) as client,
        closing(Connection(server.port)) as connection,
    ):
        calls = {
            _LOCAL: lambda: nowcaster.nowcast(**next(local)),
            _SOCKET: lambda: connection.send(next(requests)),
            "HTTP, `Client`": lambda: client.nowcast(**next(remote)),
        }
        alone = side_by_side(calls, rounds=10, turn_s=0.1 * scale, warm_up=len(bodies))
        capacity = traffic.capacity(requests, 2 * scale)
        half = {
            name: traffic.open_loop(requests, arrivals(capacity / 2, 4 * scale))
            for name, arrivals in (("evenly spaced", even), ("Poisson", poisson))
        }
    return {
        "statements": next(iter(groups(options.data))),
        "alone": {name: asdict(timing) for name, timing in alone.items()},
        "capacity": capacity,
        "half_load": {name: replies.summary() for name, replies in half.items()},
    }


def report(result: Result) -> str:
    alone, half = result["alone"], result["half_load"]
    rows = [(name, "one at a time", t["p50_ms"], t["p99_ms"]) for name, t in alone.items()]
    rows += [
        (
            f"HTTP, half load, {name}",
            f"{run['offered']:,.0f} a second",
            run["p50_ms"],
            run["p99_ms"],
        )
        for name, run in half.items()
    ]
    added = alone[_SOCKET]["p50_ms"] - alone[_LOCAL]["p50_ms"]
    targets = [
        Target("Added by HTTP at p50", added, "at most", 0.7, " ms"),
        *(
            Target(
                f"p99 over p50 at half load, {name}",
                run["p99_ms"] / run["p50_ms"],
                "at most",
                2,
                "x",
            )
            for name, run in half.items()
        ),
        Target("Failed requests", sum(run["failed"] for run in half.values()), "at most", 0),
    ]
    return section(
        "Latency",
        f"{result['statements']}. Full load is the {result['capacity']:,.0f} a second that"
        f" {SATURATING_CLIENTS} clients reach.",
        table(("Call", "Offered", "p50, ms", "p99, ms"), rows),
        targets_table(targets),
    )
