"""Run jobs and in-process stages, with a checkpoint after each job, and record their times."""

import hashlib
import importlib.util
import posixpath
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from finmr.driver.engines.base import Engine, JobRequest, ProgressCallback, TablePlan, write_lines
from finmr.driver.engines.local.inline import InlineEngine
from finmr.driver.input_plan import (
    MIN_SHARD_BYTES,
    can_stream_files,
    make_no_rows_error,
    plan_tasks,
)
from finmr.driver.options import ExecutionOptions
from finmr.driver.storage.router import Storage
from finmr.driver.workspace import CHECKPOINT_SUFFIX
from finmr.support import codec
from finmr.support.errors import FinmrError, TransientError
from finmr.support.files import write_atomically
from finmr.tables.detection.file_format import FileFormat
from finmr.tables.formats.containers import SPLITTABLE_CONTAINERS
from mr_jobs.combined import CombinedJob, CombinedProtocol, MemberJob
from mr_jobs.header import HeaderJob
from mr_jobs.support.job import Job, RecordProtocol
from mr_jobs.support.table_input import InputFile, InputSplit, Shard, TableInput, is_local_path
from mr_jobs.support.text_job import ROWS_READ, UNREADABLE_SPLITS
lazy from finmr.driver.engines.hadoop.engine import HadoopEngine
lazy from finmr.driver.engines.local.processes import ProcessEngine
lazy from finmr.driver.engines.spark.engine import SparkEngine


@dataclass
class Stage:
    name: str
    is_job: bool
    seconds: float = 0.0
    row_count: int | None = None
    resumed: bool = False


@dataclass(frozen=True)
class JobOutput:
    """The contents of a checkpoint."""

    directory: str
    counters: dict[str, int]


class JobExecutor:
    """The driver is deterministic, so a resumed run requests the finished jobs again.

    `directory` is private scratch space. `on_input_accepted` is called once the table has passed
    all checks, before the blocks are written.
    """

    table_plan: TablePlan

    def __init__(
        self,
        directory: Path,
        execution: ExecutionOptions,
        progress: ProgressCallback = lambda line: None,
        on_input_accepted: Callable[[], None] = lambda: None,
    ) -> None:
        self.storage = Storage(directory, execution)
        self.header: Sequence[str] = ()  # the stored column names, as the first file spells them
        self.stages: list[Stage] = []
        self._engine = _create_engine(self.storage, execution, progress)
        self._execution, self.progress = execution, progress
        self._on_input_accepted = on_input_accepted
        self._start_time = time.perf_counter()

    @property
    def elapsed_seconds(self) -> float:
        return time.perf_counter() - self._start_time

    def close(self) -> None:
        self._engine.close()

    @contextmanager
    def time_stage(
        self, name: str, row_count: int | None = None, is_job: bool = False
    ) -> Iterator[Stage]:
        stage, start_time = Stage(name, is_job, row_count=row_count), time.perf_counter()
        yield stage
        stage.seconds = round(time.perf_counter() - start_time, 3)
        self.stages.append(stage)
        duration = "finished earlier" if stage.resumed else f"{stage.seconds:.1f} s"
        self.progress(f"{name:<28} {'job' if is_job else '':<4} {duration}")

    def open_table(self, files: list[InputFile], expected_columns: list[str]) -> Sequence[str]:
        """Make `files` the input of the text jobs, and return the table's column names."""
        table = TableInput(files, self._execution.reading, expected_columns)
        index, file_format = self._detect_first_format(table)
        if self._execution.runner == "hadoop":
            table = replace(table, files=self.storage.hdfs.upload_files(files))
        else:
            # A file from an interrupted attempt may be incomplete, so this starts empty.
            table = replace(table, cache_directory=self.storage.create_output_path("parsed"))
        first_format = file_format or self._run_header_job(table, index)
        self.header = first_format.header
        if can_stream_files(table.files, file_format):
            self.table_plan = TablePlan(replace(table, stream_format=file_format), [])
        else:
            self._plan_tasks(table, {index: first_format})
        return first_format.names

    def read_header(self, files: list[InputFile], expected_columns: list[str]) -> Sequence[str]:
        """The stored column names of a table, without opening it for the text jobs."""
        table = TableInput(files, self._execution.reading, expected_columns)
        index, file_format = self._detect_first_format(table)
        return (file_format or self._run_header_job(table, index)).header

    def run_text_job(self, job_type: type[Job[Any]], params: Any) -> list[Any]:
        """Run a job on the open table. Returns the values that it emits, in the order of keys."""
        return self.read_values(job_type, self.write_text_job_output(job_type, params))

    def write_text_job_output(
        self, job_type: type[Job[Any]], params: Any, destination: str | None = None
    ) -> str:
        """Run a job on the open table, and return its output directory.

        `destination` is the file that the job's side files will be joined into.
        """
        table = self.table_plan.table
        if table.stream_format:
            try:
                output = self._run_job(job_type, params, self.table_plan, destination)
                if not output.counters.get(UNREADABLE_SPLITS):
                    return output.directory
            except FinmrError as error:
                # A reducer may have received rows that were read in the format of another file.
                if isinstance(error, TransientError) or len(table.files) == 1:
                    raise
            self.progress("  a file cannot be read in splits, so each file is read by one task")
            self._plan_tasks(replace(table, stream_format=None), {})
        return self._run_job(job_type, params, self.table_plan, destination).directory

    def write_blocks(
        self, job_type: type[Job[Any]], params: Any, extra_blocks: Iterable[bytes] = ()
    ) -> str:
        """Run the encode job, add the driver's `extra_blocks`, and return their directory."""
        self._on_input_accepted()
        directory = self.write_text_job_output(job_type, params)
        if cache_directory := self.table_plan.table.cache_directory:
            shutil.rmtree(cache_directory)
        path = self.storage.directory / "part-driver"
        write_lines(path, extra_blocks)
        if path.stat().st_size:
            file_system = self.storage.get_file_system(directory)
            file_system.move_from_local(path, f"{directory}/{path.name}")
        return directory

    def run_block_job(self, job_type: type[Job[Any]], params: Any, blocks: str) -> list[Any]:
        """Run a job on `blocks`. Returns the values that it emits, in the order of their keys."""
        return self.read_values(job_type, self._run_job(job_type, params, blocks).directory)

    def run_block_jobs(
        self, jobs: Sequence[tuple[type[Job[Any]], Any]], blocks: str
    ) -> list[list[Any]]:
        """`run_block_job` for each job type and its parameters, in one application."""
        if len(jobs) == 1:
            return [self.run_block_job(*jobs[0], blocks)]
        members = [
            MemberJob(job_type.NAME, msgspec.Raw(codec.encode_json(params)))
            for job_type, params in jobs
        ]
        name = " + ".join(dict.fromkeys(member.name for member in members))
        output = self._run_job(CombinedJob, members, blocks, name=name)
        protocol = CombinedProtocol([job_type.OUTPUT for job_type, _ in jobs])
        values: list[list[Any]] = [[] for _ in jobs]
        for (index, _), value in self._read_records(protocol, output.directory):
            values[index].append(value)
        return values

    def read_values(self, job_type: type[Job[Any]], directory: str) -> list[Any]:
        records = self._read_records(RecordProtocol(job_type.OUTPUT), directory)
        return [value for _, value in records]

    def check_row_count(self, actual: int, expected: int) -> None:
        """Record the number of rows that the last job counted, and check it."""
        stage = next(stage for stage in reversed(self.stages) if stage.is_job)
        stage.row_count = actual
        if actual != expected:
            raise FinmrError(
                f"The {stage.name} job counted {actual:,} rows, but {expected:,} were expected. "
                "The input or the scratch data changed during the run. Start it again."
            )

    def _read_records(self, protocol: RecordProtocol, directory: str) -> list[tuple[Any, Any]]:
        return sorted(map(protocol.read, self._engine.read_output(directory)), key=itemgetter(0))

    def _detect_first_format(self, table: TableInput) -> tuple[int, FileFormat | None]:
        """The index and the format of the first file that is not empty."""
        for index, file in enumerate(table.files):
            if file.size:
                file_system = self.storage.get_file_system(file.path)
                file_format = file_system.detect_format(file, table.reading, table.expected_columns)
                if file_format is None or file_format.names:
                    return index, file_format
        raise make_no_rows_error(table.files)

    def _run_header_job(self, table: TableInput, file_index: int) -> FileFormat:
        split = InputSplit(file_index, 1.0, shard=Shard(0, 1))
        # The parameter makes the checkpoint specific to the file.
        output = self._run_job(HeaderJob, table.files[file_index].name, TablePlan(table, [[split]]))
        (file_format,) = self.read_values(HeaderJob, output.directory)
        return file_format

    def _plan_tasks(self, table: TableInput, formats: dict[int, FileFormat]) -> None:
        task_count = self._execution.chunks or self._engine.choose_task_count(table)
        min_shard_bytes = None
        if any(file_format.container in SPLITTABLE_CONTAINERS for file_format in formats.values()):
            min_shard_bytes = 1 if self._execution.chunks else MIN_SHARD_BYTES
        self.table_plan = plan_tasks(table, task_count, formats, min_shard_bytes)

    def _run_job(
        self,
        job_type: type[Job[Any]],
        params: Any,
        source: TablePlan | str,
        destination: str | None = None,
        name: str | None = None,
    ) -> JobOutput:
        encoded_params = codec.encode_json(params)
        source_id = posixpath.basename(source) if isinstance(source, str) else bool(source.tasks)
        digest = hashlib.sha256(f"{source_id} ".encode() + encoded_params).hexdigest()
        output_name = f"{job_type.NAME}-{digest[:24]}"
        checkpoint = self.storage.directory / f"{output_name}{CHECKPOINT_SUFFIX}"
        with self.time_stage(self._make_stage_name(name or job_type.NAME), is_job=True) as stage:
            stage.resumed = checkpoint.exists()
            if stage.resumed:
                output = codec.decode_json(checkpoint.read_bytes(), JobOutput)
            else:
                directory = self.storage.create_output_path(output_name, destination)
                output = self._launch_job(JobRequest(job_type, encoded_params, source, directory))
                if job_type.has_reducer() or self._engine.has_durable_blocks:
                    with write_atomically(checkpoint) as temporary_path:
                        temporary_path.write_bytes(codec.encode_json(output))
            stage.row_count = output.counters.get(ROWS_READ)
        return output

    def _launch_job(self, request: JobRequest) -> JobOutput:
        try:
            return JobOutput(request.output_directory, dict(self._engine.run_job(request)))
        except BaseException:
            if is_local_path(request.output_directory):  # its parts may have filled the disk
                with suppress(OSError):
                    shutil.rmtree(request.output_directory)
            raise

    def _make_stage_name(self, job_name: str) -> str:
        name = job_name.replace("_", " ")
        job_names = [stage.name.rstrip(" 0123456789") for stage in self.stages if stage.is_job]
        earlier_count = job_names.count(name)
        return f"{name} {earlier_count + 1}" if earlier_count else name


def _create_engine(
    storage: Storage, execution: ExecutionOptions, progress: ProgressCallback
) -> Engine:
    match execution.runner:
        case "hadoop":
            return HadoopEngine(storage, execution, progress)
        case "spark":
            if not importlib.util.find_spec("pyspark"):
                raise FinmrError("-r spark needs PySpark. Run: pip install 'finmr[spark]'")
            return SparkEngine(storage, execution, progress)
        case "local":
            return ProcessEngine(storage, execution, progress)
    return InlineEngine(storage, execution, progress)
