"""The tables and weights that the public functions accept."""

import os
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
lazy import pandas as pd

from finmr.support.errors import FinmrError
from finmr.tables.interchange import convert_to_pandas, format_type_name, is_frame
from finmr.tables.names import make_unique_names


def convert_table_argument(value: Any, parameter: str) -> pd.DataFrame | tuple[str, ...]:
    """A frame of any library as pandas, or one or more paths as strings.

    Raises TypeError, naming `parameter` and the type of `value`, for anything else.
    """
    if is_frame(value):
        return convert_to_pandas(value, parameter)
    is_collection = isinstance(value, Collection | Iterator) and not isinstance(value, str | dict)
    paths = list(value) if is_collection else [value]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError(
            f"{parameter} must be a pandas or polars DataFrame, an Arrow table, a path or a list "
            f"of paths, not {format_type_name(value)}."
        )
    return tuple(map(str, paths))


def attach_weights(table: Any, weights: Any) -> tuple[pd.DataFrame, str]:
    """A copy of the frame `table` with `weights` as a column, and that column's name.

    A pandas Series is aligned by its index, and any other sequence by position. If `weights` is
    one of the frame's columns, that column is named, so that it does not become a feature.
    """
    if not isinstance(weights, Collection) and not hasattr(weights, "__array__"):
        raise TypeError(
            f"weight must be a column name or a Series, not {format_type_name(weights)}."
        )
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"With files, weight must be a column name, not {format_type_name(weights)}."
        )
    name = getattr(weights, "name", None)
    if isinstance(weights, pd.Series) and not weights.index.equals(table.index):
        if not (weights.index.is_unique and table.index.isin(weights.index).all()):
            raise FinmrError(
                "The index of weight does not match the frame's. To match the rows by position, "
                "pass weight.to_numpy()."
            )
        weights = weights.loc[table.index]
    if np.shape(weights) != (len(table),):
        raise FinmrError(f"weight has shape {np.shape(weights)}, expected ({len(table)},).")
    values = pd.Series(np.asarray(weights), table.index)
    is_column = list(table.columns).count(name) == 1
    if is_column and table[name].astype(object).equals(values.astype(object)):
        return table, str(name)
    name = make_unique_names([*map(str, table.columns), "sample_weight"])[-1]
    return table.assign(**{name: values}), name
