"""Count identical rows exactly. It runs only for a large table that has very frequent rows.

Mapper:  text             -> ("rows", one row and a count for each candidate key and label)
Reducer: ("rows", [rows]) -> ("rows", their sum)
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from finmr.encoding.hashing import hash_cells, mix_bits
from finmr.encoding.population.row_filter import RowFilter
from finmr.encoding.profiling.sample import TableSample
from finmr.encoding.split import Split
from finmr.tables.batch import Batch
from mr_jobs.support.table_input import BatchLocation, TableSplit
from mr_jobs.support.text_job import TextJob


@dataclass(frozen=True)
class FrequentRowsParams:
    row_filter: RowFilter
    split: Split
    candidate_keys: np.ndarray


class FrequentRowsJob(TextJob[FrequentRowsParams]):
    NAME = "frequent_rows"
    PARAMS = FrequentRowsParams
    OUTPUT = MAP_OUTPUT = TableSample
    CACHE_MODE = "read"

    def mapper(self, _: None, table_split: TableSplit) -> Iterator[tuple[str, TableSample]]:
        row_filter = self.params.row_filter
        total: list[TableSample] = []
        projection = row_filter.build_projection(row_filter.column_names)
        for rows in filter(None, self.map_batches(table_split, projection, self.select_rows)):
            total = [TableSample.from_samples([*total, rows])]
        for rows in total:
            yield "rows", rows

    def select_rows(self, batch: Batch, location: BatchLocation) -> TableSample | None:
        if location.file.is_test:
            return None
        split = self.params.split
        columns = self.params.row_filter.filter_batch(batch, is_test_file=False).columns
        keys = split.compute_partition_keys(columns, split.compute_row_keys(columns))
        labeled_keys = keys + mix_bits(hash_cells(columns[split.target.name]))
        rows = TableSample(labeled_keys, np.ones(len(keys), np.int64), columns)
        return rows.take_rows(np.isin(keys, self.params.candidate_keys))

    def reducer(self, key: str, parts: Iterator[TableSample]) -> Iterator[tuple[str, TableSample]]:
        total = next(parts)
        for rows in parts:
            total = TableSample.from_samples([total, rows])
        yield key, total


if __name__ == "__main__":
    FrequentRowsJob.run()
