"""Score newer loans, and count them by score, grade, feature, period and segment.

Mapper:  splits of the table      -> ("counts", counts)
Reducer: ("counts", [counts])     -> ("counts", their sum)
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from finmr.runs.model_file import convert_from_stored
from finmr.runs.model_schema import StoredModel
from finmr.tables.batch import Batch
from finmr.validation.counting import BatchCounter, ValidationPlan
from finmr.validation.counts import ValidationCounts
from mr_jobs.support.table_input import BatchLocation, TableSplit
from mr_jobs.support.text_job import TextJob


@dataclass(frozen=True)
class ValidateParams:
    """`models` holds the model, and then any benchmark model."""

    plan: ValidationPlan
    models: list[StoredModel]


class ValidateJob(TextJob[ValidateParams]):
    NAME = "validate"
    PARAMS = ValidateParams
    OUTPUT = MAP_OUTPUT = ValidationCounts

    def mapper_init(self) -> None:
        self.counter = BatchCounter(self.params.plan, *map(convert_from_stored, self.params.models))
        self.counts = ValidationCounts()

    def mapper(self, _: None, split: TableSplit) -> None:
        for counts in self.map_batches(split, self.counter.build_projection(), self.count_batch):
            self.counts.merge_counts(counts)

    def count_batch(self, batch: Batch, location: BatchLocation) -> ValidationCounts:
        return self.counter.count_batch(batch, location.file.name, location.start)

    def mapper_final(self) -> Iterator[tuple[str, ValidationCounts]]:
        yield "counts", self.counts

    def reducer(
        self, key: str, values: Iterator[ValidationCounts]
    ) -> Iterator[tuple[str, ValidationCounts]]:
        total = ValidationCounts()
        for counts in values:
            total.merge_counts(counts)
        yield key, total

    def format_records(self, records: Iterable[tuple[str, ValidationCounts]]) -> Iterator[str]:
        for _, counts in records:
            yield f"counted {counts.audit.used_count} loans"


if __name__ == "__main__":
    ValidateJob.run()
