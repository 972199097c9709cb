import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.encoding.population.conditions import evaluate_condition
from finmr.spec.predicates import parse_conjuncts
from finmr.support.errors import FinmrError
from finmr.tables.cells.parsing import parse_strings
from finmr.tables.schema import ColumnSchema

ROWS = [
    (amount, grade, opened)
    for amount in (-1, 0, 2.5, 10, None)
    for grade in ("a", "b", "ab", None)
    for opened in ("2020-01-31", "2021-06-01", None)
]
SCHEMAS = {
    "loan amount": ColumnSchema("loan amount", "number"),
    "grade": ColumnSchema("grade", "category"),
    "opened": ColumnSchema("opened", "date"),
}
COLUMNS = {
    name: parse_strings(["" if cell is None else str(cell) for cell in cells])
    for name, cells in zip(SCHEMAS, zip(*ROWS, strict=True), strict=True)
}
OPERANDS = [
    ("`loan amount`", "2.5"),
    ("-1", '"loan amount"'),
    ("`loan amount` * 2 - 1", "`loan amount` + 1.5"),
    ("grade", "'ab'"),
    ("opened", "'2021-06-01'"),
]
COMPARISONS = st.builds(
    lambda operator, operands: f" {operator} ".join(operands),
    st.sampled_from(["=", "==", "!=", "<", "<=", ">", ">="]),
    st.sampled_from(OPERANDS),
) | st.sampled_from(
    [
        "grade IN ('a', 'b')",
        "grade NOT IN ('a')",
        "grade LIKE 'a_'",
        "grade NOT LIKE '%b'",
        "opened IS NULL",
        "grade IS NOT NULL",
        "`loan amount` BETWEEN 0 AND 2.5",
    ]
)
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: (
        st.builds("NOT ({})".format, inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=5,
)


def find_matching_rows(where):
    conjuncts = parse_conjuncts(where, list(SCHEMAS))
    return np.all([evaluate_condition(c, COLUMNS, SCHEMAS) for c in conjuncts], axis=0).tolist()


@given(CONDITIONS)
def test_conditions_agree_with_sqlite(where):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE loans (`loan amount`, grade, opened)")
        database.executemany("INSERT INTO loans VALUES (?, ?, ?)", ROWS)
        expected = [bool(value) for (value,) in database.execute(f"SELECT {where} FROM loans")]
    assert find_matching_rows(where) == expected


def test_pandas_spelling_and_letter_case_are_accepted():
    expected = find_matching_rows("grade = 'a'")
    assert find_matching_rows('Grade == "A"') == find_matching_rows("grade in ['A']") == expected


def test_conjuncts_list_their_columns():
    conjuncts = parse_conjuncts(
        "grade = 'a' AND (opened IS NULL OR loan_amount > 1)", list(SCHEMAS)
    )
    assert [conjunct.columns for conjunct in conjuncts] == [["grade"], ["opened", "loan amount"]]


@pytest.mark.parametrize(
    "where", ["", "grade", "len(grade) > 1", "grde = 'a'", "'grade' = 'a'", "grade = 'a'; SELECT 1"]
)
def test_unsupported_condition_is_refused(where):
    with pytest.raises(FinmrError, match="--where"):
        parse_conjuncts(where, list(SCHEMAS))
