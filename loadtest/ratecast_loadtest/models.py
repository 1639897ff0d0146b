"""Both Hyena presets against Longformer-base and ModernBERT-base, from 128 to 32,768 tokens."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from ratecast.nowcaster import SHIPPED_BUNDLE
from ratecast_export.bundle import load_bundle
from ratecast_export.timing import matmul_ceiling
from ratecast_loadtest import contenders
from ratecast_loadtest.bench import Options, Result
from ratecast_loadtest.report import Target, figure, table, targets_table
from ratecast_loadtest.sweep import sweep

COMPACT, PAPER = "Hyena, compact", "Hyena, paper size"
LONGFORMER, MODERNBERT = "Longformer-base", "ModernBERT-base"
SERVED, STOCK, TUNED = "as served", "stock", "tuned"

_PAPER_LENGTH = 2000
_ROUNDS = {128: 3, 512: 3, _PAPER_LENGTH: 5, 4096: 3, 8192: 3, 32_768: 3}
_LIMIT_S = 15


def measure(options: Options) -> Result:
    compact, threads = load_bundle(options.model or SHIPPED_BUNDLE), torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        paper = Path(folder, "paper")
        contenders.write_untrained("paper", compact, paper)
        builders = {
            (COMPACT, SERVED): partial(contenders.hyena, compact.folder, None),
            (PAPER, SERVED): partial(contenders.hyena, paper, threads),
        }
        rivals: dict[str, Callable[[bool], contenders.Contender]] = {
            LONGFORMER: partial(contenders.longformer, options.longformer),
            MODERNBERT: contenders.modernbert,
        }
        for network, build in rivals.items():
            builders |= {(network, way): partial(build, way == TUNED) for way in (STOCK, TUNED)}
        ceiling = matmul_ceiling()
        rows = sweep(builders, _ROUNDS, _LIMIT_S)
    return {
        "threads": threads,
        "limit_s": _LIMIT_S,
        "ceiling_flops": max(ceiling, matmul_ceiling()),
        "rows": rows,
    }


def targets(result: Result) -> list[Target]:
    paper = _cell(result, PAPER, SERVED, _PAPER_LENGTH)
    if paper is None:
        return []
    found = []
    for setup, bound in ((STOCK, 8), (TUNED, 2)):
        if rival := _cell(result, LONGFORMER, setup, _PAPER_LENGTH):
            what = f"{setup.capitalize()} Longformer over paper-size Hyena, 2,000 tokens"
            found.append(Target(what, rival["p50_ms"] / paper["p50_ms"], "at least", bound, "x"))
    what = "Paper-size Hyena's share of the matmul ceiling"
    return [*found, Target(what, _share(result, paper), "at least", 50, "%")]


def report(result: Result) -> str:
    rows = result["rows"]
    networks = {row["network"]: row for row in rows}.values()
    ceiling = f"{figure(result['ceiling_flops'] / 1e9)} GFLOP/s on {result['threads']} threads"
    return "\n\n".join(
        [
            targets_table(targets(result)),
            table(
                ("Network", "Parameters", "Weights"),
                ((row["network"], f"{row['parameters']:,}", row["weights"]) for row in networks),
            ),
            "**Networks of like size:** each rival's time over paper-size Hyena's.",
            _ratios(result, PAPER),
            "**The shipped network,** which is far smaller: each rival's time over its time.",
            _ratios(result, COMPACT),
            "**p50 in milliseconds**",
            _grid(result, rows, lambda cell: cell["p50_ms"]),
            "**p99 in milliseconds, and samples.** Under a hundred samples, it is the slowest.",
            _grid(result, rows, lambda cell: f"{figure(cell['p99_ms'])} ({cell['samples']:,})"),
            "**Peak resident megabytes,** with weights and libraries",
            _grid(result, rows, lambda cell: cell["peak_mb"]),
            f"**Share of the matmul ceiling,** {ceiling}",
            _grid(result, rows, lambda cell: f"{_share(result, cell):.0f}%"),
            f"*max*: longer than the network reads. *limit*: a pass would take over"
            f" {result['limit_s']} s, so it was not run.",
        ]
    )


def _ratios(result: Result, hyena: str) -> str:
    def ratio(cell: Result) -> str:
        ours = _cell(result, hyena, SERVED, cell["tokens"])
        return f"{figure(cell['p50_ms'] / ours['p50_ms'])}x" if ours else ""

    return _grid(result, [row for row in result["rows"] if row["setup"] != SERVED], ratio)


def _grid(result: Result, rows: list[Result], show: Callable[[Result], object]) -> str:
    lengths = sorted({cell["tokens"] for row in result["rows"] for cell in row["cells"]})

    def line(row: Result) -> list[object]:
        missing = lengths[len(row["cells"]) :]
        reasons = ("*max*" if tokens > row["max_tokens"] else "*limit*" for tokens in missing)
        return [label(row), *map(show, row["cells"]), *reasons]

    return table(("Tokens", *(f"{tokens:,}" for tokens in lengths)), map(line, rows))


def label(row: Result) -> str:
    return str(row["network"]) + ("" if row["setup"] == SERVED else f", {row['setup']}")


def _cell(result: Result, network: str, setup: str, tokens: int) -> Result | None:
    (row,) = (row for row in result["rows"] if (row["network"], row["setup"]) == (network, setup))
    return next((cell for cell in row["cells"] if cell["tokens"] == tokens), None)


def _share(result: Result, cell: Result) -> float:
    return float(100 * cell["flops"] / (cell["p50_ms"] / 1e3) / result["ceiling_flops"])
