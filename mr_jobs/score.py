"""Score loans. Map only: the scores go to one side file for each split, the counts to the output.

Hadoop numbers its tasks by split size, so its own part files would lose the order of the input.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pyarrow as pa

from finmr.encoding.audit import RowAudit
from finmr.runs.model_file import convert_from_stored
from finmr.runs.model_schema import StoredModel
from finmr.scoring.batches import score_batch
from finmr.scoring.outputs import ScoreOutputs
from finmr.scoring.statistics import ScoringStatistics
from finmr.tables.batch import Batch, ColumnProjection
from finmr.tables.writing import format_csv, write_parquet
from mr_jobs.support.table_input import BatchLocation, TableSplit
from mr_jobs.support.text_job import TextJob

SCORE_FILE_PREFIX = "_scores-"  # Hadoop and mrjob do not read names with an underscore as records
PARQUET_FILE_PREFIX = "scores-"  # Hive and Spark would ignore such names too


@dataclass(frozen=True)
class ScoreParams:
    model: StoredModel
    keep: list[str]
    outputs: ScoreOutputs
    is_parquet: bool = False


class ScoreJob(TextJob[ScoreParams]):
    NAME = "score"
    PARAMS = ScoreParams
    OUTPUT = MAP_OUTPUT = ScoringStatistics

    def mapper_init(self) -> None:
        self.model = convert_from_stored(self.params.model)
        self.statistics = ScoringStatistics()

    def mapper(self, _: None, split: TableSplit) -> None:
        projection = ColumnProjection.from_schemas(self.model.input_schemas, self.params.keep)
        results = self.map_batches(split, projection, self.format_scores)
        for file_name, file_results in groupby(results, key=lambda result: result[0]):
            with self.open_side_file(file_name) as file:
                scores = map(self.collect_statistics, file_results)
                if self.params.is_parquet:
                    write_parquet(scores, file)
                else:
                    file.writelines(scores)

    def collect_statistics(self, result: tuple[str, Any, ScoringStatistics]) -> Any:
        _, scores, statistics = result
        self.statistics.merge_statistics(statistics)
        return scores

    def format_scores(
        self, batch: Batch, location: BatchLocation
    ) -> tuple[str, bytes | pa.Table, ScoringStatistics]:
        """The batch's side file, its scores as a table or as CSV lines, and its statistics."""
        audit = RowAudit.from_batch(batch, location.file.name, location.start, {})
        table, statistics = score_batch(
            self.model, batch, audit, self.params.outputs, thread_count=1
        )
        position = f"{location.file_index:09}-{location.start:016}"
        if self.params.is_parquet:
            return f"{PARQUET_FILE_PREFIX}{position}.parquet", table, statistics
        return f"{SCORE_FILE_PREFIX}{position}", format_csv(table, header=False), statistics

    def mapper_final(self) -> Iterator[tuple[str, ScoringStatistics]]:
        yield "statistics", self.statistics

    def format_records(self, records: Iterable[tuple[str, ScoringStatistics]]) -> Iterator[str]:
        yield f"scored {sum(statistics.audit.used_count for _, statistics in records)} loans"
        yield f"with -o DIRECTORY, the scores are kept in DIRECTORY/{SCORE_FILE_PREFIX}*"


if __name__ == "__main__":
    ScoreJob.run()
