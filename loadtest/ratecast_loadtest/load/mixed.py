"""Statements beside a backtest that streams long minutes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import Connection, serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.traffic import Traffic, poisson
from ratecast_loadtest.load.workload import minutes, repeated, usual
from ratecast_loadtest.report import Target, table, targets_table

_STATEMENTS_A_SECOND = 150
_STREAMS = 2  # so that one is always waiting


def measure(options: Options, scale: float = 1.0) -> Result:
    requests, long = repeated(usual(options.data)), minutes(options.data)
    seconds = 7 * scale
    with (
        serving("--no-cache", model=options.model) as server,
        closing(Connection(server.port)) as connection,
        Traffic(server.port, 16) as traffic,
        Traffic(server.port, _STREAMS) as backtest,
        ThreadPoolExecutor(1) as aside,
    ):
        tokens = connection.post("/nowcast", long)["tokens"]
        quiet = traffic.open_loop(requests, poisson(_STATEMENTS_A_SECOND, seconds / 3))
        stream = aside.submit(backtest.closed_loop, repeated([long]), _STREAMS, seconds)
        beside = traffic.open_loop(requests, poisson(_STATEMENTS_A_SECOND, seconds))
        runs = {"Statements alone": quiet, "Statements beside minutes": beside}
        runs["The minutes"] = stream.result()
    return {"tokens": tokens, "runs": {name: run.summary() for name, run in runs.items()}}


def report(result: Result) -> str:
    runs = result["runs"]
    ratio = runs["Statements beside minutes"]["p99_ms"] / runs["Statements alone"]["p50_ms"]
    rows = [(name, run["offered"], run["p50_ms"], run["p99_ms"]) for name, run in runs.items()]
    targets = [
        Target("p99 beside minutes, over p50 alone", ratio, "at most", 5, "x"),
        Target("Failed requests", sum(run["failed"] for run in runs.values()), "at most", 0),
    ]
    return section(
        "Beside long minutes",
        f"Statements arrive at random, while {_STREAMS} clients post minutes of"
        f" {result['tokens']:,} tokens without a pause.",
        table(("Requests", "A second", "p50, ms", "p99, ms"), rows),
        targets_table(targets),
    )
