"""The functions that run on Spark's executors. They call the job's own mapper and combiner."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise, starmap
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Accumulator, AccumulatorParam, TaskContext

from finmr.driver.engines.base import Counters, JobRequest, parse_counters
from finmr.support.streams import open_chunks
from mr_jobs.support.job import Job
from mr_jobs.support.table_input import StreamedSplit

type CountersByTask = dict[int, Counters]


class CountersParam(AccumulatorParam[CountersByTask]):
    """Keyed by partition, so a task that runs twice is counted once."""

    def zero(self, value: CountersByTask) -> CountersByTask:
        return {}

    def addInPlace(self, value1: CountersByTask, value2: CountersByTask) -> CountersByTask:
        return value1 | value2


def map_lines(
    request: JobRequest, counters: Accumulator[CountersByTask], lines: Iterable[bytes]
) -> Iterator[bytes]:
    """Run a map task on blocks or on encoded `InputSplit`s."""
    job = request.create_job()
    return _run_mapper(job, map(job.input_protocol().read, lines), counters)


def map_text(
    request: JobRequest, counters: Accumulator[CountersByTask], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Run a map task on rows of (path, start, length, line), which Spark read from text files."""
    job = request.create_job()

    def read_splits() -> Iterator[tuple[None, StreamedSplit]]:
        runs = chain.from_iterable(map(_group_lines_by_split, batches))
        for (path, start, length), group in groupby(runs, itemgetter(0)):
            stream = open_chunks(text for _, text in group)
            yield None, StreamedSplit.from_range(job.table, unquote(path), start, length, stream)

    for line in _run_mapper(job, read_splits(), counters):
        yield pa.record_batch({"line": pa.array([line], pa.binary())})


def combine_lines(request: JobRequest, lines: Iterable[bytes]) -> Iterator[bytes]:
    job = request.create_job()
    protocol = job.internal_protocol()
    for key, records in groupby(
        sorted(map(protocol.read, lines), key=itemgetter(0)), itemgetter(0)
    ):
        yield from starmap(protocol.write, job.combine_values(key, map(itemgetter(1), records)))


def _run_mapper(
    job: Job[Any], records: Iterable[tuple[None, Any]], counters: Accumulator[CountersByTask]
) -> Iterator[bytes]:
    _, write = job.pick_protocols(0, "mapper")
    yield from starmap(write, job.map_pairs(records))
    task = TaskContext.get()
    assert task
    counters.add({task.partitionId(): parse_counters(job.stderr.getvalue())})


def _group_lines_by_split(batch: pa.RecordBatch) -> Iterator[tuple[tuple[Any, ...], memoryview]]:
    """Each run of lines from one split, as text. The lines end with their line break already."""
    paths, starts = batch["path"], batch["start"]
    is_new = pc.or_(pc.not_equal(paths[1:], paths[:-1]), pc.not_equal(starts[1:], starts[:-1]))
    boundaries = [0, *(index + 1 for index in pc.indices_nonzero(is_new).to_pylist()), len(batch)]
    for first, end in pairwise(boundaries):
        lines = batch["line"][first:end].cast(pa.large_binary())
        text = pc.binary_join(
            pa.ListArray.from_arrays([0, len(lines)], lines), pa.scalar(b"", lines.type)
        )
        key = tuple(batch[name][first].as_py() for name in ("path", "start", "length"))
        yield key, memoryview(text[0].as_buffer())
