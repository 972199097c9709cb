from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import finmr

STORED_RUN = Path(__file__).parents[2] / "fixtures" / "run-v1"


def test_training_table_exercises_durations_pairs_and_special_values(mixed_runs):
    model = mixed_runs["woe"].get_model("additive")
    features = {feature.name: feature for feature in model.features}
    assert {"rate", "term", "secured", "o'purpose é"} <= set(features)
    assert features["opened"].duration and features["inquiries"].special_values
    assert model.predictor.pairs


def test_query_matches_predict(database, run_and_model, irregular_loans, assert_same_scores):
    run, model_name = run_and_model
    options = {
        "keep": ["loan id"],
        "model": model_name,
        "reasons": 3,
        "points": True,
        "grades": True,
    }
    actual = database.run_query(run.to_sql(database.dialect, **options), irregular_loans)
    assert_same_scores(actual, run.predict(irregular_loans, **options))


def test_unreadable_cell_makes_only_its_own_row_null(database, mixed_runs, irregular_loans):
    loans = irregular_loans[20:23].assign(issued=["2021-01-01", "01/02/03", "0000-00-00"])
    actual = database.run_query(mixed_runs["woe"].to_sql(database.dialect, reasons=1), loans)
    assert actual.isna().mean(axis=1).tolist() == [0, 1, 0]


def test_missing_column_is_an_error(database, mixed_runs, irregular_loans):
    with pytest.raises(Exception, match="rate"):
        query = mixed_runs["woe"].to_sql(database.dialect)
        database.run_query(query, irregular_loans.drop(columns="rate"))


@pytest.fixture(scope="module")
def dealer_run(tmp_path_factory):
    rng = np.random.default_rng(0)
    dealers, amounts = rng.integers(0, 600, 12_000), rng.normal(size=12_000).round(2)
    log_odds = rng.normal(0, 1.5, 600)[dealers] + amounts + rng.logistic(size=12_000)
    loans = pd.DataFrame({"dealer": [f"D{n}" for n in dealers], "loan\namount": amounts})
    path = tmp_path_factory.mktemp("dealers") / "loans.csv"
    loans.assign(bad=log_odds > 1).to_csv(path, index=False)
    run = finmr.run(path, "bad", output=path.with_name("run"), models="additive")
    return run, loans[:300].assign(
        dealer=loans["dealer"][:300].mask(loans.index[:300] % 7 == 0, "new")
    )


def test_wide_category_and_header_with_a_line_break(database, dealer_run, assert_same_scores):
    run, loans = dealer_run
    query = run.to_sql(database.dialect, reasons=2)
    assert "LEFT JOIN" in query
    assert_same_scores(database.run_query(query, loans), run.predict(loans, reasons=2))


@pytest.mark.parametrize("model_name", ["lr", "svm"])
def test_format_1_run_matches_predict(database, sample_data, model_name, assert_same_scores):
    run, loans = finmr.load(STORED_RUN), pd.read_csv(sample_data / "german_credit.csv")[:200]
    options = {"model": model_name, "reasons": 2, "points": True}
    actual = database.run_query(run.to_sql(database.dialect, **options), loans)
    assert_same_scores(actual, run.predict(loans, **options))
