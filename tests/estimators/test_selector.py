import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from finmr import SubmodularSelector


@parametrize_with_checks([SubmodularSelector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_selection_equals_that_of_a_run(loans, train_run):
    selector = SubmodularSelector(4).set_output(transform="pandas")
    kept = selector.fit_transform(loans.drop(columns="default"), loans["default"])
    assert (
        set(kept)
        == set(train_run(loans, max_features=4).summary["selected"])
        == {"debt", "age", "purpose", "arrears"}
    )
    assert selector.dropped_["loan_id"].startswith("an id")
    assert np.isnan(selector.su_[0]) and selector.order_[0] == 1


def test_three_classes_in_a_grid_search():
    X, y = load_wine(return_X_y=True)
    X = np.c_[np.random.default_rng(0).normal(size=(len(y), 20)), X]
    steps = make_pipeline(SubmodularSelector(), StandardScaler(), LogisticRegression())
    search = GridSearchCV(steps, {"submodularselector__max_features": [1, 4]}, cv=3)
    search.fit(X, np.array(["a", "b", "c"])[y])
    assert search.best_score_ > 0.9
    assert search.best_estimator_[0].order_.min() >= 20


def test_invalid_parameter_error_names_the_parameter():
    with pytest.raises(ValueError, match="max_features"):
        SubmodularSelector(0).fit([[1], [2]], [0, 1])


@pytest.mark.parametrize("scale", [1, 1000, 1e-6])
def test_selection_follows_the_weights_at_any_scale(scale):
    """Feature 0 predicts the label in the heavy rows, and feature 1 in the many light ones."""
    rng = np.random.default_rng(0)
    X, is_heavy = rng.normal(size=(3000, 3)), np.arange(3000) < 600
    y = np.where(is_heavy, X[:, 0], X[:, 1]) + rng.normal(size=3000) > 0
    weights = np.where(is_heavy, 50.0, 1.0)
    expected = SubmodularSelector(1).fit(X, y, weights)
    actual = SubmodularSelector(1).fit(X, y, weights * scale)
    assert SubmodularSelector(1).fit(X, y).order_.tolist() == [1]
    assert actual.order_.tolist() == [0]
    assert actual.su_ == pytest.approx(expected.su_)
