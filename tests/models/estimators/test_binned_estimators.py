import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from finmr import AdditiveClassifier, FinmrError, ScorecardClassifier, WoeEncoder


@pytest.mark.slow
@parametrize_with_checks([WoeEncoder(), ScorecardClassifier(), AdditiveClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table(loans):
    return loans.drop(columns="default"), loans["default"]


def test_woe_is_the_log_odds_ratio_of_each_bin(table):
    X, y = table
    encoder = WoeEncoder().set_output(transform="pandas")
    woe, is_event = encoder.fit_transform(X, y), y == "yes"
    assert list(woe) == list(X) and encoder.event_label_ == "yes"
    assert woe.loan_id.abs().max() < 0.01
    for name in "debt", "purpose", "arrears":
        rates = is_event.groupby(woe[name]).mean()
        expected = np.log(rates / (1 - rates) * (~is_event).sum() / is_event.sum())
        assert rates.index.to_numpy() == pytest.approx(expected.to_numpy(), rel=0.2, abs=0.05)
    totals = encoder.bins_.groupby("feature")[["row_count", "event_count"]].sum()
    assert (totals == [len(X), is_event.sum()]).all(axis=None)
    unseen = encoder.transform(X[:1].assign(debt=np.nan, purpose="new"))
    assert unseen[["debt", "purpose"]].to_numpy().tolist() == [[0, 0]]


def test_constraints_are_given_by_column_name_or_index():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(100, size=4000), "code": rng.integers(6, size=4000)})
    y = rng.logistic(size=4000) < (X.x / 50 - 1) ** 2 * 3 + X.code % 2 - 2
    encoder = WoeEncoder(
        max_bins=4, monotone={0: "increasing"}, special={"x": [7]}, categorical=[1]
    )
    bins = encoder.fit(X, y).bins_
    ranges = bins.query("feature == 'x' and type == 'range'")
    assert 1 < len(ranges) <= 4 and ranges.woe.is_monotonic_increasing
    assert bins.query("bin == '7'").row_count.tolist() == [(X.x == 7).sum()]
    assert "range" not in set(bins.query("feature == 'code'").type)
    with pytest.raises(FinmrError, match="monotone names 'z'"):
        WoeEncoder(monotone={"z": "increasing"}).fit(X, y)


def test_scorecard_is_logistic_regression_on_the_woe(table):
    X, y = table
    model = ScorecardClassifier(points_to_double=400).fit(X, y)
    assert {"debt", "age", "purpose", "arrears"} <= set(model.features_)
    woe = WoeEncoder().fit_transform(X[model.features_], y)
    expected = LogisticRegression(tol=1e-8).fit(woe, y).predict_proba(woe)
    assert model.predict_proba(X) == pytest.approx(expected, abs=0.003)


def test_points_sum_over_the_bins_and_follow_the_scale(table):
    X, y = table
    y = y.map({"yes": "bad", "no": "good"})
    model = ScorecardClassifier(base_score=500, base_odds=10).fit(X[["purpose"]], y)
    points = model.compute_points(X[["purpose"]])
    bad, good = model.predict_proba(X[["purpose"]]).T
    assert points == pytest.approx(500 + 20 * np.log2(good / bad / 10))
    car_points = model.bins_.query("bin == 'car'").points.item()
    assert set(points[X.purpose == "car"]) == {model.base_points_ + car_points} == {points.min()}


@pytest.mark.parametrize("classifier", [ScorecardClassifier, AdditiveClassifier])
def test_identifiers_and_protected_columns_need_use(table, classifier):
    X, y = table
    is_male = (y == "yes") ^ (np.random.default_rng(0).random(len(y)) < 0.3)
    X = X.assign(gender=np.where(is_male, "male", "female"))
    dropped = classifier().fit(X, y).dropped_
    assert "protected" in dropped["gender"] and "an id" in dropped["loan_id"]
    assert "gender" in classifier(use=["gender"]).fit(X, y).features_


def test_additive_model_finds_a_pair_without_main_effects():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 4)), columns=list("abcd"))
    log_odds = 1.5 * np.sign(X.a * X.b) + np.abs(X.c) - 2
    y = rng.logistic(size=6000) < log_odds
    model = AdditiveClassifier().fit(X[:4000], y[:4000])
    actual = model.decision_function(X[4000:])
    assert {"a", "b"} in list(map(set, model.pairs_))
    assert roc_auc_score(y[4000:], actual) > roc_auc_score(y[4000:], log_odds[4000:]) - 0.04
    total = model.compute_contributions(X[4000:]).sum(axis=1) + model.intercept_
    assert total.to_numpy() == pytest.approx(actual)
