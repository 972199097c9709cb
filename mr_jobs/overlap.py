"""Find the rows and the groups that are both among the test rows and among the others.

Mapper:  text                         -> ((key type, bucket), row counts by key and partition)
Reducer: ((key type, bucket), counts) -> ((key type, bucket), statistics of the shared keys)
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from finmr.encoding.partitioning.overlap import MAX_REMOVED_KEYS, KeyCounts, Overlap
from finmr.encoding.population.row_filter import RowFilter
from finmr.encoding.split import Split
from finmr.tables.batch import Batch
from mr_jobs.support.table_input import BatchLocation, TableSplit
from mr_jobs.support.text_job import TextJob

ROW_KEYS, GROUP_KEYS = "rows", "groups"
# This bounds the memory of a mapper's buffer and of a reducer's bucket.
KEYS_PER_BUCKET = 2_000_000


@dataclass(frozen=True)
class OverlapParams:
    row_filter: RowFilter
    split: Split
    has_test_file: bool
    row_count: int

    @property
    def bucket_count(self) -> int:
        return 1 + self.row_count // KEYS_PER_BUCKET


class OverlapJob(TextJob[OverlapParams]):
    NAME = "overlap"
    PARAMS = OverlapParams
    MAP_OUTPUT = KeyCounts
    OUTPUT = tuple[str, Overlap]
    HAS_LARGE_SHUFFLE = True
    CACHE_MODE = "read"

    def mapper_init(self) -> None:
        self.buffers: dict[str, list[KeyCounts]] = defaultdict(list)
        self.buffered_key_count = 0

    def mapper(self, _: None, table_split: TableSplit) -> Iterator[tuple[str, KeyCounts]]:
        split = self.params.split
        names = split.group_hasher.column_names
        if self.params.has_test_file:
            names += split.feature_hasher.column_names
        projection = self.params.row_filter.build_projection(names)
        for counts_by_type in self.map_batches(table_split, projection, self.count_keys):
            for key_type, counts in counts_by_type.items():
                self.buffers[key_type].append(counts)
                self.buffered_key_count += len(counts.keys)
            if self.buffered_key_count > KEYS_PER_BUCKET:
                yield from self.mapper_final()

    def count_keys(self, batch: Batch, location: BatchLocation) -> dict[str, KeyCounts]:
        split, is_test_file = self.params.split, location.file.is_test
        columns = self.params.row_filter.filter_batch(batch, is_test_file).columns
        row_count = len(columns[split.target.name])
        is_test = split.find_later_rows(split.read_times(columns), row_count) | is_test_file
        is_event = split.target.find_events(columns[split.target.name])
        counts = {}
        if self.params.has_test_file:
            keys = split.feature_hasher.hash_columns(columns)
            counts[ROW_KEYS] = KeyCounts.from_rows(keys, is_test, is_event)
        if split.group_column:
            keys, is_grouped = split.compute_group_keys(columns)
            counts[GROUP_KEYS] = KeyCounts.from_rows(
                keys[is_grouped], is_test[is_grouped], is_event[is_grouped]
            )
        return counts

    def mapper_final(self) -> Iterator[tuple[str, KeyCounts]]:
        for key_type, parts in self.buffers.items():
            buckets = KeyCounts.from_parts(parts).split_buckets(self.params.bucket_count)
            for bucket, counts in enumerate(buckets):
                yield f"{key_type} {bucket}", counts
        self.mapper_init()

    def reducer(
        self, key: str, parts: Iterator[KeyCounts]
    ) -> Iterator[tuple[str, tuple[str, Overlap]]]:
        key_type, bucket_count = key.split()[0], self.params.bucket_count
        # The keys are uniform, so twice the mean count per bucket is an upper bound.
        max_listed_keys = 2 * MAX_REMOVED_KEYS // bucket_count + 100 if key_type == ROW_KEYS else 0
        counts = KeyCounts.from_parts(list(parts))
        yield key, (key_type, Overlap.from_counts(counts, max_listed_keys))


if __name__ == "__main__":
    OverlapJob.run()
