"""Default exclusions, from the input file to the files and the output of a run."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import finmr
from finmr.runs.summary import group_exclusions
from finmr.spec.exclusions import DropReason

EXTREME_INCOME = 73_518_624.19
LATE_LABELS = ["Charged Off", "Late (31-120 days)", "Late (16-30 days)", "In Grace Period"]


@pytest.fixture(scope="module")
def customer_loans():
    rng, row_count = np.random.default_rng(0), 2_000
    customers, income = rng.integers(200, size=row_count), rng.lognormal(10, 0.5, row_count)
    age, has_car = rng.integers(18, 80, row_count), rng.random(row_count) < 0.4
    is_event = 2 * (10 - np.log(income)) - age / 25 + has_car + rng.logistic(size=row_count) > 0
    is_first = np.arange(row_count) == 0
    return pd.DataFrame(
        {
            "borrower": [f"Secret{index} Family{index}" for index in customers],
            "contact": [f"secret{index}@example.com" for index in customers],
            "religion": rng.choice(["secret-a", "secret-b"], row_count),
            "note": np.where(is_event & (customers < 80), "secret-collection", ""),
            "purpose": np.where(
                np.arange(row_count) < 4, "secret-yacht", np.where(has_car, "car", "home")
            ),
            "income": np.where(is_first, EXTREME_INCOME, income.round(2)),
            "age": age,
            "default": is_event.astype(int),
        }
    )


def test_run_names_each_exclusion_and_stores_no_customer_value(customer_loans, run_finmr, tmp_path):
    path, output_directory = tmp_path / "loans.csv", tmp_path / "run"
    path.write_text(customer_loans.to_csv(index=False) + "Secret1 Family1,secret1@example.com\n")
    output = run_finmr(
        "run", path, "--target", "default", "--models", "lr,additive", "-o", output_directory
    ).stdout
    assert "religion a protected characteristic: religion" in " ".join(output.split())
    assert "Age is a feature: age." in output

    groups = group_exclusions(finmr.load(output_directory).summary)
    assert groups[DropReason.PERSONAL_DATA] == {"borrower": "names", "contact": "e-mail addresses"}
    assert list(groups[DropReason.AFTER_OUTCOME]) == ["note"]
    report = (output_directory / "report.html").read_text("utf-8")
    assert groups[DropReason.AFTER_OUTCOME]["note"] in report
    assert "Age is a feature" in report

    paths = [path for path in output_directory.rglob("*") if path.is_file()]
    assert output_directory / "rejected.csv" in paths
    for path in *paths, Path(os.environ["FINMR_DATABASE"]):
        content = path.read_bytes().lower().replace(b",", b"")
        assert b"secret" not in content, path
        assert str(int(EXTREME_INCOME)).encode() not in content, path


def test_use_includes_an_excluded_column(customer_loans, train_run):
    run = train_run(customer_loans, models=["lr"], use=["note"])
    assert "note" in run.summary["selected"]


def test_durations_score_later_loans_alike(train_run, tmp_path):
    rng, row_count = np.random.default_rng(0), 1_500
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=row_count), "D")
    days = rng.integers(4_000, size=row_count)
    loans = pd.DataFrame({"opened": opened, "joined": opened - pd.to_timedelta(days, "D")})
    is_event = rng.logistic(size=row_count) > days / 1_000
    run = train_run(loans.assign(default=is_event), models=["lr"], time_column="opened")
    assert run.summary["duration_features"] == run.summary["selected"] == ["joined"]

    expected = run.predict(loans)["probability"]
    assert expected[days < 500].mean() > 4 * expected[days > 3_000].mean()
    actual = run.predict(loans + pd.Timedelta(days=5_000))["probability"]
    np.testing.assert_array_equal(actual, expected)
    with pytest.raises(finmr.FinmrError, match="'opened'"):
        run.predict(loans[["joined"]])


@pytest.mark.parametrize("is_renamed", [False, True])
def test_lending_club_excludes_only_its_servicing_columns(public_data, train_run, is_renamed):
    loans = pd.read_csv(public_data / "LoanStats_2016Q2.csv", dtype=str).dropna(
        subset="loan_status"
    )
    leaks = loans.filter(regex="^(out_prncp|total_pymnt|total_rec|last_pymnt_amnt)").columns
    names = {name: f"v{index}" if is_renamed else name for index, name in enumerate(loans)}
    summary = train_run(
        loans.rename(columns=names), names["loan_status"], positive=LATE_LABELS, models=["lr"]
    ).summary
    excluded = group_exclusions(summary)[DropReason.AFTER_OUTCOME].keys()
    assert excluded - {"last_pymnt_d", "last_credit_pull_d"} == {names[name] for name in leaks}
    assert 0.6 < summary["models"]["lr"]["auc"] < 0.75
