"""Simple forecasts to beat. Each is fitted on one bank, and knows the true decision."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression

from ratecast_data.labels import Example
from ratecast_data.rates import trends
from ratecast_model.calibration import Doubles

# Past statements, their one-hot outcomes and new statements -> probabilities for the new ones.
Baseline = Callable[[list[Example], Doubles, list[Example]], Doubles]


def class_frequencies(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    return _normalised(np.tile(outcomes.sum(0) + 1, (len(new), 1)))


def decision_counts(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    return _normalised(_decisions(new) @ (_decisions(past).T @ outcomes + 1))


def decision_and_trends(past: list[Example], outcomes: Doubles, new: list[Example]) -> Doubles:
    def features(examples: list[Example]) -> Doubles:
        return np.hstack([_decisions(examples), [trends(e.history) for e in examples]])

    model = LogisticRegression().fit(features(past), outcomes.argmax(1))
    probabilities: Doubles = model.predict_proba(features(new)) @ np.eye(3)[model.classes_]
    return probabilities


BASELINES: dict[str, Baseline] = {
    baseline.__name__: baseline
    for baseline in (class_frequencies, decision_counts, decision_and_trends)
}


def _decisions(examples: list[Example]) -> Doubles:
    one_hot: Doubles = np.eye(3)[1 + np.sign([example.decision_bp or 0 for example in examples])]
    return one_hot


def _normalised(counts: Doubles) -> Doubles:
    shares: Doubles = counts / counts.sum(1, keepdims=True)
    return shares
