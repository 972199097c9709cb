"""Divide a file into splits that tasks can read independently."""

import os
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO

from finmr.tables.detection.file_format import FileFormat
from finmr.tables.files import FileOpener, open_file
from finmr.tables.formats import containers
from finmr.tables.limits import HEAD_BYTES, MAX_ROW_BYTES
from finmr.tables.text.records import find_line_ends, find_unambiguous_record_end

_SEARCH_WINDOW_BYTES = (1 << 16, 3 * MAX_ROW_BYTES)


@dataclass(frozen=True)
class FileSplit:
    """Bytes `start` to `end` of a file, or those row groups of Parquet or stripes of ORC."""

    path: str
    start: int
    end: int


def split_file(
    path: str,
    file_format: FileFormat,
    split_bytes: int | None = None,
    file_system: FileOpener | None = None,
) -> list[FileSplit]:
    """Consecutive splits of about `split_bytes`, or one split if that is None.

    Only the bytes just after each boundary are read.
    """
    path = str(path)
    with open_file(path, file_system) as file:
        if file_format.container in containers.SPLITTABLE_CONTAINERS:
            reader = containers.import_reader(file_format.container)
            boundaries = reader.find_split_boundaries(file, file_format.source, split_bytes)
        else:
            boundaries = [0, size := file.seek(0, os.SEEK_END)]
            is_plain = file_format.container == containers.PLAIN
            if split_bytes and is_plain and containers.has_byte_lines(file_format.encoding):
                boundaries[1:1] = _find_split_offsets(file, file_format, size, split_bytes)
    return [FileSplit(path, start, end) for start, end in pairwise(boundaries)]


def _find_split_offsets(
    file: BinaryIO, file_format: FileFormat, size: int, split_bytes: int
) -> list[int]:
    boundaries: list[int] = []
    file.seek(0)
    header = find_line_ends(file.read(HEAD_BYTES))[: file_format.header_line_count]
    offset = int(header.max(initial=0)) + split_bytes
    while offset < size:
        for window_size in _SEARCH_WINDOW_BYTES:
            file.seek(offset)
            window = file.read(window_size)
            ends_file = len(window) < window_size
            if end := find_unambiguous_record_end(window, file_format.dialect, ends_file):
                offset += end
                boundaries.append(offset)
                break
        offset += split_bytes
    return boundaries
