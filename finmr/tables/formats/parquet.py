"""Read the header and the row groups of a Parquet file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from finmr.support.errors import FinmrError
from finmr.tables.formats.arrow_fields import FieldGroup, choose_batch_size


@contextmanager
def _open_parquet(
    file: BinaryIO, source: str, dictionary_columns: Sequence[str] = ()
) -> Iterator[pq.ParquetFile]:
    try:
        yield pq.ParquetFile(
            file,
            buffer_size=1 << 16,
            pre_buffer=False,
            read_dictionary=dictionary_columns,
            # Nanoseconds overflow after 2262, and Spark writes 9999-12-31 as INT96.
            coerce_int96_timestamp_unit="us",
        )
    except (pa.ArrowException, OSError) as error:
        raise FinmrError(f"Cannot read {source} as Parquet ({error}). Copy it again.") from None


def read_header(file: BinaryIO, source: str) -> list[str]:
    """The stored column names, without the unnamed index that pandas adds."""
    with _open_parquet(file, source) as parquet:
        return [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]


def find_split_boundaries(file: BinaryIO, source: str, split_bytes: int | None) -> list[int]:
    """The row groups at which splits start, followed by the row group count."""
    with _open_parquet(file, source) as parquet:
        boundaries, size = [0], 0
        for group in range(parquet.num_row_groups):
            if split_bytes and size >= split_bytes:
                boundaries.append(group)
                size = 0
            size += parquet.metadata.row_group(group).total_byte_size
        return [*boundaries, parquet.num_row_groups]


def read_rows(
    file: BinaryIO, source: str, groups: range, indices: Mapping[str, int]
) -> Iterator[FieldGroup]:
    """The columns at `indices`, under the keys of `indices`, in batches of bounded size."""
    header = read_header(file, source)
    names = list(dict.fromkeys(header[index] for index in indices.values()))
    with _open_parquet(file, source) as parquet:
        schema = parquet.schema_arrow
        first_row = sum(parquet.metadata.row_group(g).num_rows for g in range(groups.start))
    declared = _find_categorical_columns(schema)
    categorical = {name for name, index in indices.items() if header[index] in declared}
    # As dictionaries, repeated long strings take no more memory than in the file.
    text_columns = [
        f.name for f in schema if f.type in (pa.string(), pa.large_string(), pa.binary())
    ]
    batch_size = choose_batch_size(len(names))
    with _open_parquet(file, source, text_columns) as parquet:
        for group in groups:
            for batch in parquet.iter_batches(batch_size, [group], names, use_threads=False):
                fields = {}
                for name, index in indices.items():
                    candidates = batch.schema.get_all_field_indices(header[index])
                    fields[name] = batch.column(candidates[header[:index].count(header[index])])
                yield FieldGroup(first_row, batch.num_rows, fields, categorical)
                first_row += batch.num_rows


def _find_categorical_columns(schema: pa.Schema) -> set[str]:
    """Parquet keeps the dictionary type of strings only, so pandas' metadata is consulted too."""
    return {f.name for f in schema if pa.types.is_dictionary(f.type) and not f.type.ordered} | {
        column["name"]
        for column in (schema.pandas_metadata or {}).get("columns", ())
        if column["pandas_type"] == "categorical" and not column["metadata"]["ordered"]
    }
