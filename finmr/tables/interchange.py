"""In-memory tables of any library, converted to pandas through the Arrow C stream interface."""

from typing import Any

lazy import pandas as pd
lazy import pyarrow as pa


def is_frame(data: object) -> bool:
    """Whether `data` is an in-memory table: a pandas or polars DataFrame, or an Arrow table."""
    # Series and chunked arrays export a stream too, but have no columns.
    data_type = type(data)
    return hasattr(data_type, "__arrow_c_stream__") and (
        hasattr(data_type, "columns") or hasattr(data_type, "schema")
    )


def convert_to_pandas(data: Any, parameter: str = "data") -> pd.DataFrame:
    """Return a pandas DataFrame unchanged, and convert any other table that `is_frame` accepts.

    Raises TypeError, naming `parameter` and the type of `data`, for anything else.
    """
    if not is_frame(data):
        raise TypeError(
            f"{parameter} must be a pandas or polars DataFrame or an Arrow table, "
            f"not {format_type_name(data)}."
        )
    if isinstance(data, pd.DataFrame):
        return data
    return pa.table(data).to_pandas(types_mapper=_get_nullable_dtype, date_as_object=False)


def format_type_name(value: object) -> str:
    """The value's type with its top-level package, such as `polars.LazyFrame`, or `dict`."""
    package = type(value).__module__.partition(".")[0]
    return f"{package}.{type(value).__name__}".removeprefix("builtins.")


def _get_nullable_dtype(arrow_type: pa.DataType) -> pd.ArrowDtype | None:
    # By default one null turns an integer column into floats, which rounds long identifiers.
    return pd.ArrowDtype(arrow_type) if pa.types.is_integer(arrow_type) else None
