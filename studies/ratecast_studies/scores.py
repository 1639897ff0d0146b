"""Scores of probability forecasts in time order, their intervals, and tests between them.

`p` holds probabilities and `y` the one-hot outcomes, both (..., documents, 3). Each score keeps the
leading axes, so one call scores every bootstrap sample: scikit-learn's would take minutes.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from arch.bootstrap import CircularBlockBootstrap
from numpy.typing import NDArray
from scipy.stats import rankdata
from statsmodels.regression.linear_model import OLS

from ratecast_data.names import DIRECTIONS
from ratecast_model.calibration import Doubles
from ratecast_studies.forecasts import PROBABILITIES

Score = Callable[[Doubles, Doubles], Doubles]

BLOCK = 8  # statements: about a year
SAMPLES = 1000


class Estimate(NamedTuple):
    """With its 95% interval, and a two-sided test against zero."""

    n: int
    estimate: float
    low: float
    high: float
    statistic: float
    p: float


def arrays(rows: pd.DataFrame) -> tuple[Doubles, Doubles]:
    """`p` and `y`, from forecasts that have an `outcome` column."""
    return rows[PROBABILITIES].to_numpy(), np.eye(3)[list(map(DIRECTIONS.index, rows.outcome))]


def accuracy(p: Doubles, y: Doubles) -> Doubles:
    return np.asarray((p.argmax(-1) == y.argmax(-1)).mean(-1))


def macro_f1(p: Doubles, y: Doubles) -> Doubles:
    """Over the classes that occur or are predicted."""
    chosen = np.eye(3)[p.argmax(-1)]
    return _mean_ratio(2 * (chosen * y).sum(-2), (chosen + y).sum(-2))


def roc_auc(p: Doubles, y: Doubles) -> Doubles:
    """Each class that occurs against the rest, by the Mann-Whitney statistic."""
    positives = y.sum(-2)
    wins = (rankdata(p, axis=-2) * y).sum(-2) - positives * (positives + 1) / 2
    return _mean_ratio(wins, positives * (y.shape[-2] - positives))


def brier(p: Doubles, y: Doubles) -> Doubles:
    return np.asarray(((p - y) ** 2).sum(-1).mean(-1))


def log_loss(p: Doubles, y: Doubles) -> Doubles:
    return np.asarray(-np.log((p * y).sum(-1).clip(np.finfo(float).eps)).mean(-1))


SCORES: dict[str, Score] = {
    "Accuracy": accuracy,
    "Macro-F1": macro_f1,
    "ROC-AUC": roc_auc,
    "Brier": brier,
    "Log loss": log_loss,
}


def interval(score: Callable[..., Doubles], *rows: Doubles, block: int = BLOCK) -> Doubles:
    """The 95% percentile interval. Blocks keep neighbouring rows together."""
    samples = _samples(len(rows[0]), block)
    return np.asarray(np.nanpercentile(score(*(array[samples] for array in rows)), [2.5, 97.5]))


def diebold_mariano(score: Score, p: Doubles, rival: Doubles, y: Doubles) -> tuple[float, float]:
    """The statistic, positive where `p` loses less, and its two-sided p-value."""
    each = (slice(None), None)
    gain = mean_gain(score(rival[each], y[each]) - score(p[each], y[each]))
    return gain.statistic, gain.p


def mean_gain(gains: Doubles, lags: int = BLOCK) -> Estimate:
    """With Newey-West errors. On differences in loss, this is the Diebold-Mariano test."""
    if not gains.any():
        return Estimate(len(gains), 0.0, 0.0, 0.0, 0.0, 1.0)
    fit = OLS(gains, np.ones(len(gains))).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    return coefficient(fit, 0)


def coefficient(fit: Any, index: int) -> Estimate:
    """Of a statsmodels regression."""
    columns = np.column_stack([fit.params, fit.conf_int(), fit.tvalues, fit.pvalues])
    return Estimate(int(fit.nobs), *columns[index].tolist())


@cache
def _samples(documents: int, block: int) -> NDArray[np.int64]:
    bootstrap = CircularBlockBootstrap(block, np.arange(documents), seed=0)
    return np.array([bootstrap.update_indices() for _ in range(SAMPLES)])


def _mean_ratio(top: Doubles, bottom: Doubles) -> Doubles:
    """Over the last axis, leaving out the classes for which it is undefined."""
    return np.asarray(np.ma.divide(top, bottom).mean(-1, keepdims=True).filled(np.nan)[..., 0])
