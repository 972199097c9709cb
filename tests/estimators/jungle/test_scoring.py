import numpy as np
import pytest

from finmr.estimators.jungle.classifier import WeightedDecisionJungle


def follow_paths(graph, X):
    total = 0
    for root, depth in zip(graph.roots, graph.depths, strict=True):
        nodes = np.full(len(X), root)
        for _ in range(depth):
            features, is_missing_right = np.divmod(graph.tests[nodes], 2)
            values = np.nan_to_num(X[np.arange(len(X)), features], nan=np.nan)
            sides = np.where(np.isnan(values), is_missing_right, values > graph.thresholds[nodes])
            nodes = graph.children[nodes, sides]
        total = total + graph.leaves[nodes - len(graph.tests)]
    return total / len(graph.roots)


@pytest.mark.parametrize(
    ("max_width", "max_depth", "min_samples_leaf"),
    [(2, 9, 1), (48, 1, 5), (48, 14, 5), (600, 16, 1), (48, 3, 5000)],
)
def test_row_sets_reach_the_leaves_of_each_path(max_width, max_depth, min_samples_leaf):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(11_000, 4))
    X[:, 3] = X[:, 3].round()
    X[::5, 0], X[::7, 1], X[::11, 1], X[3000::13, 2] = np.nan, np.inf, -np.inf, np.nan
    y = (np.isnan(X[:, 0]) + (X[:, 1] > 0) + rng.integers(3, size=len(X))) % 3
    model = WeightedDecisionJungle(
        n_dags=3, max_width=max_width, max_depth=max_depth, min_samples_leaf=min_samples_leaf
    )
    model.set_params(random_state=0).fit(X[:3000], y[:3000])
    expected = follow_paths(model.graph_, X)
    for row_count in 1, 31, 33, 8192, 8193, len(X):
        np.testing.assert_array_equal(model.unweighted_proba(X[:row_count]), expected[:row_count])
    assert model.graph_.is_valid(4)
