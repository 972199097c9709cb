import pytest

from finmr.support.errors import FinmrError
from finmr.tables.names import find_column, normalize_text

NAMES = ["Loan Amount", "1", "pay_0", "PAY.0", "default.next.month"]


def test_normalize_text():
    assert normalize_text(" Fully\u00a0 PAID ") == "fully paid"
    assert normalize_text("Cafe\u0301") == normalize_text("CAFÉ")


@pytest.mark.parametrize(
    ("requested", "index"), [("loan_amount", 0), ("1", 1), ("3", 2), ("last", 4), ("pay.0", 3)]
)
def test_find_column(requested, index):
    assert find_column(NAMES, requested) == NAMES[index]


@pytest.mark.parametrize(
    ("requested", "message"),
    [("loan_amnt", "Did you mean 'Loan Amount'"), ("pay0", "several"), ("9", "Its columns are")],
)
def test_unknown_column_raises(requested, message):
    with pytest.raises(FinmrError, match=message):
        find_column(NAMES, requested)


@pytest.mark.parametrize(
    ("present", "requested"), [("x1_1", "x11"), ("m 1.2", "m12"), ("lag_-1", "lag_1")]
)
def test_name_with_another_number_does_not_match(present, requested):
    with pytest.raises(FinmrError, match=f"no column '{requested}'"):
        find_column([present], requested)
