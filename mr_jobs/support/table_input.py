"""The description of a table that the driver gives to the tasks of a text job."""

from dataclasses import dataclass
from typing import BinaryIO

from finmr.tables.detection.file_format import FileFormat
from finmr.tables.options import ReadOptions
from finmr.tables.splits import FileSplit
from mr_jobs.support.hdfs import strip_authority


def is_local_path(path: str) -> bool:
    """Local paths are absolute. A Hadoop path is a URI, or is relative to the user's HDFS home."""
    return path.startswith("/")


@dataclass(frozen=True)
class InputFile:
    """`name` is what messages call the file, and `path` is where tasks read it."""

    name: str
    path: str
    size: int
    modified: str
    is_test: bool = False


@dataclass(frozen=True)
class TableInput:
    """The files of a table, and how to read them.

    Attributes
    ----------
    expected_columns : names that help to detect the header row and the sheet.
    stream_format : if set, the cluster splits the files and streams their lines to the tasks. A
        split that does not start its file is assumed to have this format.
    cache_directory : where tasks that can reach it keep the parsed batches between two jobs.
    """

    files: list[InputFile]
    reading: ReadOptions
    expected_columns: list[str]
    stream_format: FileFormat | None = None
    cache_directory: str | None = None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


@dataclass(frozen=True)
class Shard:
    index: int
    count: int


@dataclass(frozen=True)
class InputSplit:
    """`fraction` of the table, which the task opens: `file_split`, or else the whole file.

    With a `shard`, the task divides the file itself, and reads one of its equal shares of splits.
    A `file_count` above 1 denotes that many consecutive small local files.
    """

    file_index: int
    fraction: float
    file_split: FileSplit | None = None
    file_format: FileFormat | None = None
    shard: Shard | None = None
    file_count: int = 1


@dataclass(frozen=True)
class StreamedSplit:
    """`fraction` of the table, which the cluster streams: the lines from byte offset `start`."""

    file_index: int
    fraction: float
    start: int
    is_whole_file: bool
    stream: BinaryIO

    @staticmethod
    def from_range(
        table: TableInput, uri: str, start: int, length: int, stream: BinaryIO
    ) -> StreamedSplit:
        """`uri` is the file's fully qualified name, as the cluster reports it."""
        path = strip_authority(uri)
        index, file = next(
            (index, file)
            for index, file in enumerate(table.files)
            if path == strip_authority(file.path) or path.endswith(f"/{file.path}")
        )
        return StreamedSplit(index, length / max(table.size, 1), start, length == file.size, stream)


type TableSplit = InputSplit | StreamedSplit


@dataclass(frozen=True)
class BatchLocation:
    """The split that a batch belongs to. (`file_index`, `start`) sorts in the table's order."""

    file_index: int
    start: int
    file: InputFile
