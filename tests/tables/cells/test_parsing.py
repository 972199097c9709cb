import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.tables.cells.parsing import parse_strings

POINT = {
    "10.65%": 10.65, "$1,200": 1200, "(350)": -350, "350-": -350, "\u2212350": -350,
    " 36 months": 36, "5e+05": 5e5, "1E-3": 0.001, "-inf": -math.inf, "1,234,567.5": 1234567.5,
    "12,34,567": 1234567, "1\u00a0234.5": 1234.5, "1'234": 1234, "-$5.50": -5.5, "$-5": -5,
    "($1,200.50)": -1200.5, "12 EUR": 12, "EUR 12": 12, "\uff11\uff12": 12, ".5": 0.5, "5.": 5,
    "+7": 7, "007": 7, "1e-2%": 0.01, "-1e-2%": -0.01, "999999999999999": 1e15 - 1, "5\0": 5,
}  # fmt: skip
COMMA = {"1,5": 1.5, "1.234,5": 1234.5, "1.234": 1234, "1 234,5 €": 1234.5, "-0,5%": -0.5}
STRINGS = [
    "302xx", "A11", "16-Jun", "10+ years", "< 1 year", "none", "unknown", "-", "+", "1-2", "1,23",
    "0,123", "2016-06-01", "1.2.3", "0x10", "1_0", "nan(1)", "10²", "(5", "--5", "-5-", "e5", "$",
    "#DIV/0!", "true",
]  # fmt: skip


@pytest.mark.parametrize(("decimal", "numbers"), [(".", POINT), (",", COMMA)])
def test_number_formats_are_parsed(decimal, numbers, get_cells):
    actual = get_cells(parse_strings(list(numbers), decimal))
    assert dict(zip(numbers, actual, strict=True)) == numbers


def test_codes_stay_strings(get_cells):
    assert get_cells(parse_strings(STRINGS)) == STRINGS


def test_missing_tokens_are_recognized():
    texts = ["", "  ", "?", " NA ", "n/a", "Null", "NaN", "#N/A"]
    assert parse_strings(texts).is_missing.all()


def test_unknown_decimal_mark_parses_only_unambiguous_numbers(get_cells):
    column = parse_strings(["1.5", "1,5", "7", "inf", "1.234"], None)
    assert get_cells(column) == [1.5, 1.5, 7, math.inf, "1.234"]


def test_zero_has_no_sign():
    assert parse_strings(["-0", "(0)", "-0.0%"]).numbers.tobytes() == bytes(24)


def test_strings_are_only_trimmed():
    assert parse_strings(["Yes", "Yes ", "\u00a0Yes", "YES"]).strings == ("Yes", "YES")


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_floats_round_trip(numbers):
    assert parse_strings([repr(x) for x in numbers]).numbers.tolist() == numbers


@given(st.lists(st.text("0123456789.,+-e()$% '\u2212nfia", max_size=7), max_size=200))
def test_each_cell_is_read_alone(get_cells, texts):
    for decimal in (".", ","):
        together = get_cells(parse_strings(texts, decimal))
        assert together[:5] == [get_cells(parse_strings([t], decimal))[0] for t in texts[:5]]
