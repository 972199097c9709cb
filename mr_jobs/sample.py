"""Draw the bounded sample on which the driver starts the fits and evaluates the models.

Mapper:  blocks                         -> (partition, (its rows with the smallest keys, count))
Reducer: (partition, [(rows, count)])   -> (partition, (the smallest of those, count))
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from finmr.encoding.blocks import Block, BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.profiling.sample import compute_task_quota
from finmr.encoding.sampling import RowSample
from mr_jobs.support.block_job import BlockJob
from mr_jobs.support.job import sum_values

type RowsAndCount = tuple[EncodedBatch, int]


@dataclass(frozen=True)
class SampleParams:
    """`max_class_rows` is by partition, and `max_keys` by partition and class."""

    projection: BlockProjection
    table_row_count: int
    max_class_rows: np.ndarray
    max_keys: np.ndarray


class SampleJob(BlockJob[SampleParams]):
    NAME = "sample"
    PARAMS = SampleParams
    OUTPUT = MAP_OUTPUT = RowsAndCount

    def mapper(self, _: None, block: Block) -> None:
        self.accumulate_block(self.sample_block, block)

    def sample_block(self, block: Block) -> RowSample:
        rows = block.decode_batch(self.params.projection)
        return RowSample.from_batch(rows, self.params.max_keys, self.params.max_class_rows)

    def mapper_final(self) -> Iterator[tuple[int, RowsAndCount]]:
        if sample := self.accumulator.get_total():
            fraction = sample.row_counts.sum() / self.params.table_row_count
            quotas = [compute_task_quota(size, fraction) for size in self.params.max_class_rows]
            rows = sample.select_rows(np.array(quotas))
            for partition in np.flatnonzero(sample.row_counts).tolist():
                count = int(sample.row_counts[partition])
                yield partition, (rows.take_rows(rows.partitions == partition), count)

    def reducer(
        self, partition: int, values: Iterator[RowsAndCount]
    ) -> Iterator[tuple[int, RowsAndCount]]:
        sizes = self.params.max_class_rows
        sample = sum_values(RowSample([rows], np.array(count), sizes) for rows, count in values)
        yield partition, (sample.select_rows(sizes), int(sample.row_counts))

    def format_records(self, records: Iterable[tuple[int, RowsAndCount]]) -> Iterator[str]:
        for partition, (rows, count) in records:
            event_count = rows.is_event.sum()
            yield f"partition {partition}: {len(rows)} of {count} rows, {event_count} events"


if __name__ == "__main__":
    SampleJob.run()
