import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from finmr.estimators.neighbours.knn import RatingKNN

SEARCHES = ["scan", "kd_tree", "octree"]


@pytest.mark.parametrize("search", ["auto", *SEARCHES])
def test_paper_table_1(sample_data, search):
    train = pd.read_csv(sample_data / "rated_loans_train.csv")
    loans = pd.read_csv(sample_data / "rated_loans_validation.csv")
    ratings, expected = train.pop("rating"), loans.pop("rating")
    model = RatingKNN(search=search).fit(train, ratings)
    predicted = model.predict(loans)
    assert (predicted == expected).sum() == 17
    assert f1_score(expected, predicted, average=None).round(2).tolist() == [1, 0.86, 0.8, 1, 1, 1]
    assert np.sort(model.predict_proba(loans)[0]) == pytest.approx([0.055] * 5 + [0.722], abs=1e-3)


@pytest.mark.parametrize(("feature_count", "k"), [(1, 1), (3, 5), (20, 60)])
@pytest.mark.parametrize("search", ["scan", "kd_tree"])
def test_equals_scikit_learn_without_ties(feature_count, k, search):
    rng = np.random.default_rng(0)
    X, queries = np.split(
        rng.lognormal(size=(2200, feature_count)) * rng.uniform(1, 99, feature_count), [2000]
    )
    y = rng.integers(0, 4, 2000)
    reference = make_pipeline(StandardScaler(), KNeighborsClassifier(k)).fit(X, y)
    model = RatingKNN(k, search=search).fit(X, y)
    assert model.predict_proba(queries) == pytest.approx(
        (reference.predict_proba(queries) * k + 0.125) / (k + 0.5)
    )
    second, first = np.sort(reference.predict_proba(queries))[:, -2:].T
    assert np.array_equal(
        model.predict(queries)[first > second], reference.predict(queries)[first > second]
    )


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from([2, 6, 15, 10**6]))
def test_searches_are_bit_identical(seed, k, level_count):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, level_count, (1500, 3)) / 10, rng.integers(0, 50, 1500)
    queries = rng.integers(-2, 2 * level_count + 2, (100, 3)) / 20
    scan, *trees = (RatingKNN(k, search=s).fit(X, y).predict_proba(queries) for s in SEARCHES)
    assert all(np.array_equal(tree, scan) for tree in trees)


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 9, 100, 256]), st.integers(1, 30))
def test_prefiltered_scan_equals_tree_beyond_float32_precision(seed, k, feature_count):
    rng = np.random.default_rng(seed)
    shape = rng.integers(296, 2000), feature_count
    clusters = rng.integers(0, 2, (shape[0], 1)) * 10.0 ** rng.integers(0, 9)
    table = clusters + rng.lognormal(0, rng.choice([0.5, 6]), shape).round(rng.integers(0, 3))
    X, queries = (
        table[40:],
        np.vstack([table[:45], table[:5] * 1e4, np.full(feature_count, -1e300)]),
    )
    y = rng.integers(0, 5, len(X))
    scan, tree = (RatingKNN(k, search=s).fit(X, y) for s in ("scan", "kd_tree"))
    assert np.array_equal(scan.predict_proba(queries), tree.predict_proba(queries))
    assert np.array_equal(scan.predict(queries), tree.predict(queries))


@pytest.mark.parametrize(
    ("shape", "choices"),
    [((18, 3), {"scan"}), ((20_000, 3), {"kd_tree", "octree"}), ((2000, 40), {"scan"})],
)
def test_automatic_search(shape, choices):
    X = np.random.default_rng(0).normal(size=shape)
    assert RatingKNN().fit(X, X[:, 0] > 0).search_ in choices


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([4, 30, 1000]))
def test_nearest_row_breaks_tied_vote(seed, k, level_count):
    rng = np.random.default_rng(seed)
    # Permuted columns have equal scales, so integer distances give the exact order.
    X = rng.permuted(np.tile(rng.integers(0, level_count, (300, 1)), 3), axis=0)
    y, queries = rng.permutation(300) % 6, rng.integers(0, level_count, (40, 3))
    distances = ((queries[:, None] - X) ** 2).sum(axis=2)
    expected = [
        min(range(6), key=lambda c: (-probabilities[c].round(12), row[y == c].min(), c))
        for probabilities, row in zip(
            RatingKNN(k).fit(X, y).predict_proba(queries), distances, strict=True
        )
    ]
    for search in SEARCHES:
        order = rng.permutation(300)
        model = RatingKNN(k, search=search).fit(X[order] / 10, y[order])
        assert model.predict(queries / 10).tolist() == expected
        assert model.predict_proba(queries / 10).argmax(axis=1).tolist() == expected


def test_without_standardization_distance_is_euclidean():
    rng = np.random.default_rng(0)
    X, queries = np.split(rng.normal(size=(600, 3)) * [1, 5, 0.1], [500])
    y = rng.integers(0, 3, 500)
    actual = RatingKNN(5, standardize=False, smoothing=0).fit(X, y).predict_proba(queries)
    assert actual == pytest.approx(KNeighborsClassifier(5).fit(X, y).predict_proba(queries))
