"""Simple forecasts to beat. Each is fitted on one bank and one kind of document."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from ratecast_data.labels import Example
from ratecast_data.names import DIRECTIONS
from ratecast_data.rates import trends
from ratecast_model.calibration import Doubles
from ratecast_studies.forecasts import TARGETS, Row

# Past documents, their one-hot outcomes and new documents -> probabilities for the new ones.
Baseline = Callable[[list[Example], Doubles, list[Example]], Doubles]


def class_frequencies(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    return _normalised(np.tile(outcomes.sum(0) + 1, (len(new), 1)))


def decision_counts(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    return _normalised(_decision(new) @ (_decision(past).T @ outcomes + 1))


def tfidf(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    known = words.fit_transform(example.document.text for example in past)
    return _logistic(known, outcomes, words.transform(example.document.text for example in new))


def rate_trends(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    return _logistic(_trends(past), outcomes, _trends(new))


def decision_trends(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    return _logistic(_decision_and_trends(past), outcomes, _decision_and_trends(new))


def decision_trends_yield(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    known = np.c_[_decision_and_trends(past), [_spread(e.fittable_yield, e) for e in past]]
    asked = np.c_[_decision_and_trends(new), [_spread(e.two_year_yield, e) for e in new]]
    return _logistic(known, outcomes, asked)


def _logistic(known: Doubles, outcomes: Doubles, asked: Doubles) -> Doubles:
    model = LogisticRegression(max_iter=1000).fit(known, outcomes.argmax(1))
    probabilities: Doubles = model.predict_proba(asked) @ np.eye(3)[model.classes_]
    return probabilities


def _decision(examples: list[Example]) -> Doubles:
    """The true decision, which the served model has to read from the text."""
    one_hot: Doubles = np.eye(3)[[1 + example.move for example in examples]]
    return one_hot


def _trends(examples: list[Example]) -> Doubles:
    return np.array([trends(example.history) for example in examples])


def _decision_and_trends(examples: list[Example]) -> Doubles:
    return np.hstack([_decision(examples), _trends(examples)])


def _spread(two_year_yield: float | None, example: Example) -> float:
    return 0.0 if two_year_yield is None else 2 * math.tanh(two_year_yield - example.history[-1])


def _normalised(counts: Doubles) -> Doubles:
    shares: Doubles = counts / counts.sum(1, keepdims=True)
    return shares


BASELINES: dict[str, Baseline] = {
    baseline.__name__: baseline
    for baseline in (
        class_frequencies,
        tfidf,
        rate_trends,
        decision_counts,
        decision_trends,
        decision_trends_yield,
    )
}


def baseline_rows(past: list[Example], new: list[Example]) -> Iterator[Row]:
    """Every baseline for decision statements, and class frequencies for the rest."""

    def group(example: Example) -> tuple[str, str, bool]:
        return example.document.bank, example.document.kind, example.is_decision

    for key in dict.fromkeys(map(group, new)):
        asked = [example for example in new if group(example) == key]
        names = BASELINES if asked[0].is_decision else ["class_frequencies"]
        for target in TARGETS:
            known = [e for e in past if group(e) == key and getattr(e, target)]
            outcomes = np.eye(3)[[DIRECTIONS.index(getattr(e, target)) for e in known]]
            for name in names:
                forecasts = BASELINES[name](known, outcomes, asked)
                for example, row in zip(asked, forecasts, strict=True):
                    yield example.document.id, name, target, *row
