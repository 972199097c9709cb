"""Every public table in its published format."""

import pytest

from finmr import ReadOptions

LATE_STATUSES = ["Charged Off", "Late (31-120 days)", "Late (16-30 days)"]


@pytest.mark.parametrize(
    ("name", "row_count", "positive"),
    [
        ("australian.dat", 690, "1"),
        ("crx.data", 690, "+"),
        ("data_banknote_authentication.txt", 1_372, "1"),
        ("german.data", 1_000, "2"),
        ("german.data-numeric", 1_000, "2"),
        ("Qualitative_Bankruptcy.data.txt", 250, "B"),
        ("bank.csv", 4_521, "yes"),
        ("bank-additional.csv", 4_119, "yes"),
        ("5year.arff", 5_910, "1"),
    ],
)
def test_table_trains_without_preparation(public_data, train_run, name, row_count, positive):
    reading = ReadOptions(header=name.endswith((".csv", ".arff")))
    summary = train_run(public_data / name, "last", reading=reading).summary
    assert (summary["rows"]["read"], summary["rows"]["rejected"]) == (row_count, 0)
    assert summary["positive"] == positive
    assert summary["models"]["lr"]["auc"] > 0.7
    if name == "bank.csv":
        assert summary["suspicious"] == ["duration"]


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_bank_full_reaches_the_expected_auc(public_data, train_run, runner):
    summary = train_run(
        public_data / "bank-full.csv", "y", models=["lr", "jungle"], runner=runner
    ).summary
    assert summary["models"]["lr"]["auc"] >= 0.89
    assert summary["models"]["jungle"]["auc"] >= 0.91


def test_both_credit_card_files_give_the_same_result(public_data, train_run, assert_same_results):
    names = "UCI_Credit_Card.csv", "default of credit card clients.csv"
    assert_same_results(
        *(train_run(public_data / name, "default payment next month").summary for name in names)
    )


def test_lending_club_column_types_and_total_lines(public_data, train_run):
    summary = train_run(
        public_data / "LoanStats_2016Q2.csv", "loan_status", positive=LATE_STATUSES
    ).summary
    types = {feature["name"]: feature["kind"] for feature in summary["features"]}
    assert (types["int_rate"], types["term"]) == ("number", "number")
    assert summary["dropped"]["issue_d"] == "a calendar date"
    assert summary["dropped"]["id"] == summary["dropped"]["member_id"] == "an id"
    assert (summary["rows"]["read"], summary["rejected"]) == (4_608, {"total line": 2})
