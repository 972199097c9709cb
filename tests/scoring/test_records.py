import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr import FinmrError
from finmr.scoring.records import convert_cell
from finmr.tables.batch import ColumnProjection
from finmr.tables.formats.frames import read_frame
from tests.cell_cases import CELL_CASES

TYPED_VALUES = [
    *(None, np.nan, pd.NA, pd.NaT, True, np.False_, 7, np.int8(7), 7.0, -0.0, 1.5, np.inf),
    *(20190414, 1234567890123456789, np.float32(0.1475), Decimal("7.00"), dt.timedelta(days=400)),
    *(dt.date(2019, 4, 14), pd.Timestamp("2019-04-14 00:30+02:00"), np.datetime64("2019-04-14")),
]
LOANS = st.fixed_dictionaries(
    {
        "debt": st.none() | st.floats(0, 1e4) | st.integers(0, 100).map(lambda n: f"${100 * n:,}"),
        "age": st.integers(0, 120) | st.integers(18, 80).map(str),
        "purpose": st.sampled_from(["car", " HOME ", "ÜBUNG", "n/a", None]) | st.text(max_size=3),
        "arrears": st.sampled_from([None, np.nan, 0, 1.0, 3, np.inf]),
        "noise": st.floats(),
    }
)


def encode_value(feature, value):
    """(code, number), or None if the value is refused."""
    try:
        cell = convert_cell(feature.schema, value)
    except FinmrError:
        return None
    if isinstance(cell, str):
        return feature.get_level_code(cell), None
    return (0, None) if cell is None else ("number", cell)


def mask_interval_code(expected):
    return ("number", expected[1]) if expected and expected[1] is not None else expected


@pytest.mark.parametrize("case_name", CELL_CASES)
def test_text_is_converted_as_by_the_reader(case_name):
    case = CELL_CASES[case_name]
    texts = [*case.texts, *case.mutated_texts[:20]]
    actual = [(text, encode_value(case.feature, text)) for text in texts]
    assert actual == list(zip(texts, map(mask_interval_code, case.expected), strict=False))


@pytest.mark.parametrize("case_name", ["codes", "flag", "fraction", "months", "compact date"])
def test_typed_value_is_converted_as_in_a_frame(case_name):
    feature = CELL_CASES[case_name].feature
    for value in TYPED_VALUES:
        try:
            batch = read_frame(
                pd.DataFrame({"x": [value]}), ColumnProjection.from_schemas([feature.schema])
            )
        except FinmrError:
            expected = None
        else:
            column = batch.columns["x"]
            number = None if np.isnan(column.numbers[0]) else column.numbers[0]
            expected = mask_interval_code((feature.encode_column(column)[0], number))
        assert encode_value(feature, value) == expected, repr(value)


@given(
    st.lists(LOANS, min_size=1, max_size=5), st.sampled_from(["lr", "additive", "svm", "jungle"])
)
def test_single_loans_match_a_batch(full_run, loans, model_name):
    options = {"model": model_name, "reasons": 2, "points": True}
    expected = full_run.predict(pd.DataFrame(loans, dtype=object), **options).to_dict("records")
    assert [full_run.predict(loan, **options) for loan in loans] == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [({"debt": "high"}, "'debt' held numbers"), ({"age": ...}, "no column 'age'")],
)
def test_wrong_type_or_absent_column_raises(full_run, new_loans, change, message):
    loan = new_loans.iloc[0].to_dict() | change
    with pytest.raises(FinmrError, match=message):
        full_run.get_model().predict({name: x for name, x in loan.items() if x is not ...})


def test_scoring_imports_no_numba_scikit_learn_scipy_or_pandas(full_run, new_loans, tmp_path):
    new_loans[:1].to_csv(tmp_path / "loan.csv", index=False)
    loan = new_loans.fillna(0)[:1].to_dict("records")[0]
    script = f"""
import sys
from finmr.cli.main import finmr as finmr_command
import finmr
for name in "lr", "additive":
    finmr.load(sys.argv[1]).predict({loan}, name, reasons=2)
    arguments = ["predict", sys.argv[1], "loan.csv", "-o", "scores.csv", "--model", name]
    finmr_command(arguments, standalone_mode=False)
print("imported:", sorted({{"numba", "sklearn", "scipy", "pandas"}} & set(sys.modules)))
"""
    command_line = [sys.executable, "-c", script, full_run.folder]
    result = subprocess.run(command_line, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert result.stdout.endswith("imported: []\n")
    assert "PSI" not in result.stdout
