"""Nowcasts, batches, explanations, dated points and cache hits."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import orjson

from ratecast.query import Query
from ratecast.server.requests import MAX_BATCH_ITEMS
from ratecast_data.tokens import Encoded
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.features import floors, formats
from ratecast_loadtest.features.cases import (
    HTTP,
    LIBRARY,
    PYTHON,
    Case,
    Rig,
    cases_table,
    named,
    rigged,
    timed,
)
from ratecast_loadtest.features.samples import RELEASED, Sample
from ratecast_loadtest.load import section
from ratecast_loadtest.report import Target, figure, targets_table

_NOWCAST, _REDLINE = "Nowcast", "Explain, redline"


def measure(options: Options) -> Result:
    with rigged(options) as rig:
        return {
            "rows": [timed(case) for case in cases(rig)],
            "model": rig.bundle.id,
            "texts": "the corpus's latest" if options.data else "invented",
            "flops_per_core": floors.flops_per_core(),
            "bytes_per_second": floors.bytes_per_second(),
        }


def cases(rig: Rig) -> Iterator[Case]:
    for feature in (nowcast, explain, redline):
        yield from (feature(rig, sample) for sample in rig.samples)
    yield from (batch(rig, size) for size in (16, MAX_BATCH_ITEMS))
    yield from (dated_points(rig, years) for years in (5, 70))
    yield from (cache_hit(rig, sample) for sample in rig.samples)


def nowcast(rig: Rig, sample: Sample) -> Case:
    return _case(rig, _NOWCAST, "nowcast", sample)


def explain(rig: Rig, sample: Sample) -> Case:
    return _case(rig, "Explain", "explain", sample)


def redline(rig: Rig, sample: Sample) -> Case:
    case = _case(rig, _REDLINE, "explain", sample, previous_statement=sample.previous)
    return replace(case, command=[*case.command, "--previous", rig.file(sample.previous.encode())])


def dated_points(rig: Rig, years: int) -> Case:
    sample = rig.statement
    points = formats.daily_rates(years, RELEASED, sample.history[-1])
    inputs: dict[str, Any] = sample.body | {"rate_history": points, "released": RELEASED}
    as_json = [{"date": day, "rate": rate} for day, rate in points]
    calls = {PYTHON: partial(rig.nowcaster.nowcast, **inputs)}
    floor = floors.network_ms(rig.bundle.config, len(_encoded(rig, sample, sample.text).tokens))
    floor += floors.copying_ms(len(orjson.dumps(as_json)))
    remote = rig.uncached.calls("/nowcast", inputs, rate_history=as_json)
    return Case("Dated points", f"{years} years daily", floor, calls | remote)


def batch(rig: Rig, size: int) -> Case:
    passes = [_encoded(rig, rig.statement, rig.statement.text)] * size
    calls = rig.uncached.calls("/nowcast/batch", {"items": [rig.statement.body] * size})
    floor = floors.network_ms(rig.bundle.config, *(len(one.tokens) for one in passes))
    library = {LIBRARY: partial(rig.nowcaster.engine.run, passes)}
    return Case("Batch", f"{size} statements", floor, library | calls)


def cache_hit(rig: Rig, sample: Sample) -> Case:
    content = orjson.dumps(sample.body)
    library = {LIBRARY: lambda: hashlib.sha256(orjson.loads(content)["statement"].encode())}
    calls = rig.cached.calls("/nowcast", sample.body)
    calls[HTTP]()
    return Case("Cache hit", sample.name, floors.copying_ms(len(content)), library | calls)


def _case(rig: Rig, feature: str, method: str, sample: Sample, **other_texts: str) -> Case:
    passes = [_encoded(rig, sample, text) for text in (sample.text, *other_texts.values())]
    lengths = [len(one.tokens) for one in passes]
    inputs: dict[str, Any] = sample.body | other_texts
    calls = {
        LIBRARY: partial(rig.nowcaster.engine.run, passes),
        PYTHON: partial(getattr(rig.nowcaster, method), **inputs),
    }
    return Case(
        feature,
        f"{sample.name}, {lengths[0]:,} tokens",
        floors.network_ms(rig.bundle.config, *lengths),
        calls | rig.uncached.calls(f"/{method}", inputs),
        rig.command("predict" if method == "nowcast" else method, sample),
    )


def _encoded(rig: Rig, sample: Sample, text: str) -> Encoded:
    tokenizer, query = rig.bundle.tokenizer, Query(sample.text, sample.history)
    reading = query.prepare(tokenizer).reading
    return tokenizer.encode(text, reading.bank, reading.kind, reading.history)


def report(result: Result) -> str:
    rows = result["rows"]
    plain, explained = (named(rows, feature)[1]["ms"][HTTP] for feature in (_NOWCAST, _REDLINE))
    what = "`/explain` with a redline over `/nowcast`, on a statement"
    return section(
        "Requests",
        f"The model is {result['model']}, and the texts are {result['texts']}. One core does"
        f" {figure(result['flops_per_core'] / 1e9)} GFLOP/s, and copies"
        f" {figure(result['bytes_per_second'] / 1e9)} GB/s. The library is ONNX Runtime's pass"
        " alone or, for a cache hit, parsing the body and hashing the text.",
        targets_table([Target(what, explained / plain, "at most", 10, "x")]),
        cases_table(rows),
    )
