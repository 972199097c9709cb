import gzip

import pandas as pd
import pytest
from pyarrow import fs

from finmr.support.errors import FinmrError
from finmr.tables.batch import ColumnProjection
from finmr.tables.schema import ColumnSchema
from finmr.tables.table_reader import RowLimitError, TableReader

SCORING = ColumnProjection.from_schemas([ColumnSchema("x", "number")])


@pytest.mark.parametrize("pattern", ["loans", "loans/part-*", "lo*"])
def test_files_are_read_through_a_file_system(pattern, tmp_path):
    directory = tmp_path / "loans"
    directory.mkdir()
    (directory / "_SUCCESS").write_text("not a table")
    (directory / "part-0").write_text("x,y\n1,a\n")
    (directory / "part-1").write_bytes(gzip.compress("y;x\nb;2\n".encode("utf-16")))
    pd.DataFrame({"x": [3], "y": ["c"]}).to_parquet(directory / "part-2")
    pd.DataFrame({"x": [4], "y": ["d"]}).to_excel(directory / "part-3.xlsx", index=False)
    file_system = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    columns, _ = TableReader(pattern, file_system=file_system).read_columns()
    assert (columns["x"].numbers.tolist(), columns["y"].strings) == ([1, 2, 3, 4], tuple("abcd"))


def test_row_limit_raises():
    with pytest.raises(RowLimitError):
        TableReader(pd.DataFrame({"x": range(5)})).read_columns(max_rows=4)


def test_blank_row_is_a_row_only_for_scoring(tmp_path, get_cells):
    path = tmp_path / "loans.csv"
    path.write_text("x,y\n1,a\n,\n\n2,b\n")
    assert get_cells(TableReader(path).read_columns()[0]["x"]) == [1, 2]
    assert get_cells(TableReader(path).read_columns(SCORING)[0]["x"]) == [1, None, 2]


def test_duplicate_name_raises_for_scoring(tmp_path):
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 6]], columns=["x", "y", "x"])
    frame.to_csv(tmp_path / "loans.csv", index=False)
    for table in frame, tmp_path / "loans.csv":
        with pytest.raises(FinmrError, match="more than one column named 'x'"):
            TableReader(table).read_columns(SCORING)
    both = ColumnProjection.from_schemas([ColumnSchema(name, "number") for name in ("x", "x_2")])
    assert TableReader(frame).read_columns(both)[0]["x_2"].numbers.tolist() == [3, 6]


def test_optional_column_may_be_absent(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    frame.to_csv(tmp_path / "loans.csv", index=False)
    projection = ColumnProjection(["x", "Y", "z"], optional=["Y", "z"])
    for table in frame, tmp_path / "loans.csv":
        assert list(TableReader(table).read_columns(projection)[0]) == ["x", "Y"]
