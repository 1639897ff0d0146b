"""Do minutes move implied volatility, and does their similarity to the last ones pay?"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ratecast_data.errors import StudyError
from ratecast_model.calibration import Doubles
from ratecast_studies.folds import split
from ratecast_studies.markets.findings import Tables, Test, tests_table
from ratecast_studies.markets.networks import Concatenated, TwoBranch, floats, seeded, train
from ratecast_studies.markets.prices import Market
from ratecast_studies.markets.regressions import regress
from ratecast_studies.markets.signals import Signals
from ratecast_studies.scores import interval, mean_gain

DOCUMENTS = {
    ("fomc", "minutes"),
    ("ecb", "minutes"),
    ("ecb", "statement"),
    ("ecb", "press_conference"),
}
WINDOWS = {"press_release": "statement", "press_conference": "press_conference"}
ASSETS = ["OIS_2Y", "DE10Y", "STOXX50", "EURUSD"]

_HOLD = 5  # trading days
_COST = 0.3  # percent of the position, in and out: about one tick of a VIX future
_MINUTES_A_YEAR = 8
_FEWEST_MINUTES = 24
_CONTROLS = ["level", "last_week", "rate"]
_THRESHOLDS = list(product((0.1, 0.2, 0.3, 0.4, 0.5), (0.5, 0.6, 0.7, 0.8, 0.9)))
_CONTESTS = (
    *((network, "base_rate") for network in ("text_only", "concatenated", "two_branch")),
    ("concatenated", "two_branch"),
)

_Fold = tuple[pd.DataFrame, pd.DataFrame]  # the events to learn from, and those to test on


def study(signals: Signals, markets: list[Market], reactions: pd.DataFrame | None) -> Tables:
    """The strategy trades the first market. `reactions` is the ECB's event-study database."""
    events = {market.name: releases(signals, market) for market in markets}
    tests: list[Test] = []
    diagnostics, networks, strategies = [], [], []
    for question, subject, problem in _regressions(signals, events, reactions):
        if fitted := regress(*problem):
            tests += [(question, subject, *effect) for effect in fitted[0].items()]
            diagnostics.append({"question": question, "subject": subject, **fitted[1]})

    for name, rows in events.items():
        rose, chances = rises(rows)
        briers = {model: (p.mean(0) - rose) ** 2 for model, p in chances.items()}
        for model, rival in _CONTESTS:
            gain = mean_gain(briers[rival] - briers[model])
            tests.append(("Brier score saved", name, f"{model} against {rival}", gain))
        for model, p in chances.items():
            by_seed = ((p > 0.5) == rose).mean(1)
            accuracy = by_seed.mean(), *np.percentile(by_seed, [5, 95])
            networks.append((name, model, len(rose), *accuracy, briers[model].mean()))

    traded = trades(events[markets[0].name])
    for name, position in (
        ("similarity", traded.position),
        ("always_short", -np.ones(len(traded))),
    ):
        net = _net(position, traded)
        tests.append(("net return per release", markets[0].name, name, mean_gain(net)))
        sharpe = float(_sharpe(net)), *interval(_sharpe, net)
        strategies.append((name, np.count_nonzero(position), *sharpe))

    minutes = signals.rows.query("tested and kind == 'minutes'")
    return {
        "tests": tests_table(tests),
        "diagnostics": pd.DataFrame(diagnostics),
        "networks": pd.DataFrame(
            networks, columns=["market", "model", "n", "accuracy", "low", "high", "brier"]
        ),
        "strategy": pd.DataFrame(
            strategies, columns=["strategy", "trades", "sharpe", "low", "high"]
        ),
        "thresholds": traded[["fold", "long_up_to", "short_above"]].drop_duplicates(),
        "sharpe_map": pd.DataFrame(
            [(*pair, _sharpe_at(pair, traded)) for pair in _THRESHOLDS],
            columns=["long_up_to", "short_above", "sharpe"],
        ),
        "distances": minutes[["bank", "fold", "released"]].assign(distance=1 - minutes.similarity),
    }


def releases(signals: Signals, market: Market) -> pd.DataFrame:
    """The home bank's minutes, with the market's log changes around each, in percent."""
    bank = "ecb" if market.region == "europe" else "fomc"
    rows = signals.rows[(signals.rows.bank == bank) & (signals.rows.kind == "minutes")]
    if rows.empty:
        raise StudyError(f"{market.name} needs the {bank.upper()}'s minutes in the corpus")
    before, after = market.closes.index.searchsorted(rows.released) - 1, market.arrival(rows)
    inside = (before >= _HOLD) & (after + _HOLD < len(market.closes))
    before, after = before[inside], after[inside]
    level = 100 * np.log(market.closes.to_numpy())
    return rows[inside].assign(
        level=level[before],
        last_week=level[before] - level[before - _HOLD],
        on_release=level[after] - level[before],
        next_week=level[after + _HOLD] - level[after],
        resolved=market.closes.index[after + _HOLD],
    )


def _regressions(
    signals: Signals, events: dict[str, pd.DataFrame], reactions: pd.DataFrame | None
) -> Iterator[tuple[str, str, tuple[pd.DataFrame, str, list[str], list[str]]]]:
    """The question, its subject, and the arguments of `regress`."""
    changes = [f"{score}_change" for score in signals.scores]
    terms = [*signals.scores, *changes, "similarity_rank"]
    for (name, rows), outcome in product(events.items(), ("on_release", "next_week")):
        question = f"change {outcome.replace('_', ' ')}"
        yield question, name, (rows[rows.tested], outcome, terms, _CONTROLS)
    if reactions is None:
        return
    ecb = signals.rows[signals.rows.tested & (signals.rows.bank == "ecb")]
    for (window, kind), asset in product(WINDOWS.items(), ASSETS):
        moves = reactions[reactions.window == window]
        rows = ecb[ecb.kind == kind].merge(moves, left_on="released", right_on="date")
        yield f"ECB {window.replace('_', ' ')}", asset, (rows, asset, changes, ["decision_bp"])


def _folds(events: pd.DataFrame) -> list[_Fold]:
    folds = []
    for year, rows in events.groupby("fold"):
        past, own = split(year, rows.released, rows.resolved)
        if past.sum() >= _FEWEST_MINUTES and own.any():
            folds.append((rows[past], rows[own]))
    if not folds:
        raise StudyError(
            f"no fold has {_FEWEST_MINUTES} minutes with closes before its cut-off, and more after"
        )
    return folds


def rises(events: pd.DataFrame) -> tuple[Doubles, dict[str, Doubles]]:
    """Whether volatility rose in the next week, and each model's chances of it: (seeds, events)."""
    folds = _folds(events)
    chances = [_chances(*fold) for fold in folds]
    rose = np.concatenate([own.next_week > 0 for _, own in folds]).astype(float)
    return rose, {model: np.hstack([fold[model] for fold in chances]) for model in chances[0]}


def _chances(past: pd.DataFrame, own: pd.DataFrame) -> dict[str, Doubles]:
    def scaled(known: Any, asked: Any) -> list[Tensor]:
        scaler = StandardScaler().fit(known)
        return [floats(scaler.transform(rows)) for rows in (known, asked)]

    def loss(logits: Tensor, rose: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, rose.expand_as(logits))

    text = scaled(past.embedding.tolist(), own.embedding.tolist())
    market = scaled(past[_CONTROLS], own[_CONTROLS])
    rose = floats((past.next_week > 0).to_numpy())
    chances = {"base_rate": np.full((1, len(own)), float(rose.mean()))}
    for name, shape, used in (
        ("text_only", Concatenated, 0),
        ("concatenated", Concatenated, len(_CONTROLS)),
        ("two_branch", TwoBranch, len(_CONTROLS)),
    ):
        known, asked = zip(text, (part[:, :used] for part in market), strict=True)
        with seeded():
            network = shape(text[0].shape[1], used)
            predict = train(network, loss, known, rose, epochs=30, batch=len(past))
        chances[name] = expit(predict(*asked))
    return chances


def trades(events: pd.DataFrame) -> pd.DataFrame:
    """Each fold trades at the thresholds that had the best Sharpe ratio before its cut-off."""
    folds = []
    for past, own in _folds(events):
        low, high = _THRESHOLDS[np.argmax([_sharpe_at(pair, past) for pair in _THRESHOLDS])]
        position = _position((low, high), own)
        folds.append(own.assign(long_up_to=low, short_above=high, position=position))
    return pd.concat(folds)


def _position(thresholds: tuple[float, float], events: pd.DataFrame) -> Doubles:
    """Long after minutes that are unlike the last ones, and short after those that repeat them."""
    low, high = thresholds
    rank = events.similarity_rank.to_numpy()
    return np.asarray(1.0 * (rank <= low) - (rank > high))


def _net(position: Doubles, events: pd.DataFrame) -> Doubles:
    return np.asarray(position * 100 * np.expm1(events.next_week / 100) - _COST * abs(position))


def _sharpe(net: Doubles) -> Doubles:
    """Annualised, along the last axis. Never trading scores zero."""
    return np.asarray(_MINUTES_A_YEAR**0.5 * net.mean(-1) / np.maximum(net.std(-1), 1e-9))


def _sharpe_at(thresholds: tuple[float, float], events: pd.DataFrame) -> float:
    return float(_sharpe(_net(_position(thresholds, events), events)))
