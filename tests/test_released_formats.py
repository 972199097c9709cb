"""Files that finmr 0.1.1 stored must open whole and give that release's results.

These tests use only documented commands and `finmr.*` names, so that no refactoring changes them.
The fixtures come from `fixtures/release-0.1.1/generate.py`; never regenerate them with newer code.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import finmr

FIXTURES = Path(__file__).parent / "fixtures" / "release-0.1.1"
EXPECTED = FIXTURES / "expected"
TRAINED_RUNS = ["run-woe", "run-linear"]
LINEAR_MODELS = [(run_name, model) for run_name in TRAINED_RUNS for model in ("lr", "svm")]
COMPILED_MODELS = [("run-woe", model) for model in ("d1nn", "jungle", "knn")]
DATABASE_TABLES = ["runs", "inputs", "options", "features", "subsets", "models", "stages"]
# Allows only for the last bits of exp() and for the order of floating-point sums.
TOLERANCE = 1e-12


@pytest.fixture
def copy_fixture(tmp_path):
    """Copy a SQLite fixture before use, because opening it may migrate it."""
    return lambda name: Path(shutil.copy(FIXTURES / name, tmp_path))


def read_table(path):
    return pd.read_csv(path, dtype={"loan_id": str}, keep_default_na=False)


def read_loans():
    return pd.read_csv(FIXTURES / "loans.csv", dtype=str, keep_default_na=False)


def assert_table_matches(actual, expected_name):
    """Compare the released columns; later releases may add others."""
    expected = read_table(EXPECTED / expected_name)
    pd.testing.assert_frame_equal(
        actual[expected.columns], expected, check_dtype=False, rtol=0, atol=TOLERANCE
    )


def assert_contains(actual, expected, path="$"):
    """Compare JSON values recursively; later releases may add keys."""
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), path
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        for index, (item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(item, expected_item, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=TOLERANCE, abs=TOLERANCE), path
    else:
        assert actual == expected, path


def read_database(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        return {
            table: list(map(dict, connection.execute(f"SELECT * FROM {table} WHERE run_id <= 3")))
            for table in DATABASE_TABLES
        }


@pytest.mark.parametrize("run_name", TRAINED_RUNS)
def test_load_returns_every_stored_summary_value(run_name):
    expected = json.loads((FIXTURES / run_name / "summary.json").read_bytes())
    del expected["format_version"]  # A migration may raise it.
    assert_contains(finmr.load(FIXTURES / run_name).summary, expected)


@pytest.mark.parametrize(("run_name", "model"), LINEAR_MODELS + COMPILED_MODELS)
def test_predict_returns_released_scores_and_reasons(run_name, model):
    run = finmr.load(FIXTURES / run_name)
    scores = run.predict(read_loans(), model=model, keep=["loan_id"], reasons=3)
    assert_table_matches(scores.fillna(""), f"{run_name}-{model}.csv")


def test_predict_command_writes_released_scores_of_best_model(run_finmr, tmp_path):
    output_path = tmp_path / "scores.csv"
    options = ["-o", output_path, "--keep", "loan_id", "--reasons", 3]
    run_finmr("predict", FIXTURES / "run-woe", FIXTURES / "loans.csv", *options)
    assert_table_matches(read_table(output_path), "run-woe-lr.csv")


@pytest.mark.parametrize("run_name", TRAINED_RUNS)
def test_scorecard_has_released_points(run_finmr, tmp_path, run_name):
    expected = json.loads((EXPECTED / f"{run_name}-scorecard.json").read_bytes())
    assert_contains(finmr.load(FIXTURES / run_name).scorecard(), expected)
    run_finmr("export", FIXTURES / run_name, "--scorecard", "-o", tmp_path / "scorecard.csv")
    assert_table_matches(read_table(tmp_path / "scorecard.csv"), f"{run_name}-scorecard.csv")


@pytest.mark.parametrize("run_name", TRAINED_RUNS)
def test_sql_returns_released_scores(run_name):
    query = finmr.load(FIXTURES / run_name).to_sql(keep=["loan_id"], model="lr")
    with closing(sqlite3.connect(":memory:")) as connection:
        read_loans().to_sql("loans", connection, index=False)
        scores = pd.read_sql(query, connection)
    expected = pd.read_csv(EXPECTED / f"{run_name}-lr.csv", dtype={"loan_id": str})
    expected = expected[["loan_id", "prediction", "probability"]]
    pd.testing.assert_frame_equal(scores[expected.columns], expected, rtol=0, atol=TOLERANCE)


def test_sql_reads_the_integers_that_sqlite_stores_for_booleans():
    run, loans = finmr.load(FIXTURES / "run-woe"), read_loans()[:2].assign(secured=[True, False])
    with closing(sqlite3.connect(":memory:")) as connection:
        loans.to_sql("loans", connection, index=False)
        actual = pd.read_sql(run.to_sql(model="lr"), connection)["probability"].tolist()
    assert actual == pytest.approx(run.predict(loans, "lr")["probability"].tolist())


def test_runs_compare_reads_database_and_run_directories(run_finmr, copy_fixture):
    run_directories = [FIXTURES / "run-woe", FIXTURES / "run-select"]
    database = copy_fixture("results.db")
    output = run_finmr("runs", "--database", database, "compare", 1, 3, *run_directories).stdout
    for fingerprint in "7eec9640f36f1775", "f42b6dfa34e83c48":
        assert output.count(fingerprint) == 2
    assert output.count("0.839") == 2  # The jungle's test AUC.


def test_database_keeps_every_stored_row_after_new_run(copy_fixture, sample_data, tmp_path):
    database = copy_fixture("results.db")
    expected = read_database(database)
    options = {"models": ["lr"], "output": tmp_path / "run", "database": database}
    finmr.run(sample_data / "german_credit.csv", "creditability", **options)
    assert_contains(read_database(database), expected)
    with closing(sqlite3.connect(database)) as connection:
        targets = connection.execute("SELECT target FROM runs ORDER BY run_id").fetchall()
    assert targets == [("default",)] * 3 + [("creditability",)]


def test_portfolio_show_prints_released_counts_and_last_update(run_finmr, copy_fixture):
    output = run_finmr("portfolio", "show", copy_fixture("portfolio.book")).stdout
    lines = [" ".join(line.split()) for line in output.splitlines()]
    for expected in "A1 11 23.4% -2", "B2 20 42.6% +0", "C3 16 34.0% -1":
        assert expected in lines
    for expected in "47 loans", "k = 3", "spread, maturity, sector", "3 removed", "2027-01-06":
        assert expected in output


def test_portfolio_gives_released_ratings_before_and_after_updates(copy_fixture, tmp_path):
    portfolio = finmr.Portfolio(copy_fixture("portfolio.book"))
    expected = json.loads((EXPECTED / "portfolio.json").read_bytes())

    def assert_export_matches(expected_name):
        portfolio.export(tmp_path / expected_name)
        assert_table_matches(read_table(tmp_path / expected_name), expected_name)

    assert_export_matches("portfolio.csv")
    assert_contains(portfolio.summary().shares, expected["shares"])
    for loan_id, attributes in expected["loans"].items():
        loan = portfolio.loan(loan_id)
        assert_contains({name: getattr(loan, name) for name in attributes}, attributes)

    assert portfolio.add(FIXTURES / "portfolio-loans.csv", id="loan_id").added == expected["added"]
    assert_export_matches("portfolio-after-add.csv")
    portfolio.retrain(k=1, paper=True)
    assert_export_matches("portfolio-after-retrain.csv")
