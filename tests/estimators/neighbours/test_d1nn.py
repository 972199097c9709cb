import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

from finmr.estimators.neighbours import d1nn_search
from finmr.estimators.neighbours.d1nn import D1NNClassifier
from finmr.support.errors import FinmrError


@pytest.mark.parametrize(
    ("min_span", "feature_count", "window_count"),
    [(2, 6, 10), (0, 3, 6), (2, 2, 1), (9, 1, 1), (range(4), 6, 21 + 15 + 10 + 6), ((2, 2), 6, 10)],
)
def test_window_count(min_span, feature_count, window_count):
    assert D1NNClassifier(min_span).fit(np.eye(2, feature_count), [0, 1]).n_windows_ == window_count


@pytest.mark.parametrize("k", [1, 4])
def test_equals_a_scikit_learn_classifier_per_window(k):
    rng = np.random.default_rng(0)
    X, queries = rng.lognormal(size=(3000, 7)), rng.lognormal(size=(100, 7))
    y = (X[:, 2] + rng.normal(size=3000)).clip(0, 2).astype(int)
    scaler = MinMaxScaler().fit(X)
    votes = [
        KNeighborsClassifier(k, algorithm="kd_tree")
        .fit(scaler.transform(X)[:, i : j + 1], y)
        .predict_proba(scaler.transform(queries)[:, i : j + 1])
        for i in range(7)
        for j in range(i, 7)
    ]
    probabilities = D1NNClassifier(0, k).fit(X, y).predict_proba(queries)
    assert probabilities == pytest.approx(np.mean(votes, axis=0), abs=1e-12)


@pytest.mark.parametrize("k", [1, 3])
def test_ties_across_many_blocks(k):
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 5, (4000, 8)), rng.integers(0, 3, 4000)
    queries = rng.integers(0, 5, (30, 8)) + (rng.random((30, 8)) < 0.2) / 2
    votes = np.zeros((30, 3))
    for i in range(8):
        for j in range(i + 2, 8):
            distances = ((queries[:, None] - X)[..., i : j + 1] ** 2).sum(axis=2)
            kth_distance = np.sort(distances)[:, [k - 1]]
            nearer, tied = distances < kth_distance, distances == kth_distance
            tie_fraction = (k - nearer.sum(axis=1)) / tied.sum(axis=1)
            votes += (nearer + tied * tie_fraction[:, None]) @ np.eye(3)[y]
    probabilities = D1NNClassifier(2, k).fit(X / 10, y).predict_proba(queries / 10)
    assert probabilities == pytest.approx(votes / (21 * k), abs=1e-12)


COLUMN_GENERATORS = [
    lambda rng, row_count: rng.normal(size=row_count),
    lambda rng, row_count: rng.lognormal(0, 4, row_count),
    lambda rng, row_count: -rng.lognormal(0, 2, row_count).round(),
    lambda rng, row_count: rng.integers(0, rng.choice([1, 2, 5, 40]), row_count),
    lambda rng, row_count: (rng.random(row_count) < 0.3) * rng.integers(0, 10**4, row_count),
    lambda rng, row_count: rng.integers(0, 2, row_count) * 1e4 + rng.integers(0, 50, row_count),
]


def compute_brute_force_votes(X, y, query, min_span, k):
    """Use no scaling, so that integer distances tie exactly."""
    feature_count, squares, votes = X.shape[1], (X - query) ** 2, []
    for i in range(feature_count):
        for j in range(i + min(min_span, feature_count - 1), feature_count):
            distances = squares[:, i : j + 1].sum(axis=1)
            kth_distance = np.partition(distances, k - 1)[k - 1]
            nearer, tied = distances < kth_distance, distances == kth_distance
            votes.append(np.bincount(y, nearer + tied * (k - nearer.sum()) / tied.sum()))
    return np.mean(votes, axis=0) / k


@given(st.integers(0, 10**6), st.integers(0, 3), st.sampled_from([1, 1, 2, 20]))
def test_loan_like_columns_in_many_blocks_equal_brute_force(seed, min_span, k):
    rng = np.random.default_rng(seed)
    row_count, feature_count = rng.integers(300, 3000), rng.integers(1, 12)
    table = np.column_stack(
        [rng.choice(COLUMN_GENERATORS)(rng, row_count + 6) for _ in range(feature_count)]
    ).astype(float)
    table = (table.clip(-2e4, 2e4) * 64).round() / 64
    X, queries = table[:row_count], np.vstack([table[row_count - 2 :], table[-1] * 3 + 1])
    y = np.unique(rng.geometric(rng.choice([0.1, 0.7]), row_count), return_inverse=True)[1]
    model = D1NNClassifier(min_span, k, scale=False).fit(X, y)
    expected = [compute_brute_force_votes(X, y, query, min_span, k) for query in queries]
    assert model.predict_proba(queries) == pytest.approx(np.array(expected), abs=1e-12)


@pytest.mark.parametrize("k", [1, 3])
def test_mixed_scales_recompute_bounds_and_stay_exact(k, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 9)) * 100.0 ** (np.arange(9) // 3), rng.integers(0, 2, 3000)
    bounded_queries, compute_lower_bounds = [], d1nn_search.compute_lower_bounds
    monkeypatch.setattr(
        d1nn_search,
        "compute_lower_bounds",
        lambda *args: bounded_queries.extend(args[-2]) or compute_lower_bounds(*args),
    )
    probabilities = D1NNClassifier(0, k, scale=False).fit(X, y).loo_proba()
    assert len(bounded_queries) > 1.5 * len(X)
    for row in range(0, 3000, 150):
        expected = compute_brute_force_votes(np.delete(X, row, 0), np.delete(y, row), X[row], 0, k)
        assert probabilities[row] == pytest.approx(expected, abs=1e-12)


def test_differences_below_float32_precision_are_resolved():
    X = [[0.0], [1e9], [1e9 + 1], [1e9 + 3]]
    model = D1NNClassifier().fit(X, list("abcd"))
    assert model.predict([[1e9 + 0.4], [1e9 + 1.9], [1e9 + 2.1]]).tolist() == list("bcd")


def test_rounding_differences_tie():
    model = D1NNClassifier().fit([[0.0], [0.1 + 0.2], [0.3], [1.0]], list("abcd"))
    assert model.predict_proba([[0.3]]).tolist() == [[0, 0.5, 0.5, 0]]


def test_rounding_differences_tie_among_repeated_values():
    rng = np.random.default_rng(0)
    integers, y = rng.integers(0, 6, (640, 5)), rng.integers(0, 3, 600)
    decimals = np.where(
        rng.random(integers.shape) < 0.5, integers / 10, integers * 0.1
    )  # 3 * 0.1 != 3 / 10
    expected = [
        compute_brute_force_votes(integers[:600], y, query, 0, 1) for query in integers[600:]
    ]
    probabilities = D1NNClassifier(0).fit(decimals[:600], y).predict_proba(decimals[600:])
    assert probabilities == pytest.approx(np.array(expected), abs=1e-12)


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([2, 4, 1000]), st.booleans())
def test_leave_one_out_equals_refitting(seed, k, level_count, scale):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, level_count, (14, 4)) / 10, rng.choice(list("aaabbbc"), 14)
    model = D1NNClassifier(1, k, scale=scale).fit(X, y)
    probabilities, winners = model.loo_proba(), model.loo_predict()
    for row in range(14):
        refitted = D1NNClassifier(1, k, scale=scale).fit(np.delete(X, row, 0), np.delete(y, row))
        is_known_class = np.isin(model.classes_, refitted.classes_)
        assert probabilities[row, is_known_class] == pytest.approx(
            refitted.predict_proba(X[[row]])[0], abs=1e-12
        )
        assert winners[row] == refitted.predict(X[[row]])[0]


def test_leave_one_out_requires_more_than_k_rows():
    with pytest.raises(FinmrError, match="more than 1"):
        D1NNClassifier().fit([[1.0]], [0]).loo_proba()
