import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from finmr.estimators.jungle.classifier import WeightedDecisionJungle
from finmr.support.errors import FinmrError
from tests.estimators.jungle.factory import create_jungle

UNREGULARIZED = {
    "n_dags": 1,
    "bagging": False,
    "max_features": 1.0,
    "min_samples_leaf": 1,
    "smoothing": 0,
}


@parametrize_with_checks([WeightedDecisionJungle()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    X, y = make_classification(300, 6, random_state=0)
    grid = {"weighteddecisionjungle__max_width": [2, 8]}
    search = GridSearchCV(make_pipeline(StandardScaler(), create_jungle()), grid, cv=2).fit(X, y)
    assert search.best_score_ > 0.8


def test_nodes_are_shared_and_levels_respect_max_width(table):
    model = create_jungle(max_width=6, max_depth=9).fit(*table)
    graph, node_count = model.graph_, 0
    for root, depth in zip(graph.roots, graph.depths, strict=True):
        level, shared_count = np.array([root]), 0
        for _ in range(depth):
            node_count += len(level)
            edges = [child for parent in level for child in set(graph.children[parent])]
            level, parents = np.unique(edges, return_counts=True)
            shared_count += (parents > 1).sum()
            assert len(level) <= 6
        node_count += len(level)
        assert depth == 9
        assert shared_count > depth
    assert node_count == model.node_count_


@pytest.mark.parametrize("weighted", [False, True])
def test_dag_below_max_width_equals_entropy_tree(weighted):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 12, (3000, 4)).astype(float)
    y = (X[:, 0] + X[:, 1] * (X[:, 2] > 5) + rng.normal(0, 4, 3000)) // 8 % 3
    X[(y == 1) & (rng.random(3000) < 0.3), 0] = np.nan
    weights = rng.integers(1, 3, 3000) if weighted else None
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=3).fit(X, y, weights)
    model = create_jungle(**UNREGULARIZED, max_depth=3).fit(X, y, weights)
    np.testing.assert_allclose(model.unweighted_proba(X), tree.predict_proba(X))
    np.testing.assert_allclose(model.feature_importances_, tree.feature_importances_)


def test_leaves_hold_weighted_class_fractions(table):
    X, y = table
    weights = np.random.default_rng(0).lognormal(size=len(y))
    probabilities = (
        create_jungle(**UNREGULARIZED, max_width=8).fit(X, y, weights).unweighted_proba(X)
    )
    for leaf in np.unique(probabilities, axis=0):
        in_leaf = (probabilities == leaf).all(axis=1)
        np.testing.assert_allclose(
            leaf, np.bincount(y[in_leaf], weights[in_leaf], 3) / weights[in_leaf].sum()
        )


def test_class_weights_follow_equation_2(table, fitted_model):
    X, y = table
    weights = 1 / np.log10(np.bincount(y) + 1)
    np.testing.assert_allclose(fitted_model.class_weights_, weights / weights.sum())
    unweighted = create_jungle(class_weight=None).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(fitted_model.unweighted_proba(X), unweighted)
    scores = weights * unweighted
    np.testing.assert_allclose(
        fitted_model.predict_proba(X), scores / scores.sum(axis=1, keepdims=True)
    )


@pytest.mark.parametrize("threshold", [0.3, 1.0, 2.5])
def test_predict_follows_equation_3(table, threshold):
    X, y = table
    model, counts = create_jungle(threshold=threshold).fit(X, y), np.bincount(y)
    expected = []
    for s in model.unweighted_proba(X) / np.log(counts + 1):
        passing = [j for j in range(3) if all(s[j] / s[m] > threshold for m in {0, 1, 2} - {j})]
        fallback = max(np.argsort(s)[-2:], key=counts.__getitem__)
        expected.append(min(passing, key=counts.__getitem__, default=fallback))
    np.testing.assert_array_equal(model.predict(X), expected)


def test_balanced_and_custom_class_weights(table):
    weights = 1 / np.bincount(table[1])
    balanced = create_jungle(class_weight="balanced").fit(*table)
    np.testing.assert_allclose(balanced.class_weights_, weights / weights.sum())
    custom = create_jungle(class_weight={2: 8}).fit(*table)
    np.testing.assert_allclose(custom.class_weights_, [0.1, 0.1, 0.8])


def test_class_weights_raise_macro_recall():
    X, y = make_classification(6000, 8, weights=[0.93], class_sep=0.6, random_state=0)
    weighted, unweighted = (
        balanced_accuracy_score(y[2000:], model.fit(X[:2000], y[:2000]).predict(X[2000:]))
        for model in (create_jungle(), create_jungle(class_weight=None))
    )
    assert weighted > unweighted


def test_paper_preset():
    model = WeightedDecisionJungle.paper(threshold=2)
    assert (model.n_dags, model.max_width, model.max_depth) == (8, 128, 32)
    assert (model.optimization_steps, model.bagging, model.threshold) == (2048, True, 2)


def test_result_is_independent_of_thread_count_and_batch(table, fitted_model):
    X, y = table
    expected = fitted_model.predict_proba(X)
    for n_jobs in (1, 3):
        np.testing.assert_array_equal(
            create_jungle(n_jobs=n_jobs).fit(X, y).predict_proba(X), expected
        )
    np.testing.assert_array_equal(fitted_model.predict_proba(X[::-3]), expected[::-3])
    np.testing.assert_array_equal(fitted_model.predict_proba(X[7:8]), expected[7:8])
    assert (create_jungle(random_state=1).fit(X, y).predict_proba(X) != expected).any()


def test_result_is_identical_with_jit_disabled(table, tmp_path):
    X, y = table[0][:300], table[1][:300]
    weights = np.where(y == 1, 300.5, 1.0) * np.linspace(1, 2, 300)
    parameters = {"n_dags": 3, "max_width": 5, "max_depth": 6, "random_state": 0}
    np.savez(tmp_path / "in.npz", X=X, y=y, sample_weight=weights)
    script = f"""
import numpy as np
from finmr.estimators.jungle.classifier import WeightedDecisionJungle
data = np.load("in.npz")
model = WeightedDecisionJungle(**{parameters}).fit(**data)
np.savez("out.npz", proba=model.predict_proba(data["X"]), **model.to_arrays())
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    model = WeightedDecisionJungle(**parameters).fit(X, y, weights)
    with np.load(tmp_path / "out.npz") as interpreted:
        np.testing.assert_equal(
            dict(interpreted), model.to_arrays() | {"proba": model.predict_proba(X)}
        )


EDGE_CASE_VALUES = [
    np.nan,
    -np.inf,
    -1e308,
    -1.0,
    0.0,
    5e-324,
    1.0,
    np.nextafter(1, 2),
    1e308,
    np.inf,
]


@pytest.mark.filterwarnings("ignore:.*encountered in reduce")
@given(st.lists(st.integers(0, 2), min_size=len(EDGE_CASE_VALUES), max_size=len(EDGE_CASE_VALUES)))
def test_any_two_distinct_values_are_separable(labels):
    X, y = np.repeat(EDGE_CASE_VALUES, 3)[:, None], np.repeat(labels, 3)
    np.testing.assert_array_equal(create_jungle(**UNREGULARIZED).fit(X, y).predict(X), y)


@pytest.mark.parametrize("threshold", [4.5, 14.5])
def test_unseen_missing_value_follows_larger_branch(threshold):
    X = np.arange(20.0)[:, None]
    assert create_jungle(**UNREGULARIZED).fit(X, X[:, 0] > threshold).predict([[np.nan]]) == [
        threshold < 10
    ]


def test_constant_features_predict_the_prior():
    X = np.column_stack([np.ones(40), np.full(40, np.nan)])
    model = create_jungle(bagging=False).fit(X, np.arange(40) < 10)
    np.testing.assert_allclose(model.unweighted_proba(X[:1]), [[0.75, 0.25]])
    assert not model.feature_importances_.any()


@given(st.integers(0, 10**6), st.booleans())
def test_small_integer_weights_equal_repeated_rows(table, seed, bagging):
    X, y = table[0][:200].round(), table[1][:200]
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 6, 200)
    repeated_indices = rng.permutation(np.repeat(np.arange(200), weights))
    weighted = create_jungle(bagging=bagging).fit(X, y, weights)
    repeated = create_jungle(bagging=bagging).fit(
        X[repeated_indices].astype(np.float32), y[repeated_indices]
    )
    np.testing.assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


@pytest.mark.parametrize("rows_per_cell", [5000, 5e12])
def test_frequency_table_predicts_its_event_rates(rows_per_cell):
    cells = np.indices((3, 4)).reshape(2, -1).T
    rates = np.random.default_rng(0).uniform(0.02, 0.6, 12)
    counts = np.append(rates, 1 - rates) * rows_per_cell
    model = WeightedDecisionJungle(random_state=0)
    model.fit(np.vstack([cells, cells]), np.repeat([1, 0], 12), counts)
    assert model.unweighted_proba(cells)[:, 1] == pytest.approx(rates, abs=0.01)


def test_class_with_zero_weight_gets_zero_probability(table):
    X, y = table
    is_included = y != 2
    expected = np.pad(
        create_jungle().fit(X[is_included], y[is_included]).predict_proba(X), [(0, 0), (0, 1)]
    )
    for scale in (1, 2**-20):
        np.testing.assert_allclose(
            create_jungle().fit(X, y, is_included * scale).predict_proba(X), expected
        )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_dags", 0),
        ("max_width", 1),
        ("max_depth", 2.5),
        ("max_features", 1.5),
        ("focus", 2),
        ("class_weight", {0: -1}),
        ("threshold", np.nan),
        ("n_jobs", 0),
    ],
)
def test_invalid_parameter_error_names_the_parameter(table, name, value):
    with pytest.raises(FinmrError, match=name):
        create_jungle(**{name: value}).fit(*table)


def test_interactions_in_a_wide_table(public_data):
    table = pd.DataFrame(arff.loadarff(public_data / "5year.arff")[0])
    y, X = table.pop("class").to_numpy() == b"1", table
    model = WeightedDecisionJungle(random_state=0).fit(X[::2], y[::2])
    assert roc_auc_score(y[1::2], model.predict_proba(X[1::2])[:, 1]) > 0.9


def test_negative_weights_are_rejected(table):
    with pytest.raises(FinmrError, match="negative"):
        create_jungle().fit(*table, sample_weight=table[1] - 1)
