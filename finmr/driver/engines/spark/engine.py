"""`-r spark`: the jobs' mappers in `mapPartitions` over cached blocks, and then their reducers."""

import math
import re
import secrets
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from py4j.protocol import Py4JError
from pyspark import RDD, Accumulator, StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from finmr.driver.engines.base import (
    Counters,
    Engine,
    JobFailedError,
    JobRequest,
    TablePlan,
    parse_task_error,
    reduce_records,
)
from finmr.driver.engines.spark import tasks
from finmr.driver.engines.spark.session import find_active_session, ship_code, start_session
from finmr.driver.storage.local import LocalFileSystem
from finmr.support import codec
from finmr.support.errors import FinmrError
from mr_jobs.support.hdfs import escape_glob
from mr_jobs.support.table_input import TableInput

# Map outputs are combined on the executors until at most this many tasks send theirs to the driver.
MAX_COLLECTED_TASKS = 16

_MIN_TASK_BYTES = 4 << 20
_MAX_TASK_BYTES = 256 << 20


class SparkEngine(Engine):
    """Uses the process's SparkSession and leaves it running, or else starts and stops its own."""

    has_durable_blocks = False
    _own_session: SparkSession | None = None

    @cached_property
    def _session(self) -> SparkSession:
        session = find_active_session()
        if not session:
            session = self._own_session = start_session(self.execution.cluster)
        elif not hasattr(session, "sparkContext"):
            raise FinmrError("-r spark needs a classic SparkSession, not one of Spark Connect.")
        ship_code(session)
        return session

    @cached_property
    def _cached_outputs(self) -> dict[str, RDD[bytes]]:
        """The output of each map-only job, by its directory."""
        return {}

    def choose_task_count(self, table: TableInput) -> int:
        core_count = self._session.sparkContext.defaultParallelism
        task_count = max(core_count, table.size // _MAX_TASK_BYTES + 1)
        return min(task_count, table.size // _MIN_TASK_BYTES + 1)

    def run_job(self, request: JobRequest) -> Counters:
        context, tag = self._session.sparkContext, f"finmr-{secrets.token_hex(4)}"
        counters: Accumulator[tasks.CountersByTask] = context.accumulator({}, tasks.CountersParam())
        context.addJobTag(tag)
        try:
            lines = self._map_input(request, counters)
            if request.job_type.has_reducer():
                _reduce_lines(request, lines)
            else:
                self._cached_outputs[request.output_directory] = lines
                lines.persist(StorageLevel.MEMORY_AND_DISK).count()
        except (Py4JError, PySparkException) as error:
            raise _convert_error(str(error), request.job_type.NAME) from None
        except KeyboardInterrupt:
            context.cancelJobsWithTag(tag)
            raise
        finally:
            context.removeJobTag(tag)
        return sum(counters.value.values(), Counter())

    def read_output(self, directory: str) -> Iterator[bytes]:
        if directory in self._cached_outputs:
            return iter(self._cached_outputs[directory].collect())
        return super().read_output(directory)

    def close(self) -> None:
        if self._own_session:
            self._own_session.stop()
        else:
            for lines in self._cached_outputs.values():
                lines.unpersist()

    def _map_input(
        self, request: JobRequest, counters: Accumulator[tasks.CountersByTask]
    ) -> RDD[bytes]:
        context, source = self._session.sparkContext, request.source
        if not isinstance(source, TablePlan):
            lines = self._cached_outputs[source]
            if driver_blocks := list(LocalFileSystem().read_lines(source)):
                lines = lines.union(context.parallelize(driver_blocks, 1))
        elif source.table.stream_format:
            text = self._session.read.text([escape_glob(f.path) for f in source.table.files])
            rows = text.selectExpr(
                "_metadata.file_path AS path",
                "_metadata.file_block_start AS start",
                "_metadata.file_block_length AS length",
                "concat(CAST(value AS BINARY), X'0A') AS line",
            )
            # PySpark warns about the version of pandas, which this does not use.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                output = rows.mapInArrow(partial(tasks.map_text, request, counters), "line binary")
            return output.rdd.map(lambda row: bytes(row.line))
        else:
            task_lines = [list(map(codec.encode_json, splits)) for splits in source.tasks]
            lines = context.parallelize(task_lines, len(task_lines)).flatMap(iter)
        return lines.mapPartitions(partial(tasks.map_lines, request, counters))


def _reduce_lines(request: JobRequest, lines: RDD[bytes]) -> None:
    protocol = request.create_job().internal_protocol()
    if request.job_type.HAS_LARGE_SHUFFLE:
        # The iterator computes one partition at a time, so compute them all beforehand.
        lines.persist(StorageLevel.DISK_ONLY).count()
        reduce_records(request, map(protocol.read, lines.toLocalIterator()))
        lines.unpersist()
        return
    while lines.getNumPartitions() > MAX_COLLECTED_TASKS:
        keyed_lines: RDD[Any] = lines.mapPartitionsWithIndex(
            lambda index, task_lines: ((index, line) for line in task_lines)
        )
        shuffled = keyed_lines.partitionBy(math.isqrt(lines.getNumPartitions()), int).values()
        lines = shuffled.mapPartitions(partial(tasks.combine_lines, request))
    reduce_records(request, map(protocol.read, lines.collect()))


def _convert_error(message: str, job_name: str) -> Exception:
    """`message` holds the Java stack trace, and within it any Python traceback of a task."""
    traceback = re.search(r"(?s)Traceback \(most recent call last\):\n.*?(?=\n\tat |\Z)", message)
    error = traceback and parse_task_error(traceback[0], job_name)
    if isinstance(error, OSError):
        return OSError(
            f"{error}\nWith -r spark, the workers must be able to read a local input, and to write "
            "beside a local output of predict, at the same paths. Otherwise use hdfs:// paths."
        )
    return error or JobFailedError(f"The {job_name} job failed: {message.partition('\n\tat ')[0]}")
