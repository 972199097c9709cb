"""Feature weights, k, calibration and the held-out accuracy."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from finmr.portfolio.features import FeatureNames, FeatureValues
from finmr.portfolio.model.feature_weights import _LeaveOneOutLoss
from finmr.portfolio.model.rating_model import TrainingLoans
from finmr.portfolio.training import procedure

RATINGS = np.array([*"ABCD"])


def generate_loans(loan_count, seed, noise=0.0):
    """The rating depends on `rate` alone, and D has 3% of the loans."""
    rng = np.random.default_rng(seed)
    loans = pd.DataFrame(rng.lognormal(size=(loan_count, 5))).add_prefix("noise_")
    loans["region"] = rng.choice([*"abcdefghij"], loan_count)
    loans["rate"] = rng.normal(size=loan_count)
    latent = loans["rate"] + noise * rng.normal(size=loan_count)
    return loans.assign(rating=RATINGS[np.digitize(latent / np.hypot(1, noise), [-0.5, 0.6, 1.9])])


def rate_loans(portfolio, loans):
    portfolio.add(loans.assign(id=range(len(loans))), "id")
    return portfolio.to_frame()


def test_tuning_ignores_irrelevant_features(create_portfolio):
    train, test = generate_loans(400, 0), generate_loans(2_000, 1)
    tuned, paper = create_portfolio(train), create_portfolio(train, paper=True)
    assert tuned.summary().settings.selected_features[0] == "rate"
    for portfolio, low, high in (tuned, 0.95, 1), (paper, 0, 0.75):
        accuracy = np.mean(rate_loans(portfolio, test)["rating"] == test["rating"])
        assert low < accuracy <= high
        assert portfolio.training.held_out.accuracy == pytest.approx(accuracy, abs=0.07)


def test_probabilities_add_up_to_the_rating_frequencies(create_portfolio):
    train, test = generate_loans(800, 0, noise=0.7), generate_loans(10_000, 1, noise=0.7)
    portfolio = create_portfolio(train)
    probabilities = rate_loans(portfolio, test).iloc[:, 2:]
    assert portfolio.summary().settings.k > 1
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(
        probabilities.mean(), train["rating"].value_counts(normalize=True)[RATINGS], rtol=0.2
    )


@pytest.mark.slow
def test_model_is_independent_of_row_and_column_order(create_portfolio):
    train = generate_loans(70, 0, noise=0.5)
    first, second = (
        create_portfolio(t, allow_ratings="D") for t in (train, train.iloc[::-1, ::-1])
    )
    assert first.summary().settings.parameters == second.summary().settings.parameters
    assert first.training.held_out == second.training.held_out


@pytest.mark.slow
def test_retrain_keeps_a_fixed_k_and_the_paper_option(create_portfolio):
    portfolio = create_portfolio(generate_loans(100, 0), k=5, paper=True, allow_ratings="D")
    portfolio.retrain()
    assert portfolio.summary().settings.parameters.weights is None
    portfolio.retrain(paper=False)
    settings = portfolio.summary().settings
    assert (settings.k, settings.selected_features[0]) == (5, "rate")


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("customer_id", {}),
        ("customer_id", {"drop": ["customer_id"]}),
        ("household", {"group": "household"}),
        (None, {}),
    ],
)
def test_held_out_accuracy_is_at_chance_for_repeated_customers(create_portfolio, column, options):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(rng.normal(size=(120, 3))).add_prefix("x")
    loans = customers.assign(rating=rng.choice(RATINGS, 120)).loc[np.repeat(range(120), 3)]
    if column:  # otherwise the rows are exact duplicates
        loans[column] = loans.index * 37 + 1000
        loans["x0"] += rng.normal(scale=0.01, size=len(loans))
    portfolio = create_portfolio(loans, paper=True, **options)
    assert portfolio.training.group_column == column
    assert portfolio.training.held_out.accuracy < 0.4
    portfolio.retrain()
    assert portfolio.training.held_out.accuracy < 0.4


@pytest.mark.slow
def test_identical_rows_of_a_discrete_table_are_independent(create_portfolio):
    rng = np.random.default_rng(0)
    cells = rng.integers(5, size=(200, 2))
    loans = pd.DataFrame(np.array([*"vwxyz"])[cells], columns=["sector", "product"])
    ratings = rng.choice(RATINGS, (5, 5))[cells[:, 0], cells[:, 1]]
    assert create_portfolio(loans.assign(rating=ratings)).training.held_out.accuracy > 0.95


def test_held_out_labels_reach_neither_screening_nor_tuning(create_portfolio, monkeypatch):
    screened_rows, tuned_counts = [], []
    screen, tune = procedure.screen_with_labels, procedure.tune_hyperparameters

    def record_screening(screening, rows, labels):
        screened_rows.append(set(rows))
        return screen(screening, rows, labels)

    def record_tuning(training, k):
        tuned_counts.append(len(training))
        return tune(training, k)

    monkeypatch.setattr(procedure, "screen_with_labels", record_screening)
    monkeypatch.setattr(procedure, "tune_hyperparameters", record_tuning)
    create_portfolio(generate_loans(40, 0), allow_ratings=RATINGS)
    assert tuned_counts == list(map(len, screened_rows)) == [40] + 5 * [32]
    assert not set.intersection(*screened_rows)


def test_loss_and_gradient_match_brute_force():
    rng = np.random.default_rng(0)
    points, labels, groups = rng.normal(size=(90, 3)), rng.integers(3, size=90), np.arange(90) // 2
    values = FeatureValues(points, np.empty((90, 0), object))
    training = TrainingLoans(FeatureNames(("a", "b", "c"), ()), values, labels, 3, groups)

    def compute_expected_loss(log_weights):
        differences = (points[:, None] - points) * np.exp(log_weights)[[0, 1, 1]]
        votes = np.exp(-(differences**2).sum(axis=2)) * (groups[:, None] != groups)
        fractions = (votes * (labels[:, None] == labels)).sum(axis=1) / votes.sum(axis=1)
        return -np.log(fractions + 0.02 * np.bincount(labels)[labels] / 90).sum()

    weights = np.array([0.7, 1.6])
    loss, gradient = _LeaveOneOutLoss([points[:, :1], points[:, 1:]], training)._evaluate_loss(
        weights
    )
    assert loss == pytest.approx(compute_expected_loss(np.log(weights)), rel=1e-4)
    np.testing.assert_allclose(
        gradient, approx_fprime(np.log(weights), compute_expected_loss), 1e-3
    )


@pytest.mark.slow
def test_weak_feature_is_selected_among_noise_features(create_portfolio):
    train = generate_loans(3_000, 0, noise=1.5)
    assert create_portfolio(train).summary().settings.selected_features[0] == "rate"


@pytest.mark.slow
def test_lending_club_grades(create_portfolio, public_data):
    loans = pd.read_csv(public_data / "LoanStats_2016Q2.csv", dtype=str).dropna(subset="grade")
    later = loans.filter(regex="^(out_prncp|total_pymnt|total_rec|last_)|recover|loan_status")
    loans = loans.drop(columns=["id", "sub_grade", *later]).rename(columns={"grade": "rating"})
    test = loans.sample(frac=0.25, random_state=0)
    actual = rate_loans(create_portfolio(loans.drop(test.index)), test)
    assert np.mean(actual["rating"].to_numpy() == test["rating"]) >= 0.95
    for rating, count in test["rating"].value_counts().items():
        # The tolerance is one Poisson standard deviation of the observed count.
        assert actual[f"p_{rating}"].sum() == pytest.approx(count, abs=np.sqrt(count))
