from dataclasses import replace

import numpy as np
import pandas as pd

from finmr.compare.preprocessing import CrossValidationFold, FeatureMatrix


def prepare_fold(frame, labels, is_test):
    features = FeatureMatrix.from_frame(frame)
    return CrossValidationFold.from_features(features, labels, ~is_test, is_test)


def test_missing_and_infinite_values_take_the_training_median_and_extremes():
    frame = pd.DataFrame({"ratio": [1, 2, 9, np.inf, np.nan, -np.inf, 50, np.inf], "all": np.inf})
    fold = prepare_fold(frame, np.arange(8) % 2, is_test=np.arange(8) >= 6)
    assert fold.train[:, 0].tolist() == [1, 2, 9, 9, 2, 1]
    assert fold.test.tolist() == [[50, 0], [9, 0]]


def test_categories_are_ranked_by_event_rate():
    frame = pd.DataFrame({"job": [*"aaaabbbbcccc", *"abc"]})
    labels = np.array([0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0])
    a, b, c = prepare_fold(frame, labels, np.arange(15) >= 12).test[:, 0]
    assert min(b, c) < a < max(b, c)


def test_smote_preserves_a_value_that_both_neighbours_share():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([-2, 1.7, 8.1], 400), rng.normal(size=400), np.full(400, 0.3)])
    y = (np.arange(400) < 100).astype(int)
    synthetic = CrossValidationFold(X, y, X, np.zeros(3, bool)).apply_smote(0).train[400:]
    assert set(synthetic[:, 0]) == {-2, 1.7, 8.1}
    assert not set(synthetic[:, 1]) & set(X[:, 1])
    assert set(synthetic[:, 2]) == {0.3}


def test_test_rows_do_not_affect_the_training_matrix(make_noise):
    rng = np.random.default_rng(0)
    frame = make_noise(100).mask(make_noise(100, 1) > 1).assign(job=rng.choice(list("abcd"), 100))
    labels, is_test = (rng.random(100) < 0.3).astype(int), np.arange(100) < 30
    original = FeatureMatrix.from_frame(frame)
    modified = replace(original, values=np.where(is_test[:, None], 99.0, original.values))
    expected, actual = (
        CrossValidationFold.from_features(features, y, ~is_test, is_test)
        .apply_smote(0)
        .encode_one_hot()
        for features, y in [(original, labels), (modified, labels ^ is_test)]
    )
    assert np.array_equal(actual.train, expected.train)
    assert np.bincount(actual.labels).tolist() == [(labels[30:] == 0).sum()] * 2
