"""The interface of an engine, which launches jobs, and what the engines share."""

import io
import math
import re
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar

from mrjob.parse import parse_mr_job_stderr

from finmr.driver.options import ExecutionOptions
from finmr.driver.storage.local import read_file_lines
from finmr.driver.storage.router import Storage
from finmr.support import codec
from finmr.support.errors import FinmrError, TransientError
from finmr.support.files import add_path_to_write_errors
from mr_jobs.support.job import COUNTER_GROUP, Job, RecordProtocol
from mr_jobs.support.table_input import InputSplit, TableInput

type ProgressCallback = Callable[[str], None]
type Counters = Counter[str]

# With more map tasks than this, their outputs are combined in parallel before the reducer.
MAX_REDUCER_FAN_IN = 256

_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):\n(?: .*\n)+\S.*(?:\n  .*)*", re.M)
_EXCEPTION = re.compile(r"^([\w.]+(?:Error|Exception)): (.*(?:\n  .*)*)", re.MULTILINE)


class JobFailedError(TransientError):
    """A task crashed, or the cluster failed."""


@dataclass(frozen=True)
class TablePlan:
    """`tasks` lists the splits of each map task. It is empty if the cluster splits the files."""

    table: TableInput
    tasks: list[list[InputSplit]]


@dataclass(frozen=True)
class JobRequest:
    """`params` is encoded. `source` is a table, or the output directory of the encode job."""

    job_type: type[Job[Any]]
    params: bytes
    source: TablePlan | str
    output_directory: str

    def write_arguments(self, directory: Path) -> list[str]:
        """Write the files that a task in another process needs, and return its arguments."""
        contents = {"params": self.params}
        if isinstance(self.source, TablePlan):
            contents["table"] = codec.encode_json(self.source.table)
        for name, content in contents.items():
            write_lines(directory / f"{name}.json", [content])
        return [f"--{name}={directory / name}.json" for name in contents]

    def create_job(self, thread_count: int = 1) -> Job[Any]:
        """A job object for one task in this process. It uses no global state."""
        job = self.job_type.from_params(self.params, thread_count, io.BytesIO())
        if isinstance(self.source, TablePlan):
            job.table, job.options.side_directory = self.source.table, self.output_directory
        return job


class Engine(ABC):
    """Launches jobs. `storage` finds their input, and the executor plans their splits."""

    # Whether the blocks outlive the engine, so that a resumed run can use them.
    has_durable_blocks: ClassVar[bool] = True

    def __init__(
        self, storage: Storage, execution: ExecutionOptions, progress: ProgressCallback
    ) -> None:
        self.storage, self.execution, self.progress = storage, execution, progress

    @abstractmethod
    def choose_task_count(self, table: TableInput) -> int:
        """The number of map tasks for `table`, if the user gave no `--chunks`."""

    @abstractmethod
    def run_job(self, request: JobRequest) -> Counters:
        """Run the job to completion, and return its counters."""

    def read_output(self, directory: str) -> Iterator[bytes]:
        """The lines that a job wrote to `directory`."""
        return self.storage.get_file_system(directory).read_lines(directory)

    def close(self) -> None:  # noqa: B027
        """Release what the engine holds on its cluster."""


def choose_combiner_count(map_task_count: int) -> int:
    """The square root balances the input of each combiner with the input of the reducer."""
    return math.isqrt(map_task_count) if map_task_count > MAX_REDUCER_FAN_IN else 0


def reduce_records(request: JobRequest, map_outputs: Iterable[tuple[Any, Any]]) -> None:
    """Shuffle `map_outputs` and run the reducer in this process, into one part file."""
    job = request.create_job()
    with tempfile.TemporaryDirectory(dir=request.output_directory) as directory:
        if job.HAS_LARGE_SHUFFLE:
            records = _group_on_disk(map_outputs, job.internal_protocol(), Path(directory))
        else:
            records = iter(sorted(map_outputs, key=itemgetter(0)))
        write_part_file(request, 0, job.reduce_pairs(records))


def _group_on_disk(
    records: Iterable[tuple[Any, Any]], protocol: RecordProtocol, directory: Path
) -> Iterator[tuple[Any, Any]]:
    paths: dict[bytes, Path] = {}
    for key, value in records:
        path = paths.setdefault(codec.encode_json(key), directory / str(len(paths)))
        with add_path_to_write_errors(path), path.open("ab") as file:
            file.write(protocol.write(key, value) + b"\n")
    for path in paths.values():
        yield from map(protocol.read, read_file_lines(path))


def parse_counters(stderr: bytes) -> Counters:
    return Counter(parse_mr_job_stderr(stderr)["counters"].get(COUNTER_GROUP, {}))


def write_lines(path: Path, lines: Iterable[bytes]) -> None:
    with add_path_to_write_errors(path), path.open("wb") as file:
        for line in lines:
            file.write(line)
            file.write(b"\n")


def write_part_file(request: JobRequest, index: int, records: Iterable[tuple[Any, Any]]) -> None:
    path = Path(request.output_directory, f"part-{index:05}")
    write_lines(path, starmap(request.create_job().output_protocol().write, records))


def write_task_files(directory: Path, tasks: Sequence[Sequence[InputSplit]]) -> None:
    """Write the input of each map task as one part file."""
    directory.mkdir()
    for index, splits in enumerate(tasks):
        write_lines(directory / f"part-{index:05}", map(codec.encode_json, splits))


def parse_task_error(log: str, job_name: str) -> Exception | None:
    """The exception to raise in the driver for the Python traceback in a task's `log`, if any."""
    traceback = _TRACEBACK.search(log)
    if not traceback:
        return None
    type_name, message = (_EXCEPTION.findall(log) or [("", "")])[-1]
    if type_name.endswith(".TransientError"):
        return TransientError(message)
    if type_name.startswith("finmr."):
        return FinmrError(message)
    if type_name in ("OSError", "PermissionError", "FileNotFoundError"):
        return OSError(message)
    advice = ""
    if type_name in ("ModuleNotFoundError", "SyntaxError"):
        advice = (
            "\nThe tasks need Python 3.15 with finmr's dependencies. Install them on the nodes, or "
            "ship an environment with --archives and --python-bin: see docs/hadoop.md."
        )
    return JobFailedError(f"A task of the {job_name} job failed:\n{traceback[0]}{advice}")
