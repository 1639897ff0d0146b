"""The README's chart: latency against length, from a result of the `models` suite."""

from pathlib import Path

from matplotlib.figure import Figure

from ratecast_loadtest.bench import Result
from ratecast_loadtest.models import COMPACT, LONGFORMER, MODERNBERT, PAPER, STOCK, label

_COLOURS = {COMPACT: "#009e73", PAPER: "#0072b2", LONGFORMER: "#d55e00", MODERNBERT: "#8a8a8a"}


def draw(result: Result, path: Path) -> None:
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes = figure.subplots()
    for row in sorted(result["rows"], key=lambda row: -row["cells"][0]["p50_ms"]):
        random = ", random weights" if row["weights"] == "random" else ""
        axes.loglog(
            [cell["tokens"] for cell in row["cells"]],
            [cell["p50_ms"] for cell in row["cells"]],
            "o--" if row["setup"] == STOCK else "o-",
            color=_COLOURS[row["network"]],
            markersize=4,
            label=f"{label(row)}\n{row['parameters'] / 1e6:.3g}M parameters{random}",
        )
    lengths = sorted({cell["tokens"] for row in result["rows"] for cell in row["cells"]})
    axes.set_xticks(lengths, [f"{tokens:,}" for tokens in lengths])
    axes.yaxis.set_major_formatter(lambda ms, _: f"{ms / 1e3:g} s" if ms >= 1e3 else f"{ms:g} ms")
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("tokens")
    machine = result["machine"]
    title = f"One forward pass, median: float32, {machine['cores']} cores of {machine['processor']}"
    axes.set_title(title, loc="left")
    figure.legend(loc="outside right center", frameon=False, labelspacing=1.1)
    figure.savefig(path, dpi=130, metadata={"Software": None})
