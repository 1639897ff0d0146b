"""Web pages, PDFs and rate files."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from functools import partial

import pypdfium2
from python_calamine import CalamineWorkbook
from selectolax.lexbor import LexborHTMLParser

from ratecast_data.inputs import clean_statement
from ratecast_data.pages import MOST_TAGS
from ratecast_data.rate_file import parse_rates
from ratecast_data.statement_file import statement_text
from ratecast_export.timing import Call, side_by_side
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
from ratecast_loadtest.report import Target, targets_table


def _csv_cells(content: bytes) -> object:
    return list(csv.reader(io.StringIO(content.decode())))


def _xlsx_cells(content: bytes) -> object:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def _pdf_pages(content: bytes) -> object:
    with pypdfium2.PdfDocument(content) as document:
        return [page.get_textpage().get_text_bounded() for page in document]


# How each is written, and the bare library call that parses it.
RATE_FILES: dict[str, tuple[Callable[[formats.Points], bytes], Callable[[bytes], object]]] = {
    "CSV": (formats.fred_csv, _csv_cells),
    "CSV, US dates": (partial(formats.fred_csv, day_format="%m/%d/%Y"), _csv_cells),
    "JSON": (formats.fred_json, json.loads),
    "xlsx": (formats.xlsx, _xlsx_cells),
    "xlsx, % cells": (partial(formats.xlsx, percentages=True), _xlsx_cells),
}
_YEARS = 70
_OTHER_SERIES = [f"R{number}" for number in range(31)]  # which fill an upload's 16 MB


def measure(options: Options) -> Result:
    with rigged(options) as rig:
        return {
            "rows": [timed(case) for case in cases(rig)],
            "page_adds_ms": {one.name: _page_adds(rig, one) for one in rig.samples[:3]},
        }


def cases(rig: Rig) -> Iterator[Case]:
    yield from (page(rig, sample) for sample in (rig.decision, rig.statement, rig.minutes))
    yield page(rig, rig.limit, tags=MOST_TAGS)
    yield nested_page(rig, MOST_TAGS - 100)
    yield from (pdf(rig, sample) for sample in rig.samples)
    yield from (rate_file(rig, _YEARS, name) for name in RATE_FILES)
    content = formats.long_csv(_points(rig, _YEARS), _OTHER_SERIES)
    yield _rates_case(rig, "CSV, many series", "Limit", content, _csv_cells)


def page(rig: Rig, sample: Sample, **size: int) -> Case:
    content = formats.web_page(sample.text, **size).encode()
    return _statement_case(rig, "HTML", sample, content, LexborHTMLParser)


def nested_page(rig: Rig, depth: int) -> Case:
    content = ("<div>" * depth + rig.statement.text).encode()
    return _statement_case(rig, "HTML, all nested", rig.statement, content, LexborHTMLParser)


def pdf(rig: Rig, sample: Sample) -> Case:
    return _statement_case(rig, "PDF", sample, formats.printed(sample.text), _pdf_pages)


def rate_file(rig: Rig, years: int, name: str) -> Case:
    write, parse = RATE_FILES[name]
    return _rates_case(rig, name, f"{years} years daily", write(_points(rig, years)), parse)


def _points(rig: Rig, years: int) -> formats.Points:
    return formats.daily_rates(years, RELEASED, rig.statement.history[-1])


def _statement_case(
    rig: Rig, feature: str, sample: Sample, content: bytes, parse: Callable[[bytes], object]
) -> Case:
    calls: dict[str, Call] = {
        LIBRARY: partial(parse, content),
        PYTHON: lambda: clean_statement(statement_text(content)),
        HTTP: partial(rig.uncached.connection.post, "/read/statement", content),
    }
    return _case(feature, sample.name, content, calls, rig.command("predict", sample, content))


def _rates_case(
    rig: Rig, feature: str, name: str, content: bytes, parse: Callable[[bytes], object]
) -> Case:
    calls: dict[str, Call] = {
        LIBRARY: partial(parse, content),
        PYTHON: partial(parse_rates, content),
        HTTP: partial(rig.uncached.connection.post, "/read/rates", content),
    }
    command = [*rig.command("predict", rig.statement, rates=content), f"--released={RELEASED}"]
    return _case(feature, name, content, calls, command)


def _case(
    feature: str, name: str, content: bytes, calls: dict[str, Call], command: list[str]
) -> Case:
    label = f"{name}, {len(content) / 1e3:,.0f} kB"
    return Case(feature, label, floors.copying_ms(len(content)), calls, command)


def _page_adds(rig: Rig, sample: Sample) -> float:
    post = partial(rig.uncached.connection.post, "/nowcast")
    bodies = {
        "text": sample.body,
        "page": sample.body | {"statement": formats.web_page(sample.text)},
    }
    calls = {name: partial(post, body) for name, body in bodies.items()}
    timings = side_by_side(calls, rounds=20, turn_s=0)
    return timings["page"].p50_ms - timings["text"].p50_ms


def report(result: Result) -> str:
    targets = [
        Target(f"A whole page adds to `/nowcast`: {name}", ms, "at most", 3, " ms")
        for name, ms in result["page_adds_ms"].items()
    ]
    for name in RATE_FILES:
        (row,) = named(result["rows"], name)
        what = f"Reading {_YEARS} years of daily rates: {name}"
        targets.append(Target(what, row["ms"][PYTHON], "at most", 50, " ms"))
    return section(
        "Files",
        "Python and HTTP (the `/read` routes) go from bytes to clean text or to dated rates; the"
        " CLI also makes the nowcast. The libraries are Lexbor, PDFium, `csv`, `json` and calamine."
        " The benchmark writes the files itself, with as much markup as the Board uses.",
        targets_table(targets),
        cases_table(result["rows"]),
    )
