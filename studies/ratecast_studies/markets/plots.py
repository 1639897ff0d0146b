"""Each study's plots, from the stored results alone."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ratecast_studies.results import Results


def draw(results: Results, study: str) -> None:
    figure = Figure((12, 4.2), layout="constrained")
    {"equities": _equities, "rates": _rates, "volatility": _volatility}[study](figure, results)
    figure.savefig(results.folder / f"{study}.png", dpi=80, metadata={"Software": None})


def _intervals(axes: Any, rows: pd.DataFrame, value: str, names: pd.Series, series: str) -> None:
    """A line for each name, and on it a dot and an interval for each series."""
    lines, labels = pd.factorize(names)
    groups = rows.assign(line=lines).groupby(series, sort=False)
    for at, (label, group) in enumerate(groups):
        y = group.line + 0.7 * ((at + 0.5) / len(groups) - 0.5)
        axes.hlines(y, group.low, group.high, f"C{at}", alpha=0.6)
        axes.plot(group[value], y, "o", color=f"C{at}", markersize=4, label=label.replace("_", " "))
    axes.set_yticks(range(len(labels)), labels)
    for line in range(0, len(labels), 2):
        axes.axhspan(line - 0.5, line + 0.5, color="0.95", zorder=0)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def _legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def _equities(figure: Figure, results: Results) -> None:
    questions = results["equities_tests"].groupby("question", sort=False)
    for axes, (question, rows) in zip(figure.subplots(1, len(questions)), questions, strict=True):
        _intervals(axes, rows, "estimate", rows.subject, "case")
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=question.replace("_", " "), xlabel="MSE saved, %")
    _legend(figure)


def _rates(figure: Figure, results: Results) -> None:
    scores, axes = results["rates_scores"], figure.subplots()
    _intervals(axes, scores, "accuracy", scores.task + ": " + scores.model, "calls")
    axes.set(xlabel="Accuracy", xlim=(0, 1.01))
    _legend(figure)


def _volatility(figure: Figure, results: Results) -> None:
    history, grid = figure.subplots(1, 2, width_ratios=(3, 2))
    for at, (bank, rows) in enumerate(results["volatility_distances"].groupby("bank")):
        for _, fold in rows.groupby("fold"):
            days = pd.to_datetime(fold.released)
            (line,) = history.semilogy(days, fold.distance, ".-", color=f"C{at}", linewidth=0.8)
        line.set_label(bank.upper())
    history.set(title="Minutes against the last ones: a line for each fold", ylabel="1 - cosine")
    history.legend(frameon=False)

    cells = results["volatility_sharpe_map"]
    sharpe = cells.pivot(index="long_up_to", columns="short_above", values="sharpe")
    limit = max(1, cells.sharpe.abs().max())
    grid.imshow(sharpe, "RdBu", vmin=-1.5 * limit, vmax=1.5 * limit, aspect="auto")
    for (row, column), value in np.ndenumerate(sharpe):
        grid.text(column, row, f"{value:+.2f}", ha="center", va="center")
    grid.set_xticks(range(sharpe.shape[1]), sharpe.columns)
    grid.set_yticks(range(sharpe.shape[0]), sharpe.index)
    grid.set(
        title="Sharpe ratio by threshold, in hindsight",
        xlabel="Short above this similarity rank",
        ylabel="Long up to this similarity rank",
    )
