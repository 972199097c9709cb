"""Write each input row's partition. Map only: one side file for each split, as in the score job.

Identical rows that are split in proportion are numbered in the table's order. That needs the
number of such rows in all earlier splits, which a first run of this job counts.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from finmr.encoding.partitioning.listing import OUTPUT_COLUMNS, PartitionRule
from finmr.encoding.population.row_filter import FilteredRows
from finmr.encoding.profiling.profile import compute_digest, hash_untyped_rows
from finmr.encoding.split import Assignment
from finmr.tables.batch import Batch
from finmr.tables.writing import format_csv
from mr_jobs.support.table_input import BatchLocation, TableSplit
from mr_jobs.support.text_job import TextJob

PARTITION_FILE_PREFIX = "_partitions-"


@dataclass(frozen=True)
class PartitionParams:
    """`earlier_counts` maps a side file's name to the rows of each numbered key before it."""

    rule: PartitionRule
    keep: list[str]
    earlier_counts: dict[str, dict[int, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class SideFileSummary:
    name: str
    digest: int
    numbered_counts: dict[int, int]


@dataclass(frozen=True)
class _AssignedBatch:
    file_name: str
    digest: int
    kept_columns: list[pa.Array]
    filtered: FilteredRows
    assignment: Assignment
    is_blank: np.ndarray


class PartitionsJob(TextJob[PartitionParams]):
    NAME = "partitions"
    PARAMS = PartitionParams
    OUTPUT = MAP_OUTPUT = SideFileSummary

    def mapper(self, _: None, split: TableSplit) -> Iterator[tuple[str, SideFileSummary]]:
        rule, keep = self.params.rule, self.params.keep
        projection = rule.row_filter.build_projection(rule.row_filter.column_names)
        # Blank rows are listed, as `finmr predict` scores them, so that the two outputs align.
        projection = replace(projection, verbatim=keep, keep_blank_rows=True)
        batches = self.map_batches(split, projection, self.assign_batch)
        for name, file_batches in groupby(batches, key=lambda batch: batch.file_name):
            seen_counts, digest = Counter(self.params.earlier_counts.get(name, {})), 0
            with self.open_side_file(name) as file:
                for batch in file_batches:
                    rule.number_duplicates(batch.assignment, seen_counts)
                    added = rule.build_output_columns(
                        batch.filtered, batch.assignment, batch.is_blank
                    )
                    names = [*keep, *OUTPUT_COLUMNS]
                    table = pa.Table.from_arrays([*batch.kept_columns, *added], names)
                    file.write(format_csv(table, header=False))
                    digest = (digest + batch.digest) % 2**64
            yield name, SideFileSummary(name, digest, seen_counts)

    def assign_batch(self, batch: Batch, location: BatchLocation) -> _AssignedBatch:
        rule, is_test_file = self.params.rule, location.file.is_test
        filtered = rule.row_filter.filter_batch(batch, is_test_file)
        keys, _ = hash_untyped_rows(filtered.columns)
        absent = pa.nulls(batch.row_count, pa.string())  # a test file may lack a dropped column
        return _AssignedBatch(
            f"{PARTITION_FILE_PREFIX}{location.file_index:09}-{location.start:016}",
            compute_digest(keys, is_test_file),
            [batch.verbatim.get(name, absent) for name in self.params.keep],
            filtered,
            rule.split.assign_rows(filtered.columns, is_test_file),
            np.all([column.is_missing for column in batch.columns.values()], axis=0),
        )


if __name__ == "__main__":
    PartitionsJob.run()
