"""`-r inline`: call a job's mapper and reducer in this process.

mrjob's own inline runner copies the input, and changes the working directory, the environment and
the standard streams of the process.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from finmr.driver.engines.base import (
    Counters,
    Engine,
    JobRequest,
    TablePlan,
    parse_counters,
    reduce_records,
    write_part_file,
)
from finmr.driver.storage.local import list_part_files, read_file_lines
from finmr.support.threads import get_cpu_count
from mr_jobs.support.job import Job
from mr_jobs.support.table_input import InputSplit, TableInput

MAX_THREAD_COUNT = 8  # each thread holds a chunk, and the GIL limits the gain from more


class InlineEngine(Engine):
    """Runs the map tasks one after another, each with a thread for each core."""

    def choose_task_count(self, table: TableInput) -> int:
        return 1

    def run_job(self, request: JobRequest) -> Counters:
        counters: Counters = Counter()
        source = request.source
        tasks = source.tasks if isinstance(source, TablePlan) else list_part_files(source)

        def run_map_task(job: Job[Any], task: Path | list[InputSplit]) -> Iterator[tuple[Any, Any]]:
            yield from job.map_pairs(_read_task_input(job, task))
            counters.update(parse_counters(job.stderr.getvalue()))

        thread_count = min(get_cpu_count(), MAX_THREAD_COUNT)
        outputs = (run_map_task(request.create_job(thread_count), task) for task in tasks)
        if request.job_type.has_reducer():
            reduce_records(request, chain.from_iterable(outputs))
        else:
            for index, records in enumerate(outputs):
                write_part_file(request, index, records)
        return counters


def _read_task_input(job: Job[Any], task: Path | list[InputSplit]) -> Iterator[tuple[Any, Any]]:
    if isinstance(task, Path):
        return map(job.input_protocol().read, read_file_lines(task))
    return ((None, split) for split in task)
