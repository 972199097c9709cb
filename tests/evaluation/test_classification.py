import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as oracle

from finmr.evaluation.classification import (
    compute_class_metrics,
    compute_confusion_matrix,
    compute_decision_metrics,
)


@settings(max_examples=15)
@given(st.integers(0, 9999), st.integers(2, 5), st.integers(1, 5))
def test_metrics_match_scikit_learn(seed, class_count, predicted_class_count):
    rng = np.random.default_rng(seed)
    actual = np.arange(100) % class_count
    predicted = rng.integers(0, min(predicted_class_count, class_count), 100)
    pair, weights = (actual, predicted), {"sample_weight": rng.random(100)}
    matrix = compute_confusion_matrix(*pair, weights["sample_weight"], class_count)
    assert matrix == pytest.approx(oracle.confusion_matrix(*pair, **weights))
    macro = oracle.precision_recall_fscore_support(
        *pair, average="macro", zero_division=0, **weights
    )
    assert compute_decision_metrics(matrix) == pytest.approx(
        {
            "accuracy": oracle.accuracy_score(*pair, **weights),
            "balanced_accuracy": oracle.balanced_accuracy_score(*pair, **weights),
            **dict(zip(["precision", "recall", "f1"], macro, strict=False)),
        }
    )
    by_class = oracle.precision_recall_fscore_support(*pair, zero_division=np.nan, **weights)
    np.testing.assert_allclose(compute_class_metrics(matrix), by_class[:3])


def test_absent_class_is_excluded_from_macro_averages():
    matrix = compute_confusion_matrix(np.array([0, 1]), np.array([0, 1]), class_count=3)
    assert np.isnan(compute_class_metrics(matrix).f1[2])
    assert set(compute_decision_metrics(matrix).values()) == {1}
