"""The base class of the jobs that read the user's files.

An input record is a split of the table, as `mapper(None, split)`. The mapper reads it with
`map_batches`, which parses megabytes at a time. One record for each line would cost more than the
parsing does.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Literal, cast

from finmr.support import codec
from finmr.support.errors import FinmrError
from finmr.support.files import add_path_to_write_errors
from finmr.support.streams import open_chunks
from finmr.support.threads import map_in_threads
from finmr.tables.batch import Batch, ColumnProjection
from finmr.tables.detection.file_format import (
    FileFormat,
    NeedsWholeFileError,
    detect_file_format,
    detect_format_from_head,
)
from finmr.tables.files import FileOpener
from finmr.tables.limits import CHUNK_BYTES, HEAD_BYTES
from finmr.tables.reader import read_split, read_stream
from finmr.tables.small_files import SmallFileReader
from finmr.tables.splits import split_file
from finmr.tables.text.boundaries import QuotedLineBreakError
from mr_jobs.support import batch_cache
from mr_jobs.support.hdfs import FsShell, escape_glob
from mr_jobs.support.job import COUNTER_GROUP, Job
from mr_jobs.support.table_input import (
    BatchLocation,
    InputFile,
    InputSplit,
    StreamedSplit,
    TableInput,
    TableSplit,
    is_local_path,
)
lazy from mr_jobs.support.hdfs_gateway import open_gateway

ROWS_READ = "rows_read"
UNREADABLE_SPLITS = "unreadable_splits"

type BatchFunction[T] = Callable[[Batch, BatchLocation], T]


class SplitProtocol:
    """Each line is one `InputSplit`, and has no key."""

    def read(self, line: bytes) -> tuple[None, InputSplit]:
        return None, codec.decode_json(line, InputSplit)

    def write(self, key: None, split: InputSplit) -> bytes:
        return codec.encode_json(split)


class TextJob[Params](Job[Params]):
    """Counts ROWS_READ, and UNREADABLE_SPLITS if a file must be read from its start."""

    # If the table has a cache directory, one job writes its parsed batches there. Later jobs read
    # some of its columns, and the last one also removes each file that it has consumed.
    CACHE_MODE: ClassVar[Literal["write", "read", "consume"] | None] = None

    # Set while the mapper reads the splits of a shard.
    _gateway: FileOpener | None = None

    @cached_property
    def table(self) -> TableInput:
        return codec.decode_json(Path(self.options.table).read_bytes(), TableInput)

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--table", help="the table's files [default: the prepared ones]")
        self.add_passthru_arg(
            "--side-directory", help="for side files [default: the job's output directory]"
        )

    def get_prepared_arguments(self, directory: Path) -> list[str]:
        return [str(directory / "splits"), f"--table={directory / 'table.json'}"]

    def input_protocol(self) -> SplitProtocol:
        return SplitProtocol()

    def map_pairs(self, pairs: Iterable[Any], step_num: int = 0) -> Iterator[tuple[Any, Any]]:
        """Present the text that Hadoop streams as one record, and a shard as its splits."""
        if self.options.run_mapper and self.table.stream_format:
            pairs = [(None, self._get_hadoop_split())]
        return super().map_pairs(self._expand_shards(pairs), step_num)

    def map_batches[T](
        self, split: TableSplit, projection: ColumnProjection, process_batch: BatchFunction[T]
    ) -> Iterator[T]:
        """Yield `process_batch` of each batch of `split`, in order. It runs in several threads."""

        def count_and_process(batch: Batch, location: BatchLocation) -> tuple[int, T]:
            return batch.row_count + len(batch.rejected), process_batch(batch, location)

        if isinstance(split, StreamedSplit):
            results = self._read_streamed_split(split, projection, count_and_process)
        elif self.CACHE_MODE and self.table.cache_directory:
            results = self._read_through_cache(split, projection, count_and_process)
        else:
            results = self._read_input_split(split, projection, count_and_process)
        total = 0
        for row_count, result in results:
            total += row_count
            self.report_status(f"{total:,} rows read")
            yield result
        self.increment_counter(COUNTER_GROUP, ROWS_READ, total)

    @contextmanager
    def open_file(self, split: InputSplit) -> Iterator[tuple[str, FileFormat]]:
        """Yield the path and the format of the split's file. A whole remote file is downloaded."""
        file = self.table.files[split.file_index]
        with self._localize_file(file.path) as path:
            yield path, split.file_format or self._detect_format(path, file)

    @contextmanager
    def open_side_file(self, name: str) -> Iterator[BinaryIO]:
        """Create a file in the job's output directory. It appears only when it is complete."""
        directory = self.options.side_directory or os.environ["mapreduce_task_output_dir"]  # noqa: SIM112
        is_local = "://" not in directory
        with (
            add_path_to_write_errors(f"{directory}/{name}"),
            tempfile.NamedTemporaryFile(
                prefix=".", dir=directory if is_local else None, delete_on_close=False
            ) as file,
        ):
            yield cast(BinaryIO, file)
            file.close()
            path = Path(file.name).absolute()
            if is_local:
                path.replace(Path(directory, name))
            elif path.stat().st_size:
                self._run_fs_command("-put", "-f", path.as_uri(), f"{directory}/{name}")

    def _detect_format(self, path: str, file: InputFile) -> FileFormat:
        table = self.table
        return detect_file_format(
            path, table.reading, table.expected_columns, self._gateway, file.name
        )

    def _expand_shards(self, pairs: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        for key, split in pairs:
            if not (isinstance(split, InputSplit) and (shard := split.shard)):
                yield key, split
                continue
            file = self.table.files[split.file_index]
            with open_gateway(self._create_shell()) as self._gateway:
                file_format = self._detect_format(file.path, file)
                split_bytes = file.size // shard.count + 1
                splits = split_file(file.path, file_format, split_bytes, self._gateway)
                fraction = split.fraction * shard.count / len(splits)
                start, end = (len(splits) * (shard.index + i) // shard.count for i in (0, 1))
                for file_split in splits[start:end]:
                    yield key, InputSplit(split.file_index, fraction, file_split, file_format)
            self._gateway = None

    def _read_through_cache[T](
        self, split: InputSplit, projection: ColumnProjection, process_batch: BatchFunction[T]
    ) -> Iterator[T]:
        file = self.table.files[split.file_index]
        location = BatchLocation(
            split.file_index, split.file_split.start if split.file_split else 0, file
        )
        path = Path(str(self.table.cache_directory), f"{location.file_index}-{location.start}")

        def encode_and_process(batch: Batch, location: BatchLocation) -> tuple[bytes, T]:
            return batch_cache.encode_batch(batch), process_batch(batch, location)

        def decode_and_process(message: bytes) -> T:
            return process_batch(batch_cache.decode_batch(message, projection), location)

        if self.CACHE_MODE == "write":
            results = self._read_input_split(split, projection, encode_and_process)
            return batch_cache.write_messages(path, results)
        if not os.access(path, os.R_OK):
            return self._read_input_split(split, projection, process_batch)
        messages = batch_cache.read_messages(path, remove=self.CACHE_MODE == "consume")
        return map_in_threads(decode_and_process, messages, self._choose_thread_count(file))

    def _choose_thread_count(self, file: InputFile) -> int:
        """A thread pool costs more than it saves on a small file."""
        return self.options.threads if file.size > CHUNK_BYTES >> 4 else 1

    def _read_input_split[T](
        self, split: InputSplit, projection: ColumnProjection, process_batch: BatchFunction[T]
    ) -> Iterator[T]:
        file = self.table.files[split.file_index]
        if split.file_count > 1:
            reader = SmallFileReader(self.table.reading, self.table.expected_columns, projection)
            paths = [f.path for f in self.table.files[split.file_index :][: split.file_count]]
            location = BatchLocation(split.file_index, 0, file)
            yield from map(_bind_location(process_batch, location), reader.read_batches(paths))
            return
        with self.open_file(split) as (path, file_format):
            file_splits = [split.file_split] if split.file_split else []
            for file_split in file_splits or split_file(path, file_format, 2**62):
                location = BatchLocation(split.file_index, file_split.start, file)
                thread_count = self._choose_thread_count(file)
                yield from read_split(
                    file_split,
                    file_format,
                    projection,
                    _bind_location(process_batch, location),
                    thread_count,
                    self._gateway,
                )

    def _read_streamed_split[T](
        self, split: StreamedSplit, projection: ColumnProjection, process_batch: BatchFunction[T]
    ) -> Iterator[T]:
        table, file = self.table, self.table.files[split.file_index]
        assert table.stream_format
        file_format, head = replace(table.stream_format, source=file.name), b""
        try:
            if split.start == 0:
                head = split.stream.read(HEAD_BYTES)
                file_format = detect_format_from_head(
                    head, file.name, table.reading, table.expected_columns
                )
                is_assumed = split.is_whole_file or file_format.has_same_format(table.stream_format)
                if file_format.names and not (file_format.is_streamable and is_assumed):
                    raise NeedsWholeFileError(file.name)
            yield from read_stream(
                open_chunks(chain([head], iter(partial(split.stream.read, 1 << 20), b""))),
                file_format,
                projection,
                _bind_location(process_batch, BatchLocation(split.file_index, split.start, file)),
                self.options.threads,
                at_start=split.start == 0,
                whole_file=split.is_whole_file,
            )
        except NeedsWholeFileError, QuotedLineBreakError:
            self.increment_counter(COUNTER_GROUP, UNREADABLE_SPLITS)
        except FinmrError:
            if split.start == 0 or file.name == table.stream_format.source:
                raise
            self.increment_counter(COUNTER_GROUP, UNREADABLE_SPLITS)  # its format was assumed
        while split.stream.read(1 << 20):  # Hadoop fails a task that leaves its input unread
            pass

    def _get_hadoop_split(self) -> StreamedSplit:
        path, start, length = (
            os.environ[f"mapreduce_map_input_{name}"] for name in ("file", "start", "length")
        )
        return StreamedSplit.from_range(self.table, path, int(start), int(length), self.stdin)

    @contextmanager
    def _localize_file(self, path: str) -> Iterator[str]:
        if is_local_path(path) or self._gateway:
            yield path
            return
        with tempfile.TemporaryDirectory() as directory:
            local_path = Path(directory, "input").absolute()
            self._run_fs_command("-get", escape_glob(path), local_path.as_uri())
            yield str(local_path)

    def _create_shell(self) -> FsShell:
        # Without Kerberos, a task's own commands would otherwise run as the NodeManager's user.
        if user := os.environ.get("mapreduce_job_user_name"):  # noqa: SIM112
            os.environ.setdefault("HADOOP_USER_NAME", user)
        return FsShell.from_command()

    def _run_fs_command(self, *arguments: str) -> None:
        with ThreadPoolExecutor(1) as pool:
            command = pool.submit(self._create_shell().run_command, *arguments)
            while wait([command], timeout=10).not_done:
                self.report_status(f"hadoop fs {arguments[0]}")
            command.result()


def _bind_location[T](
    process_batch: BatchFunction[T], location: BatchLocation
) -> Callable[[Batch], T]:
    return lambda batch: process_batch(batch, location)
