"""Entropy, information gain and symmetrical uncertainty (paper 4, algorithm 2).

Mapper:  blocks                -> (feature, counts against the class and each later feature)
Reducer: (feature, [counts])   -> (feature, entropy, IG and SU)
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from finmr.encoding.bins import BinnedFeature
from finmr.encoding.blocks import Block, BlockProjection
from finmr.selection.counts import ContingencyCounts, count_features
from finmr.selection.information import InformationMeasures
from mr_jobs.support.block_job import BlockJob
from mr_jobs.support.job import sum_values


@dataclass(frozen=True)
class EntropyParams:
    """`paired` indexes the features that are also counted against each other."""

    features: list[BinnedFeature]
    projection: BlockProjection
    paired: list[int]


class EntropyJob(BlockJob[EntropyParams]):
    NAME = "entropy"
    PARAMS = EntropyParams
    MAP_OUTPUT = ContingencyCounts
    OUTPUT = InformationMeasures

    def mapper(self, _: None, block: Block) -> None:
        self.accumulate_block(self.count_block, block)

    def count_block(self, block: Block) -> list[ContingencyCounts]:
        rows = block.decode_batch(self.params.projection)
        return count_features(
            self.params.features,
            rows.codes,
            rows.is_event,
            rows.partitions,
            rows.sample_weight,
            paired=self.params.paired,
        )

    def mapper_final(self) -> Iterator[tuple[int, ContingencyCounts]]:
        yield from enumerate(self.accumulator.get_total() or [])

    def reducer(
        self, feature_index: int, counts: Iterator[ContingencyCounts]
    ) -> Iterator[tuple[int, InformationMeasures]]:
        feature = self.params.features[feature_index]
        yield feature_index, InformationMeasures.from_counts(feature, sum_values(counts))

    def format_records(self, records: Iterable[tuple[int, InformationMeasures]]) -> Iterator[str]:
        yield "entropy       IG       SU  feature"
        for index, measures in sorted(records, key=lambda record: -record[1].su):
            figures = f"{measures.entropy:7.4f} {measures.information_gain:8.5f} {measures.su:8.5f}"
            yield f"{figures}  {self.params.features[index].name}"


if __name__ == "__main__":
    EntropyJob.run()
