import pandas as pd
import pytest

from finmr.export.sql.builder import QueryBuilder
from finmr.export.sql.features import SqlFeature
from tests.cell_cases import CELL_CASES


def read_cells(database, feature, cells):
    """Each cell's (code, number) by SQL, or None where the code is NULL."""
    builder = QueryBuilder.from_dialect_name(database.dialect, {})
    sql_feature = SqlFeature(builder, feature)
    code = sql_feature.build_lookup(list(map(str, range(feature.code_count))), is_strict=True)
    query = builder.build_query("loans", {"code": code, "number": sql_feature.value or "NULL"})
    result = database.run_query(query, pd.DataFrame({"x": cells}))
    return [
        None if pd.isna(code) else (code, None if pd.isna(number) else float(number))
        for code, number in result.itertuples(index=False)
    ]


@pytest.mark.parametrize("case_name", CELL_CASES)
def test_text_gets_the_code_and_number_of_the_reader_or_null(database, case_name):
    case = CELL_CASES[case_name]
    texts = [*case.texts, *case.mutated_texts]
    results = zip(texts, read_cells(database, case.feature, texts), case.expected, strict=True)
    mismatches = [
        (text, actual, expected)
        for text, actual, expected in results
        if actual != expected and (actual is not None or text in case.texts)
    ]
    assert not mismatches


@pytest.mark.parametrize(
    ("case_name", "text"),
    [("number", "1,200"), ("percent", "0.1065"), ("rupees", "$5"), ("iso date", "01/02/2020")],
)
def test_ambiguous_or_refused_text_gives_null(database, case_name, text):
    assert read_cells(database, CELL_CASES[case_name].feature, [text]) == [None]


def test_text_with_a_nul_gives_null(database):
    if database.dialect == "postgresql":
        pytest.skip("PostgreSQL cannot store NUL")
    assert read_cells(database, CELL_CASES["category"].feature, ["car\0", "Übung\0x"]) == [None] * 2


@pytest.mark.parametrize(
    ("case_name", "cells", "texts"),
    [
        ("codes", [7.0, 1.5, None], ["007", "1.5", ""]),
        ("flag", [True, False], ["Yes", "No"]),
        ("number", [0.1 + 0.2, 1e300, float("-inf")], ["0.30000000000000004", "1e300", "-inf"]),
        ("iso date", pd.to_datetime(["2019-04-14 23:59:59.5"], utc=True), ["2019-04-14"]),
        ("version 1 date", pd.to_datetime(["2019-04-14"], utc=True), ["2019-04-14"]),
    ],
)
def test_typed_cells_are_read_as_their_text(database, case_name, cells, texts):
    feature = CELL_CASES[case_name].feature
    expected = read_cells(database, feature, texts)
    assert None not in expected
    assert read_cells(database, feature, cells) == expected
