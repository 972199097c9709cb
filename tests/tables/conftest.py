import math
from dataclasses import dataclass, field

import numpy as np
import pytest

from finmr.tables import limits
from finmr.tables.batch import ColumnProjection
from finmr.tables.detection.file_format import detect_file_format
from finmr.tables.options import ReadOptions
from finmr.tables.reader import read_split
from finmr.tables.splits import split_file


def list_cells(column):
    """Each cell as a float, a string or None."""
    codes = column.string_codes if column.strings else np.full(len(column), -1)
    return [
        column.strings[code] if code >= 0 else None if math.isnan(number) else number
        for number, code in zip(column.numbers.tolist(), codes.tolist(), strict=True)
    ]


@dataclass
class TableContents:
    columns: dict = field(default_factory=dict)
    verbatim: dict = field(default_factory=dict)
    line_numbers: list = field(default_factory=list)
    rejected: list = field(default_factory=list)
    line_count: int = 0


def collect_contents(batches):
    contents = TableContents()
    for batch in batches:
        for name, column in batch.columns.items():
            contents.columns.setdefault(name, []).extend(list_cells(column))
        for name, texts in batch.verbatim.items():
            contents.verbatim.setdefault(name, []).extend(texts.to_pylist())
        contents.line_numbers += (
            contents.line_count + batch.get_line_numbers(np.arange(batch.row_count))
        ).tolist()
        contents.rejected += [
            (contents.line_count + row.line, row.reason) for row in batch.rejected
        ]
        contents.line_count += batch.line_count
    return contents


@pytest.fixture(scope="session")
def get_cells():
    return list_cells


@pytest.fixture(scope="session")
def collect_batches():
    return collect_contents


@pytest.fixture(scope="session")
def read_source(tmp_path_factory):
    """Read text, bytes or a path through the whole reader."""
    path = tmp_path_factory.mktemp("tables") / "loans.csv"

    def read_source(
        source,
        columns=None,
        verbatim=(),
        expected=(),
        chunk_bytes=None,
        split_bytes=1 << 30,
        **options,
    ):
        if isinstance(source, str | bytes):
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = path
        file_format = detect_file_format(source, ReadOptions(**options), expected)
        projection = ColumnProjection(file_format.names if columns is None else columns, verbatim)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(limits, "CHUNK_BYTES", chunk_bytes or limits.CHUNK_BYTES)
            return collect_contents(
                batch
                for split in split_file(source, file_format, split_bytes)
                for batch in read_split(
                    split, file_format, projection, lambda batch: batch, thread_count=2
                )
            )

    return read_source


@pytest.fixture
def small_head(monkeypatch):
    """A head of 400 bytes, so that small files have rows that format detection does not read."""
    monkeypatch.setattr("finmr.tables.detection.file_format.HEAD_BYTES", 400)
