import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from finmr.estimators.neighbours.d1nn import D1NNClassifier
from finmr.estimators.neighbours.knn import RatingKNN
from scripts import public_tables, reproduce_papers
from scripts.papers import dynamic_neighbour, portfolio, subset_sizes, weighted_jungle


@pytest.fixture
def synthetic_data_directory(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 4))
    table = np.column_stack([X, X[:, 0] > 0.4])
    np.savetxt(tmp_path / "data_banknote_authentication.txt", table, "%g", ",")
    return tmp_path


def run_reproduce_papers(*args):
    return CliRunner().invoke(reproduce_papers.main, list(map(str, args)), catch_exceptions=False)


@pytest.mark.parametrize(("paper", "expected_text"), [(1, "leak-free"), (2, "ten folds, defaults")])
def test_reproduction_uses_available_tables_and_reports_missing_ones(
    synthetic_data_directory, paper, expected_text, monkeypatch
):
    monkeypatch.setattr(dynamic_neighbour, "FOLD_COUNT", 2)
    monkeypatch.setattr(weighted_jungle, "FOLD_COUNT", 2)
    output = run_reproduce_papers(synthetic_data_directory, "--paper", paper).output
    assert expected_text in output
    assert "Skipping tables" in output


def test_empty_directory_error_names_download_script(tmp_path):
    assert "download_data" in run_reproduce_papers(tmp_path, "--paper", 1).stderr


def test_table_1_model_matches_26_ratings_of_table_4():
    loans, published_ratings = portfolio.build_table_4_loans()
    assert len(loans) == 60
    assert (
        RatingKNN().fit(*portfolio.load_rated_loans("train")).predict(loans) == published_ratings
    ).sum() == 26


def test_public_tables_have_their_documented_sizes(public_data):
    tables = public_tables.load_tables(
        public_data, ["german", "credit-approval", "polish-bankruptcy"]
    )
    actual_sizes = [(*frame.shape, y.sum()) for frame, y in tables.values()]
    assert actual_sizes == [(1000, 20, 300), (690, 15, 383), (5910, 64, 410)]


def test_banknote_accuracy_matches_paper_1_credit_approval_row(public_data):
    frame, y = public_tables.load_tables(public_data, ["banknote"])["banknote"]
    assert np.mean(D1NNClassifier().fit(frame, y).loo_predict() == y) > 0.995


def test_second_informative_feature_raises_auc(tmp_path, capsys):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    frame.assign(y=np.where(frame.a + frame.b > 1, "yes", "no")).to_csv(
        tmp_path / "bank.csv", index=False
    )
    subset_sizes.reproduce_results(
        tmp_path, is_timed=False, table_names=["bank"], subset_sizes=[1, 2]
    )
    one_feature_row, two_feature_row = (
        row.split() for row in capsys.readouterr().out.splitlines()[-2:]
    )
    assert (one_feature_row[2], two_feature_row[2]) == ("1", "2")
    assert float(two_feature_row[4]) > float(one_feature_row[4]) > 0.7
