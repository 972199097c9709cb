import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from finmr.tables.interchange import convert_to_pandas

COLUMNS = {
    "id": [2**60 + 1, None],
    "purpose": ["car", None],
    "issued": [datetime.date(2020, 1, 31), None],
    "is_secured": [True, None],
}


@pytest.mark.parametrize(
    "create_table",
    [
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"purpose": pl.Categorical}),
        pa.table,
        pa.record_batch,
        lambda columns: pa.table(columns).to_reader(),
    ],
)
def test_conversion_preserves_values_and_nulls(create_table):
    frame = convert_to_pandas(create_table(COLUMNS))
    assert list(frame) == list(COLUMNS)
    assert frame.iloc[0].tolist() == [2**60 + 1, "car", pd.Timestamp("2020-01-31"), True]
    assert frame.iloc[1].isna().all()


def test_pandas_frame_is_returned_unchanged():
    frame = pd.DataFrame({0: [1]}, index=[7])
    assert convert_to_pandas(frame) is frame


@pytest.mark.parametrize(
    ("data", "type_name"),
    [
        (COLUMNS, "dict"),
        (np.zeros((2, 2)), "numpy.ndarray"),
        (pd.Series([1]), "pandas.Series"),
        (pl.Series([1]), "polars.Series"),
        (pl.LazyFrame(COLUMNS), "polars.LazyFrame"),
        (pa.chunked_array([[1]]), "pyarrow.ChunkedArray"),
    ],
)
def test_other_types_raise_type_error(data, type_name):
    with pytest.raises(TypeError, match=f"loans must be .* not {type_name}"):
        convert_to_pandas(data, "loans")
