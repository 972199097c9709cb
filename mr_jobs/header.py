"""Detect the format of a remote file that is too large for the driver to download. Map only."""

from collections.abc import Iterable, Iterator

from finmr.tables.detection.file_format import FileFormat
from mr_jobs.support.table_input import InputSplit
from mr_jobs.support.text_job import TextJob


class HeaderJob(TextJob[str | None]):
    NAME = "header"
    PARAMS = str | None
    OUTPUT = MAP_OUTPUT = FileFormat

    def mapper(self, _: None, split: InputSplit) -> Iterator[tuple[str, FileFormat]]:
        with self.open_file(split) as (_path, file_format):
            yield self.table.files[split.file_index].name, file_format

    def format_records(self, records: Iterable[tuple[str, FileFormat]]) -> Iterator[str]:
        return (f"{name}: {', '.join(found.names)}" for name, found in dict(records).items())


if __name__ == "__main__":
    HeaderJob.run()
