import numpy as np
import pytest
from sklearn import metrics

from ratecast_studies import scores


def forecasts(n, skill, seed=0, classes=3):
    random = np.random.default_rng(seed)
    y = np.eye(3)[np.random.default_rng(n).integers(classes, size=n)]
    weights = np.exp(skill * y + random.integers(3, size=(n, 3)))  # whole numbers, for ties
    return weights / weights.sum(1, keepdims=True), y


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_equal_scikit_learns_even_with_a_class_absent(classes):
    p, y = forecasts(60, 1, classes=classes)
    actual, labels = y.argmax(1), [0, 1, 2]
    assert {name: float(score(p, y)) for name, score in scores.SCORES.items()} == pytest.approx(
        {
            "Accuracy": metrics.accuracy_score(actual, p.argmax(1)),
            "Macro-F1": metrics.f1_score(actual, p.argmax(1), average="macro"),
            "ROC-AUC": metrics.roc_auc_score(y[:, :classes], p[:, :classes]),
            "Brier": sum(metrics.brier_score_loss(y[:, i], p[:, i]) for i in labels),
            "Log loss": metrics.log_loss(actual, p, labels=labels),
        }
    )


@pytest.mark.parametrize("score", scores.SCORES.values())
def test_samples_scored_together_equal_those_scored_alone(score):
    samples = [forecasts(30, 1, seed) for seed in range(4)]
    together = score(*map(np.stack, zip(*samples, strict=True)))
    np.testing.assert_allclose(together, [score(p, y) for p, y in samples])


def test_errors_that_come_in_runs_widen_the_interval():
    y = np.eye(3)[np.zeros(160, int)]
    wrong = np.arange(160) // 16 % 2
    in_runs, scattered = (
        scores.interval(scores.accuracy, np.eye(3)[order], y)
        for order in (wrong, np.random.default_rng(0).permutation(wrong))
    )
    assert in_runs[0] < scattered[0] < 0.5 < scattered[1] < in_runs[1]


def test_diebold_mariano_tells_skill_from_luck():
    (good, y), (alike, _), (poor, _) = (forecasts(150, *case) for case in ((2, 0), (2, 1), (0, 2)))
    statistic, chance = scores.diebold_mariano(scores.brier, good, poor, y)
    assert statistic > 3
    assert chance < 0.01
    assert scores.diebold_mariano(scores.brier, good, alike, y)[1] > 0.05
    assert scores.diebold_mariano(scores.brier, good, good, y) == (0, 1)
