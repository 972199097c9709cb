import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from finmr.cli.compare import compare
from finmr.compare import table
from finmr.compare.candidates import create_candidates
from finmr.support.errors import FinmrError


def run_compare(*args):
    return CliRunner().invoke(compare, list(map(str, args)), catch_exceptions=False)


def parse_aucs(output):
    return {name: float(auc) for name, auc in re.findall(r"^(\S.*?)  +(\d\.\d+) \(", output, re.M)}


@pytest.fixture
def loans(tmp_path):
    rng = np.random.default_rng(0)
    income = rng.normal(50, 10, 150).round(2)
    is_bad = income + rng.normal(0, 3, 150) < 45
    frame = pd.DataFrame(
        {
            "loan_id": range(150),
            "note": [f"called on day {i}" for i in range(150)],
            "income": income.astype(object),
            "job": rng.choice(["clerk", "farmer", ""], 150),
            "opened": pd.date_range("2020-01-01", periods=150).astype(str),
            "recovered": is_bad * 7,
            "status": np.where(is_bad, "bad", "good"),
        }
    )
    frame.loc[[0, 1], "income"] = ["ask manager", ""]
    frame.loc[2, "status"] = ""
    frame.to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def test_every_model_runs_and_each_exclusion_is_printed(loans):
    output = run_compare(
        loans, "--target", "Status", "--cv", 2, "--smote", "--drop", "recovered"
    ).output
    assert set(parse_aucs(output)) == {model.title for model in create_candidates(1, 1).values()}
    assert parse_aucs(output)["Logistic regression"] > 0.9
    for line in [
        "Rows: 149. Features: 2.",
        "Rows excluded (no label): 1",
        "Columns excluded (an id): loan_id",
        "Columns excluded (free text): note",
        "Columns excluded (named in --drop): recovered",
        "Cells of income taken as missing (text among numbers or dates): 1",
        "Columns excluded (a calendar date): opened",
        "The event is status = bad.",
        "SMOTE balances the classes",
    ]:
        assert line in output


def test_leave_one_out_with_six_classes(sample_data):
    path = sample_data / "rated_loans_train.csv"
    output = run_compare(
        path, "--target", "last", "--cv", "loo", "--smote", "--models", "svm,knn"
    ).output
    assert set(parse_aucs(output)) == {"SVM", "Rating kNN"}
    assert "Imbalance ratio 1.00. That is not above 1.5" in output


def test_bounded_numbers_are_not_missing(tmp_path):
    rows = ["< 1,bad", "2,good", "3,good", "4,good", "10+ years,good"] * 10
    (tmp_path / "t.csv").write_text("\n".join(["employed,status", *rows]))
    output = run_compare(tmp_path / "t.csv", "--target", "status", "--models", "1nn").output
    assert parse_aucs(output) == {"1-NN": 1}


def test_results_depend_only_on_the_seed(loans):
    args = loans, "--target", "status", "--drop", "recovered", "--cv", 2, "--models", "jungle,nb"
    first, again, other = (
        parse_aucs(run_compare(*args, "--seed", seed).output) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--target", "statu"], "Did you mean 'status'"),
        (["--target", "income"], "at most 100 classes"),
        (["--target", "status", "--drop", "status"], "named by two of"),
        (
            ["--target", "status", "--drop", "income,job,opened,recovered"],
            "No column can be a feature",
        ),
        (["--target", "status", "--models", "xgb"], "no model 'xgb'"),
    ],
)
def test_invalid_options_raise_a_specific_error(loans, args, message):
    with pytest.raises(FinmrError, match=message):
        run_compare(loans, *args)


@pytest.mark.parametrize("limit", ["_MAX_ROWS", "_MAX_BYTES"])
def test_a_large_table_is_refused(loans, monkeypatch, limit):
    monkeypatch.setattr(table, limit, 100)
    with pytest.raises(FinmrError, match="finmr run"):
        run_compare(loans, "--target", "status")


@pytest.mark.parametrize("cv", ["1", "-2", "all"])
def test_invalid_fold_count_is_rejected(loans, cv):
    assert "from 2, or loo" in run_compare(loans, "--target", "status", "--cv", cv).stderr


def test_help_lists_every_model():
    (option,) = (option for option in compare.params if option.name == "models")
    assert ", ".join(create_candidates(1, 1)) in option.help


def test_classes_have_their_most_frequent_spelling(tmp_path):
    labels = ["Paid", "Paid", "PAID ", "default", "default", "Default", "7", "7.0"] * 5
    pd.DataFrame({"x": np.arange(40) % 9, "y": labels}).to_csv(tmp_path / "t.csv", index=False)
    output = run_compare(tmp_path / "t.csv", "--target", "y", "--models", "nb").output
    assert "Classes: 7 (10), default (15), Paid (15)" in output


@pytest.fixture
def compare_frame(tmp_path):
    def run_on_frame(frame, *options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return run_compare(tmp_path / "table.csv", "--target", "bad", "--cv", 3, *options).output

    return run_on_frame


def test_repeated_customers_stay_in_one_fold(compare_frame):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc")).assign(
        customer_id=[f"C{index:05}" for index in range(300)], bad=rng.integers(2, size=300)
    )
    frame = pd.concat([customers] * 4, ignore_index=True)
    frame["a"] += rng.normal(0, 0.01, len(frame))
    for options in [], ["--drop", "customer_id"], ["--group", "customer_id"]:
        output = compare_frame(frame, "--models", "1nn", *options)
        assert "Rows with the same customer_id stay in one fold" in output
        assert parse_aucs(output)["1-NN"] < 0.6
    assert parse_aucs(compare_frame(frame, "--models", "1nn", "--group", "none"))["1-NN"] > 0.9


def test_leaks_and_protected_columns_are_excluded_unless_used(compare_frame):
    rng = np.random.default_rng(0)
    is_bad = rng.random(1500) < 0.2
    frame = pd.DataFrame({"x": rng.normal(is_bad), "bad": is_bad.astype(int)}).assign(
        amount_b=is_bad * (rng.random(1500) < 0.7) * rng.integers(100, 900, 1500),
        gender=rng.choice(["male", "female"], 1500),
    )
    output = compare_frame(frame, "--models", "scorecard")
    assert "(known only after the outcome): amount_b" in output
    assert "(a protected characteristic): gender" in output
    assert parse_aucs(output)["Scorecard"] == pytest.approx(0.75, abs=0.04)
    output = compare_frame(frame, "--models", "scorecard", "--use", "amount_b")
    assert parse_aucs(output)["Scorecard"] > 0.87


def test_time_column_predicts_each_period_from_earlier_rows(compare_frame):
    rng = np.random.default_rng(0)
    x, days = rng.normal(size=1200), np.arange(1200)
    # Only the rows of the first period, which no fold tests, have a positive slope.
    is_bad = rng.logistic(size=1200) < np.where(days < 300, 6, -1) * x
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    frame = pd.DataFrame({"x": x, "opened": opened, "bad": is_bad.astype(int)})
    output = compare_frame(frame, "--models", "lr", "--time-column", "opened")
    assert "each of 3 periods of opened" in output
    assert parse_aucs(output)["Logistic regression"] < 0.5


def test_weights_choose_the_event_and_their_scale_has_no_effect(compare_frame):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(600) < 0.6, "x", "y")
    frame = pd.DataFrame({"a": rng.normal(labels == "x"), "bad": labels})
    frame["w"] = np.where(labels == "x", 1, 20) * (np.arange(600) >= 30)
    options = "--models", "lr,1nn,nb", "--weight", "w"
    output = compare_frame(frame, *options)
    assert "The event is bad = x." in output and "Rows excluded (weight 0): 30" in output
    assert parse_aucs(compare_frame(frame.assign(w=frame.w * 1000), *options)) == parse_aucs(output)


def test_aggregated_counts_are_refused(compare_frame):
    frame = pd.DataFrame({"band": np.arange(60) // 2 % 6, "term": np.arange(60) // 12})
    with pytest.raises(FinmrError, match="rows are grouped"):
        compare_frame(frame.assign(bad=np.arange(60) % 2, w=np.arange(60) + 9), "--weight", "w")


def test_results_do_not_depend_on_the_order_of_the_columns(loans, tmp_path):
    pd.read_csv(loans).iloc[:, ::-1].to_csv(tmp_path / "reversed.csv", index=False)
    expected, actual = (
        parse_aucs(
            run_compare(path, "--target", "status", "--models", "nb", "--drop", "recovered").output
        )
        for path in (loans, tmp_path / "reversed.csv")
    )
    assert expected
    assert actual == expected
