"""The report's plots."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve
from statsmodels.stats.proportion import proportion_confint

from ratecast_data.names import BANKS, DIRECTIONS
from ratecast_model.calibration import Doubles
from ratecast_studies.forecasts import TARGETS
from ratecast_studies.results import Results
from ratecast_studies.scores import arrays
from ratecast_studies.tables import select

_COLOURS = {"down": "#0072B2", "stable": "#777777", "up": "#D55E00"}
_BINS = (0.05, 0.2, 0.5, 0.8, 0.95)  # most forecasts are near 0 or 1
_LIMITS = (-0.03, 1.03)

# Draws one class, from its probabilities and whether it happened.
Curve = Callable[[Any, Doubles, Doubles, str], None]


def draw(results: Results) -> None:
    rows = select(results.statements(), model="served")
    figures = {
        "reliability": _panels(rows, _reliability, "Forecast probability", "Share that happened"),
        "roc": _panels(rows, _roc, "False positive rate", "True positive rate"),
        "precision_recall": _panels(rows, _precision_recall, "Recall", "Precision"),
        "losses": _losses(results["losses"]),
    }
    for name, figure in figures.items():
        figure.savefig(results.folder / f"{name}.png", dpi=80, metadata={"Software": None})


def _panels(rows: pd.DataFrame, curve: Curve, x_label: str, y_label: str) -> Figure:
    figure = Figure((12, 3.7), layout="constrained")
    panels = figure.subplots(1, 4, sharey=True)
    for axes, (target, bank) in zip(panels, product(TARGETS, BANKS), strict=True):
        p, y = arrays(select(rows, target=target, bank=bank))
        for index in np.flatnonzero(y.any(0)):
            curve(axes, p[:, index], y[:, index], DIRECTIONS[index])
        if curve is not _precision_recall:
            axes.plot((0, 1), (0, 1), ":", color="black", linewidth=0.8)
        title = f"{bank.upper()}, {target.replace('_', ' ')}"
        axes.set(title=title, xlabel=x_label, xlim=_LIMITS, ylim=_LIMITS)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), frameon=False, fontsize=9)
    panels[0].set_ylabel(y_label)
    return figure


def _reliability(axes: Any, p: Doubles, happened: Doubles, direction: str) -> None:
    bins = pd.DataFrame({"p": p, "happened": happened}).groupby(np.digitize(p, _BINS))
    forecast, counts, sizes = bins.p.mean(), bins.happened.sum(), bins.size()
    colour, label = _COLOURS[direction], f"{direction} ({happened.sum():.0f} cases)"
    axes.vlines(forecast, *proportion_confint(counts, sizes, method="wilson"), colour, alpha=0.3)
    axes.scatter(forecast, counts / sizes, 12 * sizes**0.5, colour, label=label)


def _roc(axes: Any, p: Doubles, happened: Doubles, direction: str) -> None:
    false, true, _ = roc_curve(happened, p)
    label = f"{direction} (area {auc(false, true):.2f})"
    axes.plot(false, true, color=_COLOURS[direction], label=label)


def _precision_recall(axes: Any, p: Doubles, happened: Doubles, direction: str) -> None:
    precision, recall, _ = precision_recall_curve(happened, p)
    label = f"{direction} (average precision {average_precision_score(happened, p):.2f})"
    axes.step(recall, precision, where="post", color=_COLOURS[direction], label=label)


def _losses(losses: pd.DataFrame) -> Figure:
    figure = Figure((12, 2.8), layout="constrained")
    tasks = losses.groupby("task", sort=False)
    for axes, (task, rows) in zip(figure.subplots(1, len(tasks)), tasks, strict=True):
        for fold, line in rows.groupby("fold"):
            axes.plot(line.step, line.loss, label=str(fold), linewidth=1.2)
        phase = "Pretraining" if task == "next_token" else "Fine-tuning"
        axes.set(title=task.replace("_", " "), xlabel=f"{phase} step")
    figure.axes[0].set_ylabel("Cross-entropy")
    figure.axes[0].legend(title="Fold", frameon=False)
    return figure
