"""What the driver needs from a file system."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Protocol

from finmr.tables.detection.file_format import FileFormat
from finmr.tables.options import ReadOptions
from mr_jobs.support.table_input import InputFile


class FileSystem(Protocol):
    def list_files(self, patterns: Sequence[str]) -> list[InputFile]:
        """The data files that these paths, directories and globs name, in the table's order."""

    def find_changed_files(self, files: Sequence[InputFile]) -> list[InputFile]:
        """The `files` whose size or modification time differs from the recorded one."""

    def detect_format(
        self, file: InputFile, reading: ReadOptions, expected_columns: list[str]
    ) -> FileFormat | None:
        """None if the format can only be detected by a task."""

    def read_lines(self, directory: str) -> Iterator[bytes]:
        """The lines of the part files in a job's output directory, without their line ends."""

    def move_from_local(self, source: Path, destination: str) -> None: ...

    def move_files(self, directory: str, prefix: str, destination: Path) -> None:
        """Move or copy the files whose name starts with `prefix` to a local directory."""

    def copy_files(self, directory: str, prefix: str, output: IO[bytes]) -> None:
        """Write the files whose name starts with `prefix` to `output`, in order of name."""
