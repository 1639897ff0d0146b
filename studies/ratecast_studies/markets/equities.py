"""Does the FOMC's tone improve forecasts of stock indices?

Every model forecasts the log return, in percent, from each close to HORIZONS trading days later.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tools.sm_exceptions import ModelWarning
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import adfuller
from torch.nn.functional import mse_loss

from ratecast_data.errors import StudyError
from ratecast_model.calibration import Doubles
from ratecast_studies.folds import FOLDS, Mask, cutoff, split
from ratecast_studies.markets.findings import Tables, Test, tests_table
from ratecast_studies.markets.networks import Recurrent, floats, seeded, train
from ratecast_studies.markets.prices import Market
from ratecast_studies.markets.signals import Signals
from ratecast_studies.scores import mean_gain

DOCUMENTS = {("fomc", "statement"), ("fomc", "minutes")}
HORIZONS = (1, 7, 14, 30)

_WINDOW = 30  # trading days, of the signal's mean and of the LSTM's input
_FEWEST_DAYS = 500
_ORDERS = ((0, 0), (1, 0), (1, 1), (1, 2), (2, 1))  # p and q, of ARIMA(p, 1, q)
_CONTESTS = (
    ("arimax", "arima"),
    ("lstm_signal", "lstm"),
    ("arima", "random_walk"),
    ("lstm", "arima"),
)


def study(signals: Signals, markets: list[Market]) -> Tables:
    forecasts, fits = map(pd.concat, zip(*(forecast(signals, m) for m in markets), strict=True))
    cases = [
        (*case, rows)
        for case, rows in forecasts.dropna().groupby(["market", "horizon"], sort=False)
    ]
    return {
        "tests": tests_table(test for case in cases for test in _tests(*case)),
        "scores": pd.DataFrame(row for case in cases for row in _scores(*case)),
        "fits": fits,
    }


def forecast(signals: Signals, market: Market) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's forecasts beside the `actual` return, and each fold's ADF tests and orders."""
    days, level = market.closes.index, 100 * np.log(market.closes)
    returns = level.diff().fillna(0).to_numpy()
    actual = np.column_stack([level.shift(-horizon) - level for horizon in HORIZONS])
    resolved = days.to_series().shift(-max(HORIZONS))
    forecasts, fits = [], []
    for year, documents in signals.of("fomc", "statement", "minutes"):
        past, own = split(year, days, resolved)
        if past.sum() < _FEWEST_DAYS or not own.any():
            continue
        known = int(days.searchsorted(pd.Timestamp(cutoff(year))))
        signal = _daily(signals, documents, market)
        arimas = {order: _arima(returns[:known], order) for order in _ORDERS}
        by_aic = min(arimas, key=lambda order: arimas[order].aic)
        by_bic = min(arimas, key=lambda order: arimas[order].bic)
        models = {
            "random_walk": np.zeros_like(actual[own]),
            "arima": _filtered(arimas[by_bic], returns)[own],
            "arima_by_aic": _filtered(arimas[by_aic], returns)[own],
            "arimax": _filtered(_arima(returns[:known], by_bic, signal), returns, signal)[own],
            # The same network from the same seed, so that only the signal differs.
            "lstm": _lstm(returns, 0 * signal, actual, past, own),
            "lstm_signal": _lstm(returns, signal, actual, past, own),
        }
        index = pd.MultiIndex.from_product([days[own], HORIZONS], names=["day", "horizon"])
        columns = {name: part.ravel() for name, part in {"actual": actual[own], **models}.items()}
        naive_error = np.abs(returns[1:known]).mean()
        forecasts.append(pd.DataFrame(columns, index).assign(naive_error=naive_error))
        fits.append(
            {
                "market": market.name,
                "fold": year,
                "adf_p_level": _adf(level.to_numpy()[:known]),
                "adf_p_difference": _adf(returns[1:known]),
                "order_by_aic": "({}, 1, {})".format(*by_aic),
                "order_by_bic": "({}, 1, {})".format(*by_bic),
            }
        )
    if not forecasts:
        raise StudyError(
            f"{market.name} needs {_FEWEST_DAYS + max(HORIZONS)} closes before 1 January of one of"
            f" {', '.join(map(str, FOLDS))}, and closes and FOMC documents after it"
        )
    return pd.concat(forecasts).reset_index().assign(market=market.name), pd.DataFrame(fits)


def _daily(signals: Signals, documents: pd.DataFrame, market: Market) -> Doubles:
    """The latest scores known at each close, and their recent mean: (days, 2 * scores)."""
    arrived = signals.standardised(documents).groupby(market.arrival(documents)).last()
    latest = arrived.reindex(range(len(market.closes))).ffill().fillna(0)
    return np.hstack([latest, latest.rolling(_WINDOW, 1).mean()])


def _regressors(days: int, signal: Doubles | None) -> Doubles:
    """At each close, for the next day's return: a drift, and the signal."""
    drift = np.ones((days, 1))
    return drift if signal is None else np.hstack([drift, signal[:days]])


def _arima(returns: Doubles, order: tuple[int, int], signal: Doubles | None = None) -> Any:
    regressors = _regressors(len(returns) - 1, signal)
    model = SARIMAX(returns[1:], regressors, (order[0], 0, order[1]), concentrate_scale=True)
    with warnings.catch_warnings():
        # Returns are nearly white, so AR and MA roots cancel and the likelihood is flat.
        warnings.simplefilter("ignore", ModelWarning)
        return model.fit(disp=False, cov_type="none", low_memory=True)


def _filtered(fit: Any, returns: Doubles, signal: Doubles | None = None) -> Doubles:
    """From every close, with the fitted parameters fixed and the signal held: (days, HORIZONS)."""
    regressors = _regressors(len(returns), signal)
    model = fit.model.clone(returns[1:], exog=regressors[:-1])
    filtered = model.filter(fit.params, return_ssm=True)
    mean = regressors @ fit.params[: regressors.shape[1]]
    state, steps = filtered.predicted_state, []
    for _ in range(max(HORIZONS)):
        steps.append(mean + filtered.design[0, :, 0] @ state)
        state = filtered.transition[..., 0] @ state
    return np.asarray(np.cumsum(steps, 0)[np.array(HORIZONS) - 1].T)


def _lstm(returns: Doubles, signal: Doubles, actual: Doubles, past: Mask, own: Mask) -> Doubles:
    daily = np.pad(np.c_[returns / returns[past].std(), signal], ((_WINDOW - 1, 0), (0, 0)))
    windows = sliding_window_view(daily, _WINDOW, 0).transpose(0, 2, 1)
    mean, spread = actual[past].mean(0), actual[past].std(0)
    with seeded():
        predict = train(
            Recurrent(daily.shape[1], len(HORIZONS)),
            mse_loss,
            [floats(windows[past])],
            floats((actual[past] - mean) / spread),
            epochs=10,
            batch=int(past.sum()) // 32,  # as many steps for a short history as for a long one
            held_out=int(0.15 * past.sum()),
        )
    return np.asarray(mean + spread * predict(floats(windows[own])))


def _adf(series: Doubles) -> float:
    return float(adfuller(series, maxlag=10, result_object=True).pvalue)


def _scores(market: str, horizon: int, rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for model in rows.columns.drop(["market", "day", "horizon", "actual", "naive_error"]):
        error = rows[model] - rows.actual
        yield {
            "market": market,
            "horizon": horizon,
            "model": model,
            "mse": (error**2).mean(),
            "mape": 100 * np.expm1(error / 100).abs().mean(),
            "mase": (error.abs() / rows.naive_error).mean(),
            # No change counts as a rise, so the random walk scores what "always up" does.
            "direction": ((rows[model] >= 0) == (rows.actual >= 0)).mean(),
        }


def _tests(market: str, horizon: int, rows: pd.DataFrame) -> Iterator[Test]:
    for model, rival in _CONTESTS:
        ours, theirs = (((rows[name] - rows.actual) ** 2).to_numpy() for name in (model, rival))
        # Forecasts overlap for the horizon, and the signal persists for weeks beyond it.
        gain = mean_gain(100 * (theirs - ours) / theirs.mean(), lags=horizon + _WINDOW)
        yield f"{model} against {rival}", market, f"{horizon}-day", gain
