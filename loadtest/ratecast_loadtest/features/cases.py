"""A feature on one input, the interfaces that it goes through, and how each is timed."""

import asyncio
import gc
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import orjson

from ratecast import AsyncClient, Client, Nowcaster
from ratecast_export.timing import Call, side_by_side, time_once
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.features.samples import Sample, samples
from ratecast_loadtest.harness import RATECAST, BenchError, Connection, Server, serving
from ratecast_loadtest.report import figure, table

LIBRARY, PYTHON, HTTP, CLIENT, ASYNC_CLIENT, CLI = COLUMNS = (
    "Library",
    "Python",
    "HTTP",
    "`Client`",
    "`AsyncClient`",
    "CLI",
)
_FLOOR = "Floor"
_SLOW_MS = 100


@dataclass(frozen=True)
class Case:
    feature: str
    input: str
    floor_ms: float
    calls: dict[str, Call]
    command: Sequence[str] = ()
    """The arguments of `ratecast` that do the same."""


class Remote:
    """One server, through a bare connection and through both clients."""

    def __init__(self, server: Server, stack: ExitStack) -> None:
        self.server = server
        self.connection = stack.enter_context(closing(Connection(server.port)))
        self._client = stack.enter_context(Client(server.url))
        self._loop = stack.enter_context(closing(asyncio.new_event_loop()))
        self._async_client = AsyncClient(server.url)
        stack.callback(lambda: self._loop.run_until_complete(self._async_client.close()))

    def calls(self, path: str, inputs: dict[str, Any], **as_json: object) -> dict[str, Call]:
        """`as_json` replaces the inputs that HTTP spells differently."""
        method = path.rpartition("/")[2]
        start = partial(getattr(self._async_client, method), **inputs)
        return {
            HTTP: partial(self.connection.post, path, inputs | as_json),
            CLIENT: partial(getattr(self._client, method), **inputs),
            ASYNC_CLIENT: lambda: self._loop.run_until_complete(start()),
        }


class Rig:
    """What the cases run on. A server starts when a case first needs it."""

    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.nowcaster = Nowcaster(options.model, engine="onnx-cpu")
        self.bundle = self.nowcaster.bundle
        self.samples = samples(options.data, self.bundle.tokenizer)
        self.decision, self.statement, self.minutes, self.limit = self.samples

    @cached_property
    def uncached(self) -> Remote:
        return self._serve("--no-cache")

    @cached_property
    def cached(self) -> Remote:
        return self._serve()

    def file(self, content: bytes, suffix: str = "") -> str:
        with tempfile.NamedTemporaryFile(suffix=suffix, dir=self.folder, delete=False) as file:
            file.write(content)
        return file.name

    def command(
        self, name: str, sample: Sample, statement: bytes = b"", rates: bytes = b""
    ) -> list[str]:
        """On the sample's own text and rates, unless a file is given for either."""
        return [
            *(name, self.file(statement or sample.text.encode())),
            *("--rates", self.file(rates or orjson.dumps(sample.history))),
            *("--model", str(self.bundle.folder)),
        ]

    def _serve(self, *flags: str) -> Remote:
        server = serving("--engine", "onnx-cpu", *flags, model=self.bundle.folder)
        return Remote(self._stack.enter_context(server), self._stack)


@contextmanager
def rigged(options: Options) -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(options, stack)


def run(*command: str) -> bytes:
    """A program's output. It may keep its bytecode, as an installed package does."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(command, capture_output=True, env=env)
    if done.returncode:
        raise BenchError(f"a command failed:\n{done.stderr.decode()[-2000:]}")
    return done.stdout


def command_ms(*arguments: str) -> float:
    """One run of `ratecast`, from start to exit."""
    return time_once(partial(run, *RATECAST, *arguments))


def milliseconds(calls: dict[str, Call]) -> dict[str, float]:
    """The median of quick calls, which take turns, and the better of a slow call's two runs."""
    gc.freeze()  # or collections would scan the benchmark's own torch and corpus
    try:
        first = {name: time_once(call) for name, call in calls.items()}
        slow = {n: min(ms, time_once(calls[n])) for n, ms in first.items() if ms > _SLOW_MS}
        quick = {name: call for name, call in calls.items() if slow.get(name, 0) <= _SLOW_MS}
        timings = side_by_side(quick, rounds=3, turn_s=0.015, warm_up=0)
    finally:
        gc.unfreeze()
    return slow | {name: timing.p50_ms for name, timing in timings.items()}


def timed(case: Case) -> Result:
    times = milliseconds(case.calls)
    if case.command:
        times[CLI] = command_ms(*case.command)
    return {"feature": case.feature, "input": case.input, "floor_ms": case.floor_ms, "ms": times}


def cases_table(rows: Sequence[Result]) -> str:
    """The ratios are those of the first interface that a row has."""
    columns = [name for name in COLUMNS if any(name in row["ms"] for row in rows)]
    bounds = [_FLOOR, LIBRARY] if LIBRARY in columns else [_FLOOR]

    def line(row: Result) -> list[object]:
        ms = row["ms"]
        ours = next(ms[name] for name in columns if name in ms and name != LIBRARY)
        least = (ms | {_FLOOR: row["floor_ms"]}).get
        ratios = (f"{figure(ours / one)}x" if one else "" for one in map(least, bounds))
        times = (ms.get(name, "") for name in columns)
        return [row["feature"], row["input"], _floor(row["floor_ms"]), *times, *ratios]

    header = ("Milliseconds", "Input", _FLOOR, *columns, *(f"Over {one.lower()}" for one in bounds))
    return table(header, map(line, rows))


def _floor(ms: float) -> str:
    return figure(ms) if ms >= 0.001 else f"{ms:.5f}"


def named(rows: Iterable[Result], feature: str) -> list[Result]:
    return [row for row in rows if row["feature"] == feature]
