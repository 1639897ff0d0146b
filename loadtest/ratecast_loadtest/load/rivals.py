"""The service against the same `Nowcaster` behind LitServe and mosec."""

import json
import os
import sys
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from statistics import median

from ratecast_export.timing import Timing
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.harness import BenchError, Connection, Server, serving
from ratecast_loadtest.load import section
from ratecast_loadtest.load.processes import listening
from ratecast_loadtest.load.rival_model import Setup
from ratecast_loadtest.load.traffic import SATURATING_CLIENTS, Traffic
from ratecast_loadtest.load.workload import repeated, usual
from ratecast_loadtest.report import Target, table, targets_table
from ratecast_loadtest.statements import Body

_OURS = "Ratecast"
_FRAMEWORKS = ("LitServe", "mosec")
_MARGINS = {"same engine": 1, "eager torch": 2}
_ROUNDS = 5


def measure(options: Options, scale: float = 1.0) -> Result:
    bodies = usual(options.data)
    requests, cores = repeated(bodies), len(os.sched_getaffinity(0))
    with ExitStack() as stack:
        servers = {_OURS: stack.enter_context(serving("--no-cache", model=options.model))}
        # One worker gives a rival its best latency, and one for each core its best throughput.
        for framework, engine, workers in product(_FRAMEWORKS, _MARGINS, sorted({1, cores})):
            model = str(options.model.resolve()) if options.model else None
            setup = Setup(model, engine == "eager torch", workers, threads=cores // workers)
            server = stack.enter_context(listening(partial(_command, framework, setup)))
            servers[f"{framework}, {engine}, workers: {workers}"] = server
        _require_same_answers(servers, bodies[0])
        lines = {
            name: stack.enter_context(Traffic(server.port, SATURATING_CLIENTS))
            for name, server in servers.items()
        }
        for line in lines.values():
            line.capacity(requests, 0.4 * scale)

        # They take turns, so that a drifting machine slows them all alike.
        alone: dict[str, list[float]] = {name: [] for name in servers}
        rates: dict[str, list[float]] = {name: [] for name in servers}
        for _, (name, line) in product(range(_ROUNDS), lines.items()):
            full = line.closed_loop(requests, SATURATING_CLIENTS, 0.35 * scale)
            single = line.closed_loop(requests, 1, 0.2 * scale)
            if full.failed or single.failed:
                raise BenchError(f"{name} failed a request")
            rates[name].append(full.answered)
            alone[name] += single.milliseconds.tolist()
    return {
        "versions": {name: version(name) for name in _FRAMEWORKS},
        "servers": {
            name: asdict(Timing.of(alone[name])) | {"per_second": median(rates[name])}
            for name in servers
        },
    }


def report(result: Result) -> str:
    servers, targets = result["servers"], []
    ours = servers[_OURS]
    for framework, (engine, margin) in product(_FRAMEWORKS, _MARGINS.items()):
        rival = f"{framework}, {engine}"
        theirs = [figures for name, figures in servers.items() if name.startswith(rival)]
        quicker = min(figures["p50_ms"] for figures in theirs) / ours["p50_ms"]
        more = ours["per_second"] / max(figures["per_second"] for figures in theirs)
        targets += [
            Target(f"Quicker at p50 than {rival}", quicker, "at least", margin, "x"),
            Target(f"Throughput over {rival}", more, "at least", margin, "x"),
        ]
    rows = [(name, s["p50_ms"], s["p99_ms"], s["per_second"]) for name, s in servers.items()]
    names = " and ".join(f"{name} {number}" for name, number in result["versions"].items())
    return section(
        "Other servers",
        f"The same `Nowcaster` behind {names}, which here keep no log. Latency is with one client"
        f" and throughput with {SATURATING_CLIENTS}, in {_ROUNDS} alternating turns. Ratecast has"
        " its default settings, and each target takes the better of a rival's set-ups.",
        table(("Server", "p50, ms", "p99, ms", "Statements a second"), rows),
        targets_table(targets),
    )


def _command(framework: str, setup: Setup, port: int, _: Path) -> list[str]:
    module = f"{__package__}.rival_{framework.lower()}"
    return [sys.executable, "-m", module, str(port), json.dumps(asdict(setup))]


def _require_same_answers(servers: dict[str, Server], body: Body) -> None:
    answers = {}
    for name, server in servers.items():
        with closing(Connection(server.port)) as connection:
            answers[name] = connection.post("/nowcast", body)["network_probabilities"]
        if any(abs(p - answers[_OURS][label]) > 1e-3 for label, p in answers[name].items()):
            raise BenchError(f"{name} gives another answer")
