"""Read SAS data sets (.sas7bdat) and transport files (.xpt) through pyreadstat."""

import os
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, BinaryIO

import pyreadstat

from finmr.support.errors import FinmrError
from finmr.tables.formats import containers
from finmr.tables.formats.arrow_fields import FieldGroup
from finmr.tables.formats.frames import convert_series

# Each call skips the preceding rows again, so batches are larger than those of other formats.
_BATCH_CELLS = 4_000_000
_XPORT_RECORD_BYTES = 80


def read_header(file: BinaryIO, source: str, container: str, encoding: str | None) -> list[str]:
    _, metadata = _read_sas(file, source, container, encoding, metadataonly=True)
    return list(metadata.column_names)


def read_rows(
    file: BinaryIO, source: str, container: str, encoding: str, indices: Mapping[str, int]
) -> Iterator[FieldGroup]:
    """The columns at `indices`. Values with a SAS date format become dates."""
    header = read_header(file, source, container, encoding)
    names = list({header[index] for index in indices.values() or [0]})
    batch_size = _BATCH_CELLS // len(names)
    for first_row in count(0, batch_size):
        frame, _ = _read_sas(
            file,
            source,
            container,
            encoding,
            usecols=names,
            row_offset=first_row,
            row_limit=batch_size,
        )
        fields = {name: convert_series(frame[header[index]]) for name, index in indices.items()}
        yield FieldGroup(first_row, len(frame), fields)
        if len(frame) < batch_size:
            return


def _read_sas(
    file: BinaryIO, source: str, container: str, encoding: str | None, **options: Any
) -> tuple[Any, Any]:
    is_xport = container == containers.XPORT
    read: Any = pyreadstat.read_xport if is_xport else pyreadstat.read_sas7bdat
    # A transport file stores no row count, so only its size can reveal a truncation.
    if is_xport and file.seek(0, os.SEEK_END) % _XPORT_RECORD_BYTES:
        raise FinmrError(f"{source} is truncated: it ends inside a record. Copy it again.")
    file.seek(0)
    try:
        frame, metadata = read(file, encoding=encoding or None, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise FinmrError(
            f"Cannot read {source} as a SAS file ({error}). If it is intact, pass its --encoding."
        ) from None
    return frame, metadata
