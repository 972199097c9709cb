"""Read the header and the stripes of an ORC file."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
from pyarrow import orc

from finmr.support.errors import FinmrError
from finmr.tables.formats.arrow_fields import FieldGroup, choose_batch_size


@contextmanager
def _open_orc(file: BinaryIO, source: str) -> Iterator[orc.ORCFile]:
    try:
        yield orc.ORCFile(file)
    except (pa.ArrowException, OSError) as error:
        raise FinmrError(f"Cannot read {source} as ORC ({error}). Copy it again.") from None


def read_header(file: BinaryIO, source: str) -> list[str]:
    with _open_orc(file, source) as reader:
        return list(reader.schema.names)


def find_split_boundaries(file: BinaryIO, source: str, split_bytes: int | None) -> list[int]:
    """The stripes at which splits start, followed by the stripe count."""
    size = file.seek(0, os.SEEK_END)
    with _open_orc(file, source) as reader:
        stripe_count = reader.nstripes
    # Arrow does not report the size of a stripe, and a writer makes them about equal.
    step = max(1, stripe_count * (split_bytes or size) // size)
    return [0, *range(step, stripe_count, step), stripe_count]


def read_rows(
    file: BinaryIO, source: str, stripes: range, indices: Mapping[str, int]
) -> Iterator[FieldGroup]:
    """The columns at `indices`, under the keys of `indices`, in batches of bounded size."""
    selected = sorted(set(indices.values()))
    with _open_orc(file, source) as reader:
        earlier_batches = reader.iter_batches(1 << 20, range(stripes.start), [])
        first_row = sum(batch.num_rows for batch in earlier_batches)
        try:
            for batch in reader.iter_batches(choose_batch_size(len(selected)), stripes, selected):
                columns = dict(zip(selected, batch.columns, strict=True))
                fields = {name: columns[index] for name, index in indices.items()}
                yield FieldGroup(first_row, batch.num_rows, fields)
                first_row += batch.num_rows
        except pa.ArrowInvalid as error:
            if "nanosecond resolution" not in str(error):
                raise
            types = reader.schema.types
            names = [n for n, index in indices.items() if pa.types.is_timestamp(types[index])]
            raise FinmrError(
                f"{source} has a timestamp outside the years 1677 to 2262, the limit for ORC, in "
                f"{' or '.join(map(repr, names))}. Cast it to DATE, or export the table as Parquet."
            ) from None
