import numpy as np
import pytest

from finmr.spec.exclusions import DropReason
from finmr.tables.column import Column

ROW_COUNTS = [12, 30, 300, 2_000]
IDENTIFIERS = (DropReason.IDENTIFIER, DropReason.ROW_NUMBER)


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_unique_integers_with_an_identifier_name_are_excluded(find_reason, rng, row_count):
    for name in "id", "LoanID", "LOANID", "account_no", "SK_ID_CURR", "Kontonummer", "spid":
        assert find_reason(name, rng.choice(10**6, row_count, replace=False)) in IDENTIFIERS, name


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_codes_text_and_row_numbers_are_excluded_under_any_name(find_reason, rng, row_count):
    assert find_reason("x", [f"LP{n:06d}" for n in range(row_count)]) == DropReason.IDENTIFIER
    assert find_reason("x", [f"I need {n} now" for n in range(row_count)]) == DropReason.FREE_TEXT
    for start in 0, 1, 1001:
        assert find_reason("x", start + rng.permutation(row_count)) == DropReason.ROW_NUMBER


def test_serial_numbers_with_gaps_are_excluded_under_any_name(find_reason, rng):
    for numbers in (
        500 + 7 * np.arange(2_000),
        np.cumsum(rng.integers(1, 20, 2_000)),
        np.cumsum(rng.integers(1, 5_000, 2_000)),
        rng.choice(20_000, 2_000, replace=False),
        rng.integers(10**9, 10**10, 500),
    ):
        assert find_reason("x", numbers) in IDENTIFIERS


@pytest.mark.parametrize("name", ["Unnamed: 0", "column_1", "index"])
def test_index_of_a_filtered_frame_is_excluded(find_reason, rng, name):
    assert find_reason(name, rng.choice(10_000, 200, replace=False)) in IDENTIFIERS


def test_row_numbers_are_excluded_in_a_sample(find_reason, rng):
    numbers = rng.choice(10**8, 3_000, replace=False)
    assert find_reason("x", numbers, table_row_count=10**8) == DropReason.ROW_NUMBER


@pytest.mark.parametrize(
    "name",
    ["customer_id", "account_no", "Kundennummer", "numéro de client", "客户编号", "borrower"],
)
def test_repeating_customer_identifiers_are_excluded(find_reason, rng, name):
    for customer_count, row_count in (400, 3_000), (50, 300):
        numbers = 700_000 + rng.integers(customer_count, size=row_count)
        assert find_reason(name, numbers) == DropReason.IDENTIFIER


def test_unnamed_key_that_determines_other_columns_is_excluded(screen_table, rng):
    customers = rng.integers(300, size=2_000)
    table = {
        "key": [f"K{index}" for index in customers],
        "area": [f"A{index}" for index in rng.integers(300, size=2_000)],
        "a": rng.lognormal(10, 0.5, 300).astype(int)[customers],
        "b": rng.normal(size=300)[customers],
        "c": rng.normal(size=300)[customers],
        "d": rng.normal(size=2_000),
    }
    assert list(screen_table(table).exclusions) == ["key"]


@pytest.mark.parametrize("name", ["open_account_num", "num_account", "card_no", "loan_number"])
def test_counts_with_an_identifier_name_are_kept(find_reason, rng, name):
    for counts in rng.poisson(11, 2_000), rng.geometric(0.03, 2_000), rng.integers(40, size=2_000):
        assert find_reason(name, counts) is None


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_amounts_are_kept(find_reason, rng, row_count):
    for name in "amount", "income_cents", "x", "VALID", "num_payments":
        assert find_reason(name, rng.lognormal(15.4, 0.4, row_count).astype(int)) is None, name
        assert find_reason(name, rng.integers(1_000, 90_000, row_count)) is None, name
        assert find_reason(name, rng.lognormal(9, 1, row_count).round(2)) is None, name
    assert find_reason("amount", rng.integers(3 * 10**6, 9 * 10**6, row_count)) is None


@pytest.mark.parametrize("table_row_count", [10**6, 2 * 10**7, 10**8])
def test_amounts_are_kept_in_a_sample(find_reason, rng, table_row_count):
    amounts = rng.lognormal(15.4, 0.4, 3_000).astype(int)
    assert find_reason("x", amounts, table_row_count=table_row_count) is None


def test_small_tables_keep_ages_and_short_sequences(find_reason, rng):
    assert find_reason("x", rng.choice(np.arange(21, 62), 30, replace=False)) is None
    assert find_reason("x", range(25, 55)) is None
    assert find_reason("x", range(1, 11)) is None
    assert find_reason("x", [f"S{n % 28}" for n in range(50)]) is None


@pytest.mark.parametrize("name", ["x", "dealer_id", "postcode"])
def test_levels_that_repeat_only_in_the_whole_table_are_kept(find_reason, rng, name):
    numbers = rng.integers(10_000, 30_000, 3_000)
    for cells in numbers, [f"D{number}" for number in numbers]:
        assert find_reason(name, cells, table_row_count=500_000) is None


def test_flags_are_kept_and_constants_are_excluded(find_reason):
    assert find_reason("flag", ["1", ""] * 50) is None
    assert find_reason("flag", ["Y", ""] * 50) is None
    assert find_reason("flag", ["Y", "y"] * 50) == DropReason.CONSTANT
    assert find_reason("flag", ["", "null"]) == DropReason.EMPTY


def test_few_loan_codes_with_many_rows_each_are_kept(find_reason):
    assert find_reason("loan_code", [f"T{index}x" for index in range(30)] * 100) is None


@pytest.mark.parametrize("template", ["{}", "K{:05}"])
def test_repeating_code_whose_rows_share_a_label_is_an_identifier(find_reason, rng, template):
    codes = rng.integers(400, size=3_000)
    cells, effects = list(map(template.format, codes)), rng.logistic(size=400)
    for log_odds, expected in (
        (100 * effects[codes], DropReason.IDENTIFIER),
        (effects[codes], None),
        (codes - 200, None),
    ):
        labels = (log_odds + rng.logistic(size=3_000) > 1).astype(float)
        assert find_reason("x", cells, target=Column(labels)) == expected
