"""Read a pandas data frame by the same rules as a file."""

import os
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from finmr.tables import arrays
from finmr.tables.batch import Batch, ColumnProjection
from finmr.tables.detection.sniffer import check_column_count
from finmr.tables.formats.arrow_fields import FieldGroup, make_batch
from finmr.tables.names import make_unique_names
from finmr.tables.options import ReadOptions
lazy from finmr.tables.table_reader import TableReader

SOURCE = "The data frame"
_ROW_GROUP_SIZE = 1 << 17


def get_column_names(frame: pd.DataFrame) -> tuple[str, ...]:
    """The frame's column labels as unique strings."""
    check_column_count(frame.shape[1], SOURCE)
    return make_unique_names([str(name) for name in frame.columns])


def read_frame(frame: pd.DataFrame, projection: ColumnProjection, first_row: int = 0) -> Batch:
    """Every row of `frame`. Error messages count `first_row` rows before it."""
    check_column_count(frame.shape[1], SOURCE)
    indices = projection.find_indices([str(name) for name in frame.columns], SOURCE)
    series = {name: frame.iloc[:, index] for name, index in indices.items()}
    fields = {name: convert_series(values) for name, values in series.items()}
    categorical = {name for name, values in series.items() if _is_categorical(values)}
    group = FieldGroup(first_row, len(frame), fields, categorical)
    return make_batch(group, projection, None, SOURCE)


def write_frame(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a Parquet file with mode 0600, whose cells equal those of `read_frame`."""
    fields = [
        convert_series(series).cast(pa.string()).dictionary_encode()
        if _is_categorical(series)
        else convert_series(series)
        for _, series in frame.items()
    ]
    names, header = get_column_names(frame), [str(label) for label in frame.columns]
    table = pa.table(fields, names=header if len(set(header)) == len(header) else list(names))
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        pq.write_table(table, file, row_group_size=_ROW_GROUP_SIZE)


def _is_categorical(series: pd.Series) -> bool:
    return isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered


def convert_series(series: pd.Series) -> pa.Array:
    """Values of mixed or unusual types become their text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        categories = convert_series(pd.Series(series.cat.categories))
        return categories.take(pa.array(codes, mask=codes < 0))
    types = pd.api.types
    is_native = (
        types.is_any_real_numeric_dtype(series)
        or types.is_datetime64_any_dtype(series)
        or types.infer_dtype(series) in ("string", "boolean")
    )
    if is_native and not isinstance(series.dtype, pd.SparseDtype):
        array = pa.array(series, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return arrays.make_string_array(
        "" if is_missing else _format_cell(cell)
        for cell, is_missing in zip(series, series.isna(), strict=True)
    )


def _format_cell(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return cell if isinstance(cell, str) else str(cell).removesuffix(" 00:00:00")


def read_table(patterns: Iterable[str | os.PathLike[str]], options: ReadOptions) -> pd.DataFrame:
    """All the files as one frame of untyped cells, with the first file's columns.

    A column of numbers is float64. A column with any string is normalized text, its numbers
    included, so that no cell becomes missing.
    """
    columns, _ = TableReader(patterns, options).read_columns()
    return pd.DataFrame(
        {
            name: column.to_categories(missing=None) if column.strings else column.numbers
            for name, column in columns.items()
        }
    )
