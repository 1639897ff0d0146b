"""The subcommand `load`: start a server, run a locust scenario on it, and judge the outcome."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from ratecast_loadtest.report import Target, table, targets_table

if TYPE_CHECKING:
    from ratecast_export.timing import Timing


@dataclass(frozen=True)
class Tally:
    """Of one kind of request. Locust keeps times to the millisecond, apart from their sum."""

    failed: int
    mean_ms: float
    timing: "Timing"


@dataclass(frozen=True)
class Scenario:
    summary: str
    classes: tuple[str, ...]
    users: int
    p99_ms: float
    timed: str = "statement"


SCENARIOS = {
    "steady": Scenario("distinct statements, at random", ("Steady",), 20, 20),
    "burst": Scenario("one new statement from everyone at once", ("Burst",), 200, 200),
    "mixed": Scenario("statements beside a stream of minutes", ("Steady", "Backtest"), 22, 30),
    "compare": Scenario("Hyena and Longformer side by side", ("Compare",), 1, 20, timed="hyena"),
}
_LEAST_RATIO = 5


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    rows = (
        f"  {name:9}{s.summary} ({s.users} users, p99 {s.p99_ms:g} ms)"
        for name, s in SCENARIOS.items()
    )
    parser = subparsers.add_parser(
        "load",
        help="run a locust scenario, and fail on a missed objective",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(["scenarios:", *rows, "", "RATECAST_DATA names a corpus of real texts."]),
    )
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--out", type=Path, required=True, help="folder for the report")
    parser.add_argument("--seconds", type=_positive, default=30, help="(default: 30)")
    parser.add_argument("--users", type=_positive, help="(default: the scenario's)")
    parser.add_argument("--p99-ms", type=float, help="the objective (default: the scenario's)")
    parser.add_argument("--model", type=Path, help="bundle folder, instead of the shipped model")
    parser.add_argument("--longformer", help="Longformer's hub name or folder")
    parser.set_defaults(run=_load, extra="loadtest")


def _load(arguments: argparse.Namespace) -> int:
    name, scenario = arguments.scenario, SCENARIOS[arguments.scenario]
    users = arguments.users or scenario.users
    tallies, inferences = _run(arguments, scenario, users)

    targets = [Target("Failed requests", sum(t.failed for t in tallies.values()), "at most", 0)]
    if timed := tallies.get(scenario.timed):
        p99, objective = timed.timing.p99_ms, arguments.p99_ms or scenario.p99_ms
        targets.append(Target(f"p99, {scenario.timed}", p99, "at most", objective, " ms"))
        if name == "burst":
            each = inferences / ceil(timed.timing.samples / users)
            targets.append(Target("Inferences a burst", each, "at most", 1))
        if name == "compare":
            ratio = tallies["longformer"].mean_ms / timed.mean_ms
            targets.append(Target("Longformer over Hyena", ratio, "at least", _LEAST_RATIO, "x"))
    else:
        targets.append(Target("Timed requests", 0, "at least", 1))

    rows = (
        (kind, t.timing.samples, t.failed, t.mean_ms, t.timing.p50_ms, t.timing.p99_ms)
        for kind, t in tallies.items()
    )
    header = ("Request", "Sent", "Failed", "Mean, ms", "p50, ms", "p99, ms")
    report = f"{table(header, rows)}\n\n{targets_table(targets)}\n"
    (arguments.out / f"{name}.md").write_text(report)
    print(f"{report}\nCharts: {arguments.out / name}.html")
    return 0 if all(target.met for target in targets) else 1


def _run(
    arguments: argparse.Namespace, scenario: Scenario, users: int
) -> tuple[dict[str, Tally], float]:
    """Locust has a process of its own, since importing it patches the standard library."""
    from ratecast_export.timing import Timing
    from ratecast_loadtest.harness import BenchError, serving
    from ratecast_loadtest.load.processes import counter

    if not find_spec("locust"):
        raise ModuleNotFoundError(name="locust")
    flags = ["--compare"] if "Compare" in scenario.classes else []
    if arguments.longformer:
        flags += ["--longformer", arguments.longformer]
    arguments.out.mkdir(parents=True, exist_ok=True)
    stem = arguments.out / arguments.scenario
    with serving(*flags, model=arguments.model) as server:
        settings = {
            "locustfile": Path(__file__).with_name("locustfile.py"),
            "host": server.url,
            "users": users,
            "spawn-rate": users,
            "run-time": arguments.seconds,
            "stop-timeout": 30,  # or the requests in flight would go uncounted
            "json-file": stem,
            "html": f"{stem}.html",
            "loglevel": "ERROR",
            "exit-code-on-error": 0,
        }
        command = [sys.executable, "-m", "locust", "--headless", *scenario.classes]
        command += [f"--{key}={value}" for key, value in settings.items()]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode or "Traceback" in done.stderr:
            raise BenchError(f"locust failed:\n{done.stderr[-2000:]}")
        inferences = counter(server, "ratecast_inferences")

    tallies = {}
    for row in json.loads(Path(f"{stem}.json").read_text()):
        times = [float(ms) for ms, count in row["response_times"].items() for _ in range(count)]
        mean_ms = row["total_response_time"] / row["num_requests"]
        tallies[row["name"]] = Tally(row["num_failures"], mean_ms, Timing.of(times))
    return tallies, inferences


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number above zero")
    return int(text)
