from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.support.errors import FinmrError
from finmr.tables.batch import ColumnProjection
from finmr.tables.formats.arrow_fields import FieldGroup, make_batch
from finmr.tables.formats.frames import (
    get_column_names,
    read_frame,
    read_table,
    write_frame,
)
from finmr.tables.options import ReadOptions
from finmr.tables.table_reader import TableReader

SERIES_AND_CELLS = {
    "float": ([1.5, np.nan, -0.0], [1.5, None, 0]),
    "single": (np.array([0.1, np.nan, np.inf], np.float32), [0.1, None, np.inf]),
    "nullable": (pd.array([1, None, 3], "Int64"), [1, None, 3]),
    "text": (["10.65%", None, " Yes "], [10.65, None, "Yes"]),
    "bool": ([True, False, True], ["true", "false", "true"]),
    "nullable bool": (pd.array([True, None, False], "boolean"), ["true", None, "false"]),
    "category": (pd.Categorical(["b", None, "7"], ["unused", "b", "7"]), ["b", None, 7]),
    "number category": (pd.Categorical([3, None, 1]), [3, None, 1]),
    "mixed": ([Decimal("2.5"), "x", True], [2.5, "x", "true"]),
    "empty": ([None, None, None], [None, None, None]),
    "date": ([date(2016, 6, 1), None, pd.NaT], ["2016-06-01", None, None]),
    "time": (
        pd.to_datetime(["2016-06-01 00:00", None, "2016-06-01 12:30"]),
        ["2016-06-01", None, "2016-06-01 12:30:00"],
    ),
    7: (np.array([1, 2, 3], np.uint8), [1, 2, 3]),
}
FRAME = pd.DataFrame({name: values for name, (values, _) in SERIES_AND_CELLS.items()})
CELLS = {str(name): cells for name, (_, cells) in SERIES_AND_CELLS.items()}


@pytest.mark.parametrize("start", [0, 1, 3])
def test_a_frame_gives_the_cells_of_its_csv(start, collect_batches):
    batch = read_frame(FRAME[start:], ColumnProjection(get_column_names(FRAME), ["text"]))
    assert collect_batches([batch]).columns == {
        name: cells[start:] for name, cells in CELLS.items()
    }
    assert batch.verbatim["text"].to_pylist() == ["10.65%", "", " Yes "][start:]


def test_a_written_frame_reads_the_same(tmp_path, read_source):
    write_frame(FRAME, tmp_path / "frame")
    assert read_source(tmp_path / "frame").columns == CELLS
    assert (tmp_path / "frame").stat().st_mode & 0o077 == 0


def test_part_files_in_different_orders(tmp_path):
    (tmp_path / "part-0").write_text("")
    (tmp_path / "part-1").write_text("amount,Bad\n5%,Yes \n?,1.0\n")
    (tmp_path / "part-2").write_text("BAD;Amount\nYES;2,5\n;3\n")
    frame = read_table([tmp_path], ReadOptions())
    expected = {"amount": [5, np.nan, 2.5, 3], "Bad": ["yes", "1", "yes", None]}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))


def test_too_many_rejected_rows_raise(tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text("a,b\n" + "1,2\n" * 99 + "3\nTotal,\n")
    _, rejected = TableReader(path).read_columns()
    assert rejected == {"wrong field count": 1, "total line": 1}
    path.write_text("a,b\n" + "1,2\n" * 98 + "3\n")
    with pytest.raises(FinmrError, match=r"(?s)1 of 99 rows.*loans\.csv, line 100"):
        read_table([path], ReadOptions())


@given(st.lists(st.none() | st.integers(1 - 10**15, 10**15 - 1), min_size=1), st.integers(0, 15))
def test_decimals_equal_their_parsed_text(get_cells, unscaled_values, scale):
    values = [None if value is None else Decimal(value).scaleb(-scale) for value in unscaled_values]
    array = pa.array([None, *values], pa.decimal128(15, scale))[1:]
    batch = make_batch(FieldGroup(0, len(array), {"x": array}), ColumnProjection(["x"]), None, "")
    expected = [None if value is None else float(str(value)) for value in values]
    assert get_cells(batch.columns["x"]) == expected
