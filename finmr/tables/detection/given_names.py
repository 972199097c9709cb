"""Apply the names of `--columns` to a file that stores none."""

import re
from collections.abc import Sequence

from finmr.support.errors import FinmrError
from finmr.tables.directories.partitions import parse_partition_values
from finmr.tables.names import normalize_column_name

# Hive's and Spark's default column names, for a query result or a file without a header.
_PLACEHOLDER = re.compile(r"_c(?:ol)?\d+")


def list_field_counts(columns: Sequence[str], source: str) -> range:
    """The field counts that fit `columns`. As in Hive, it may end with the partition keys."""
    keys = set(map(normalize_column_name, parse_partition_values(source)))
    count = len(columns)
    while count and normalize_column_name(columns[count - 1]) in keys:
        count -= 1
    return range(count, len(columns) + 1)


def get_field_names(columns: Sequence[str], field_count: int, source: str) -> list[str]:
    expected = list_field_counts(columns, source)
    if field_count not in expected:
        raise FinmrError(
            f"--columns has {expected.start} names, but the rows of {source} have {field_count} "
            "fields. Name every field, in order."
        )
    return list(columns[:field_count])


def rename_typed_header(header: Sequence[str], columns: Sequence[str], source: str) -> list[str]:
    """`columns` replaces placeholder names. Real names are kept, and must be among `columns`."""
    if not (header and columns):
        return list(header)
    if all(map(_PLACEHOLDER.fullmatch, header)):
        return get_field_names(columns, len(header), source)
    keys = set(map(normalize_column_name, columns))
    for name in header:
        if normalize_column_name(name) not in keys:
            raise FinmrError(
                f"{source} stores its own column names, and {name!r} is not in --columns. "
                "Remove --columns."
            )
    return list(header)
