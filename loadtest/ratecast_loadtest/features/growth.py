"""Time and memory at ten times the usual size."""

import sys
from collections.abc import Callable

from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.features import files, requests
from ratecast_loadtest.features.cases import PYTHON, Case, Rig, milliseconds, rigged, run
from ratecast_loadtest.load import section
from ratecast_loadtest.report import figure, table

_SCALES = (1, 10)
_CASES: tuple[Callable[[Rig, int], Case], ...] = (
    lambda rig, scale: requests.nowcast(rig, rig.statement.times(scale)),
    lambda rig, scale: requests.redline(rig, rig.statement.times(scale)),
    lambda rig, scale: files.page(rig, rig.statement.times(scale), tags=1_700 * scale),
    lambda rig, scale: files.nested_page(rig, 1_700 * scale),
    lambda rig, scale: files.pdf(rig, rig.statement.times(scale)),
    lambda rig, scale: files.rate_file(rig, 7 * scale, "CSV"),
    lambda rig, scale: files.rate_file(rig, 7 * scale, "JSON"),
    lambda rig, scale: files.rate_file(rig, 7 * scale, "xlsx"),
)
# The kernel's count for a child starts from its parent's peak, so the child reads its own.
_THEN_PEAK = (
    "import os, sys; from ratecast.cli import main; assert main(sys.argv[1:]) == 0;"
    " from ratecast_loadtest.harness import peak_resident_mb; print(peak_resident_mb(os.getpid()))"
)


def measure(options: Options) -> Result:
    with rigged(options) as rig:
        return {"rows": [_row([make(rig, scale) for scale in _SCALES]) for make in _CASES]}


def _row(cases: list[Case]) -> Result:
    times = milliseconds({case.input: case.calls[PYTHON] for case in cases})
    outputs = (run(sys.executable, "-c", _THEN_PEAK, *case.command) for case in cases)
    return {
        "feature": cases[0].feature,
        "input": cases[0].input,
        "ms": [times[case.input] for case in cases],
        "peak_mb": [float(output.split()[-1]) for output in outputs],
    }


def report(result: Result) -> str:
    def line(row: Result) -> list[object]:
        (usual, tenfold), (peak, higher) = row["ms"], row["peak_mb"]
        growth = f"{figure(tenfold / usual)}x"
        return [
            row["feature"],
            row["input"],
            usual,
            tenfold,
            growth,
            peak,
            f"{higher - peak:+z.1f}",
        ]

    return section(
        "Ten times the size",
        "Time is that of the Python call. Memory is the peak of the whole CLI process.",
        table(
            ("Feature", "Usual input", "ms", "Tenfold, ms", "Growth", "MB", "Tenfold, MB"),
            map(line, result["rows"]),
        ),
    )
