"""Both classifiers against a brute force in exact fractions, and their shared guarantees."""

import json
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from finmr.estimators.neighbours.d1nn import D1NNClassifier
from finmr.estimators.neighbours.knn import RatingKNN
from finmr.estimators.neighbours.rows import find_unique_rows
from finmr.support.errors import FinmrError

MODELS = [D1NNClassifier(), D1NNClassifier((0, 1), 3), RatingKNN(), RatingKNN(7, search="kd_tree")]


def compute_exact_votes(distances, y, k):
    kth_distance = sorted(distances)[k - 1]
    nearer, tied = distances < kth_distance, distances == kth_distance
    tie_fraction = Fraction(k - int(nearer.sum()), int(tied.sum()))
    return np.array(
        [int(sum(nearer[y == c])) + tie_fraction * int(sum(tied[y == c])) for c in np.unique(y)]
    )


@st.composite
def draw_table(draw):
    """Draw integers for the oracle, and the same values as shifted decimals for the model."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    row_count, feature_count = draw(st.integers(5, 90)), draw(st.integers(1, 6))
    integers = rng.integers(
        0, rng.choice([1, 2, 4, 7, 1000], feature_count), (row_count + 5, feature_count)
    )
    integers[-1] += rng.integers(-3, 4, feature_count)
    decimals = (integers + draw(st.sampled_from([0, 7, 199_900]))) / draw(
        st.sampled_from([1, 10, 100])
    )
    y = rng.integers(0, draw(st.integers(1, 4)), row_count)
    return (
        integers[:row_count].astype(object),
        integers[row_count:].astype(object),
        decimals[:row_count],
        decimals[row_count:],
        y,
    )


@given(
    draw_table(),
    st.sets(st.integers(0, 4), min_size=1, max_size=2),
    st.integers(1, 4),
    st.booleans(),
)
def test_d1nn_equals_exact_brute_force(table, spans, k, scale):
    rows, integer_queries, X, queries, y = table
    feature_count = rows.shape[1]
    weights = [Fraction(1, r * r if scale and r else 1) for r in np.ptp(rows, axis=0)]
    windows = [
        (i, j)
        for s in spans
        for i in range(feature_count)
        for j in range(i + min(s, feature_count - 1), feature_count)
    ]
    model = D1NNClassifier(sorted(spans), k, scale=scale).fit(X, y)
    for query, probabilities, label in zip(
        integer_queries, model.predict_proba(queries), model.predict(queries), strict=True
    ):
        squares = (rows - query) ** 2 * weights
        votes = sum(
            compute_exact_votes(squares[:, i : j + 1].sum(axis=1), y, k) for i, j in windows
        )
        assert probabilities == pytest.approx((votes / (k * len(windows))).astype(float), abs=1e-12)
        assert label == np.unique(y)[votes.argmax()]


@given(draw_table(), st.integers(1, 5), st.sampled_from(["scan", "kd_tree"]))
def test_knn_equals_exact_brute_force(table, k, search):
    rows, integer_queries, X, queries, y = table
    variances = len(rows) * (rows**2).sum(axis=0) - rows.sum(axis=0) ** 2
    weights = [Fraction(1, variance or 1) for variance in variances]
    model = RatingKNN(k, search=search, smoothing=0).fit(X, y)
    for query, probabilities, label in zip(
        integer_queries, model.predict_proba(queries), model.predict(queries), strict=True
    ):
        distances = ((rows - query) ** 2 * weights).sum(axis=1)
        votes = compute_exact_votes(distances, y, k)
        assert probabilities == pytest.approx((votes / k).astype(float), abs=1e-12)
        assert (
            label == min((min(distances[y == c]), c) for c in np.unique(y)[votes == max(votes)])[1]
        )


@parametrize_with_checks([D1NNClassifier(), RatingKNN(), RatingKNN(4)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_result_is_independent_of_row_order_threads_and_batch(model):
    rng = np.random.default_rng(0)
    X, queries = rng.integers(0, 5, (2, 3000, 7)) / 10
    y, order = rng.integers(0, 3, 3000), rng.permutation(3000)
    expected = clone(model).set_params(n_jobs=1).fit(X, y).predict_proba(queries)
    other = clone(model).set_params(n_jobs=3).fit(X[order], y[order])
    assert np.array_equal(other.predict_proba(queries), expected)
    assert np.array_equal(other.predict_proba(queries[17:18]), expected[17:18])


def test_result_is_identical_with_jit_disabled():
    script = """
import json
import numpy as np
from finmr.estimators.neighbours.d1nn import D1NNClassifier
from finmr.estimators.neighbours.knn import RatingKNN
rng = np.random.default_rng(0)
X, y = rng.integers(0, [3, 4, 9, 50, 3], (90, 5)) / 10, rng.integers(0, 3, 80)
results = [D1NNClassifier(1, k).fit(X[:80], y).predict_proba(X[78:]) for k in (1, 3)]
results.append(D1NNClassifier().fit(X[:15], y[:15]).loo_proba())
for search in ("scan", "kd_tree", "octree"):
    results.append(RatingKNN(4, search=search).fit(X[:80, 1:4], y).predict_proba(X[78:, 1:4]))
many = rng.integers(0, 30, (310, 3)) / 10
results.append(RatingKNN(5, search="scan").fit(many[:300], many[:300, 0] > 1).predict(many[300:]))
results = [result.tolist() for result in results]
"""
    compiled = {}
    exec(script, compiled)
    interpreted = subprocess.check_output(
        [
            sys.executable,
            "-W",
            "error::RuntimeWarning",
            "-c",
            script + "print(json.dumps(results))",
        ],
        env={**os.environ, "NUMBA_DISABLE_JIT": "1"},
    )
    assert json.loads(interpreted) == compiled["results"]


@pytest.mark.parametrize("model", [D1NNClassifier(), RatingKNN()], ids=repr)
def test_grid_search_on_a_frame_with_text_labels(model):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=list("abc"))
    y = np.where(frame.a > 0, "bad", "good")
    step = type(model).__name__.lower()
    grid = GridSearchCV(make_pipeline(StandardScaler(), model), {f"{step}__n_neighbors": [1, 3]})
    assert grid.fit(frame, y).best_score_ > 0.8


@pytest.mark.parametrize("model", [D1NNClassifier(), RatingKNN()], ids=repr)
@pytest.mark.parametrize("size", [1e-200, 1.0, 1e200])
def test_extreme_magnitudes(model, size):
    model.fit(np.array([[1.0], [2.0], [4.0]]) * size, ["a", "b", "c"])
    assert model.predict(np.array([[0.0], [2.2], [9.0]]) * size).tolist() == ["a", "b", "c"]
    assert model.predict_proba([[1e300]]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (D1NNClassifier(-1), "min_span"),
        (D1NNClassifier(1.5), "min_span"),
        (D1NNClassifier([]), "min_span"),
        (D1NNClassifier(n_neighbors=0), "n_neighbors"),
        (RatingKNN(3), "Lower n_neighbors"),
        (RatingKNN(search="ball"), "search"),
        (RatingKNN(search="octree"), "needs 3 features"),
        (RatingKNN(smoothing=-1), "smoothing"),
        (RatingKNN(n_jobs=0), "n_jobs"),
    ],
)
def test_invalid_parameter_error_names_the_parameter(model, message):
    with pytest.raises(FinmrError, match=message):
        model.fit([[0.0], [1.0]], [0, 1])


def test_find_unique_rows_matches_numpy():
    rows = np.random.default_rng(0).integers(0, 3, (500, 4)) / 7
    unique_indices, inverse = find_unique_rows(rows)
    assert np.array_equal(rows[unique_indices][inverse], rows)
    assert len(unique_indices) == len(np.unique(rows, axis=0))
