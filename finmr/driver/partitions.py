"""Write out which partition each input row of a finished run was in."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from mrjob.parse import is_uri

from finmr.driver.engines.base import ProgressCallback
from finmr.driver.executor import JobExecutor
from finmr.driver.options import ExecutionOptions
from finmr.driver.stages.preparation import DATA_FRAME_NAME, TEST_FRAME_NAME, find_inputs
from finmr.driver.workspace import open_scratch_directory
from finmr.encoding.partitioning.listing import OUTPUT_COLUMNS
from finmr.runs.directory import load_summary
from finmr.runs.partition_file import load_partition_rule
from finmr.support.errors import FinmrError
from finmr.support.files import check_output
from finmr.tables.names import find_column
from finmr.tables.writing import format_csv_header
from mr_jobs.partitions import PARTITION_FILE_PREFIX, PartitionParams, PartitionsJob


def write_partitions(
    run_directory: Path,
    data: Any,
    test_data: Any,
    output: str,
    execution: ExecutionOptions,
    *,
    keep: Sequence[str] = (),
    progress: ProgressCallback = lambda line: None,
) -> None:
    """Write one CSV row for each row of `data`, then of `test_data`.

    Each is paths or a data frame. If None, it is the files that the run read. They are read with
    the run's options, and must have the run's fingerprint.
    """
    summary, rule = load_summary(run_directory), load_partition_rule(run_directory)
    paths, test_paths = (
        [file["name"] for file in summary["inputs"] if file["is_test"] == is_test]
        for is_test in (False, True)
    )
    if (data is None and DATA_FRAME_NAME in paths) or (
        test_data is None and TEST_FRAME_NAME in test_paths
    ):
        raise FinmrError(f"The run {run_directory} read a data frame, so pass that table again.")
    if not is_uri(output):
        check_output(output)
    execution = replace(execution, reading=rule.reading)
    with (
        open_scratch_directory(output) as directory,
        closing(JobExecutor(directory, execution, progress)) as executor,
    ):
        storage = executor.storage
        files = find_inputs(
            storage, paths if data is None else data, test_paths if test_data is None else test_data
        )
        storage.check_output(output, [*(file.path for file in files), *paths, *test_paths])
        names = executor.open_table(files, rule.row_filter.roles.names)
        kept_columns = list(dict.fromkeys(find_column(names, name) for name in keep))
        for name in set(kept_columns) & set(OUTPUT_COLUMNS):
            raise FinmrError(f"Cannot keep {name!r}: the output has a column of that name.")

        params = PartitionParams(rule, kept_columns)
        job_output = executor.write_text_job_output(PartitionsJob, params, output)
        side_files = executor.read_values(PartitionsJob, job_output)
        if f"{sum(file.digest for file in side_files) % 2**64:016x}" != summary["fingerprint"]:
            raise FinmrError(
                f"The data differs from the input of the run {run_directory}: its fingerprint is "
                f"not {summary['fingerprint']}. Give the same rows, with any test file in --test."
            )
        earlier_counts, totals = {}, Counter[int]()
        for file in side_files:
            earlier_counts[file.name] = dict(totals)
            totals.update(file.numbered_counts)
        if any(earlier_counts.values()):
            params = replace(params, earlier_counts=earlier_counts)
            job_output = executor.write_text_job_output(PartitionsJob, params, output)

        header = format_csv_header([*kept_columns, *OUTPUT_COLUMNS])
        storage.check_unchanged(files)
        storage.join_files(job_output, PARTITION_FILE_PREFIX, header, output)
