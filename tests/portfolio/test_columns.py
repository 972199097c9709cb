"""A portfolio reads and screens columns as `run` does."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from finmr import FinmrError, Portfolio
from finmr.spec.exclusions import DropReason


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    spread = rng.uniform(50, 650, 400).round(1)
    ratings = np.array([*"ABC"])[np.digitize(spread + rng.normal(0, 40, 400), [250, 450])]
    return pd.DataFrame({"spread": spread, "rating": ratings})


def test_default_exclusions_are_reported_and_not_stored(create_portfolio, table):
    rng = np.random.default_rng(1)
    table["spid"] = rng.permutation(400) * 7 + 1_000_000
    table["gender"] = rng.choice(["female", "male"], 400)
    table["email"] = [f"person{index % 40}@example.com" for index in range(400)]
    table["amount_b"] = np.where(table["rating"] == "C", rng.uniform(1, 900, 400).round(2), 0)
    portfolio = create_portfolio(table, paper=True)
    assert {name: item.reason for name, item in portfolio.training.exclusions.items()} == {
        "spid": DropReason.IDENTIFIER,
        "gender": DropReason.PROTECTED,
        "email": DropReason.PERSONAL_DATA,
        "amount_b": DropReason.AFTER_OUTCOME,
    }
    assert b"example.com" not in portfolio.path.read_bytes()
    portfolio = create_portfolio(table, paper=True, use=["gender", "amount_b"])
    assert set(portfolio.summary().settings.features.names) == {"spread", "gender", "amount_b"}


def test_servicing_columns_of_a_later_snapshot_are_excluded(create_portfolio, table):
    rng = np.random.default_rng(1)
    table["issue_date"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(400), "D")
    table["total_paid"] = rng.uniform(0, 9_000, 400).round(2)
    assert "total_paid" not in create_portfolio(table, paper=True).training.exclusions
    table["last_payment_date"] = table["issue_date"] + pd.Timedelta(days=200)
    exclusions = create_portfolio(table, paper=True, drop=["last_payment_date"]).training.exclusions
    assert exclusions["total_paid"].reason == DropReason.AFTER_OUTCOME


def test_words_among_numbers_are_missing_values(create_portfolio, table):
    table["age"] = ["unknown" if index % 4 == 0 else 20 + index % 47 for index in range(400)]
    portfolio = create_portfolio(table, paper=True)
    assert "age" in portfolio.summary().settings.features.numeric
    portfolio.add(pd.DataFrame({"id": [1], "spread": 60, "age": "Unknown"}), "id")
    assert portfolio.loan(1).features["age"] is None
    with pytest.raises(FinmrError, match="'age' needs a number, but holds 'forty'"):
        portfolio.add(pd.DataFrame({"id": [2], "spread": 60, "age": "forty"}), "id")


def test_column_types_can_be_overridden(create_portfolio, table):
    table["x"] = np.arange(400) % 5
    features = create_portfolio(table, paper=True, categorical=["x"]).summary().settings.features
    assert features.categorical == ("x",)


def test_units_booleans_and_date_order_are_stored(create_portfolio, table):
    table["term"] = ["36 months", "60 months"] * 200
    table["secured"] = ["yes", "yes", "no", "no"] * 100
    table["opened"] = [f"{1 + index % 28:02d}/03/2024" for index in range(400)]
    portfolio = Portfolio(create_portfolio(table, paper=True, use=["opened"]).path)
    loan = {"id": [1], "spread": 60, "term": "36 months", "secured": "yes", "opened": "2024-03-02"}
    portfolio.add(pd.DataFrame(loan), "id")
    equivalent = loan | {"term": "3 years", "secured": 1, "opened": "02/03/2024"}
    assert portfolio.add(pd.DataFrame(equivalent), "id").skipped == 1
    with pytest.raises(FinmrError, match="'term' mixes units"):
        portfolio.add(pd.DataFrame(loan | {"term": "36%"}), "id")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_long_float_id_is_one_loan_in_every_format(portfolio, simulate_loans, tmp_path, suffix):
    loans = simulate_loans(2).assign(id=[12345678901, 12345678902])
    portfolio.add(loans, "id")
    floats, path = loans.astype({"id": float}), tmp_path / f"loans.{suffix}"
    getattr(floats, f"to_{suffix}".replace("xlsx", "excel"))(path, index=False)
    assert portfolio.add(path, "id").skipped == portfolio.add(floats, "id").skipped == 2
    assert portfolio.remove(floats["id"]).removed == 2


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_match_pandas(
    create_portfolio, portfolio, rated_loans, simulate_loans, convert
):
    other, loans = create_portfolio(convert(rated_loans)), simulate_loans(20)
    portfolio.add(loans, "id")
    other.add(convert(loans), "id")
    pd.testing.assert_frame_equal(other.to_frame(), portfolio.to_frame())
    assert other.remove(convert(loans), "id").removed == 20


def test_integer_column_names_are_names_not_positions(tmp_path, rated_loans):
    table = rated_loans[["maturity", "credit_spread", "remaining_credit", "rating"]]
    table = table.set_axis(range(4), axis=1)
    portfolio = Portfolio.create(tmp_path / "b", table, 3, drop=[1])
    assert portfolio.summary().settings.features.names == ("0", "2")
    table[9] = range(18)
    assert portfolio.add(table, 9).added == 18


def test_unsupported_table_is_a_type_error(create_portfolio):
    with pytest.raises(TypeError, match=r"train must be .* not dict"):
        create_portfolio({"x": [1, 2], "rating": ["A", "B"]})


def test_rating_of_a_single_loan_must_be_confirmed(create_portfolio, table):
    table.loc[7, "rating"] = "Bb"
    with pytest.raises(FinmrError, match=r"row 8: 'Bb'. Did you mean 'B'"):
        create_portfolio(table)
    portfolio = create_portfolio(table, paper=True, allow_ratings=["BB"])
    portfolio.retrain(table)
    assert "Bb" in portfolio.summary().settings.ratings
