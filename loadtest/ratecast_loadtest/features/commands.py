"""Starting up, and a backtest against the engine's own throughput."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

import orjson

from ratecast import InputError, Nowcaster
from ratecast.query import Query
from ratecast_data.names import BANKS, Bank
from ratecast_data.rates import Series, monthly_history
from ratecast_data.tokens import Encoded
from ratecast_export.onnx_engine import usable_cores
from ratecast_export.timing import Call, time_once
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.features import floors, formats
from ratecast_loadtest.features.cases import (
    CLI,
    HTTP,
    LIBRARY,
    PYTHON,
    Case,
    Rig,
    cases_table,
    command_ms,
    rigged,
    run,
    timed,
)
from ratecast_loadtest.features.samples import RELEASED, corpus_in
from ratecast_loadtest.harness import RATECAST
from ratecast_loadtest.load import section
from ratecast_loadtest.report import Target, targets_table

_INVENTED_CHARACTERS = 16_000_000
_LIBRARIES = (
    "import onnxruntime, sys, tokenizers; from os.path import join;"
    " onnxruntime.InferenceSession(join(sys.argv[1], 'network.onnx'));"
    " tokenizers.Tokenizer.from_file(join(sys.argv[1], 'tokenizer.json'))"
)
_NOWCASTER = "import ratecast, sys; ratecast.Nowcaster(sys.argv[1], 'onnx-cpu')"

# A backtest's documents, as rows of its table, and each bank's rates.
_Archive = tuple[list[Result], dict[Bank, Series]]


def measure(options: Options) -> Result:
    with rigged(options) as rig:
        start = timed(_start(rig))
        start["ms"][HTTP] = 1e3 * rig.uncached.server.ready_s
        archive = _real(options.data) if options.data else _invented(rig)
        return {"start": start, "backtest": _backtest(rig, *archive)}


def _start(rig: Rig) -> Case:
    folder = rig.bundle.folder
    size = sum(file.stat().st_size for file in folder.iterdir())
    calls: dict[str, Call] = {
        name: partial(run, sys.executable, "-c", program, str(folder))
        for name, program in ((LIBRARY, _LIBRARIES), (PYTHON, _NOWCASTER))
    }
    calls[CLI] = partial(run, *RATECAST, *rig.command("predict", rig.statement))
    return Case("Start-up", f"{size / 1e6:.1f} MB bundle", floors.copying_ms(size), calls)


def _real(data: Path) -> _Archive:
    corpus = corpus_in(data)
    rows = [_row(one.text, one.bank, one.kind, one.released) for one in corpus.documents]
    return rows, {bank: rates.effective for bank, rates in corpus.rates.items()}


def _invented(rig: Rig) -> _Archive:
    rows = [_row(one.text, one.bank, one.kind, RELEASED) for one in rig.samples[:3]]
    days, rates = zip(*formats.daily_rates(70, RELEASED, rig.statement.history[-1]), strict=True)
    copies = _INVENTED_CHARACTERS // sum(len(row["text"]) for row in rows)
    return rows * copies, dict.fromkeys(BANKS, Series.of(days, rates))


def _row(text: str, bank: str, kind: str, released: date) -> Result:
    return {"text": text, "bank": bank, "kind": kind, "released": released}


def _backtest(rig: Rig, rows: list[Result], rates: dict[Bank, Series]) -> Result:
    def scorable() -> Iterator[tuple[Result, Encoded]]:
        for row in rows:
            with suppress(InputError):  # too long, or too early for 48 months of rates
                history = monthly_history(rates[row["bank"]], row["released"])
                query = Query(row["text"], history, row["bank"], row["kind"], row["released"])
                yield row, query.prepare(rig.bundle.tokenizer).encoded

    kept, passes = zip(*scorable(), strict=True)
    command = ["predict", rig.file(orjson.dumps(kept), ".json"), f"--model={rig.bundle.folder}"]
    for bank, series in rates.items():
        points = list(zip(series.days.tolist(), series.values.tolist(), strict=True))
        command.append(f"--rates={bank}={rig.file(formats.fred_csv(points))}")

    engine, cores = Nowcaster(rig.bundle.folder, "onnx-cpu", threads=1).engine, usable_cores()
    with ThreadPoolExecutor(cores) as pool:
        engine.warm()
        alone = time_once(lambda: list(pool.map(engine.run, ([one] for one in passes))))
    lengths = [len(one.tokens) for one in passes]
    return {
        "feature": "Backtest",
        "input": f"{len(lengths):,} documents, {sum(lengths):,} tokens",
        "floor_ms": floors.network_ms(rig.bundle.config, *lengths) / cores,
        "ms": {LIBRARY: alone, CLI: command_ms(*command)},
    }


def report(result: Result) -> str:
    ms = result["backtest"]["ms"]
    what = "A backtest's share of the engine's own throughput"
    return section(
        "Start-up and backtests",
        "Start-up is from launching Python: until ONNX Runtime and the tokenizer have loaded the"
        " bundle, until `Nowcaster()` is made, until the server is warm, and until `predict` has"
        " answered. The backtest is one run, start-up included, on the whole corpus,"
        " against the warm engine alone on the same documents and cores.",
        targets_table([Target(what, 100 * ms[LIBRARY] / ms[CLI], "at least", 80, "%")]),
        cases_table([result["start"], result["backtest"]]),
    )
