"""The features from which each model takes its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from finmr.encoding.bins import BinnedFeature
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.split import TRAINING
from finmr.models.training_data import TrainingData, TrainingFeature
from finmr.selection.information import rank_by_su
from finmr.selection.procedure import SelectionResult
from finmr.spec.exclusions import DropReason
from finmr.spec.options import ModelOptions

# A model that looks for pairs needs the features that predict nothing alone too.
MAX_SAMPLED_FEATURES, MAX_PAIRED_FEATURES = 100, 1_000


def get_max_pool_size(reads_all_features: bool) -> int:
    return MAX_PAIRED_FEATURES if reads_all_features else MAX_SAMPLED_FEATURES


def order_features(
    features: Sequence[BinnedFeature],
    selection: SelectionResult,
    options: ModelOptions,
    reads_all_features: bool,
) -> list[int]:
    """The features of the search in order, the forced ones, then the others by relevance."""
    forced = [i for i, binned in enumerate(features) if options.get_feature_spec(binned.name).force]
    required = list(dict.fromkeys([*selection.order, *forced]))
    max_count = get_max_pool_size(reads_all_features)
    ranked = [*required, *selection.candidates, *rank_by_su(selection.measures)]
    return list(dict.fromkeys(ranked))[: max(max_count, len(required))]


@dataclass(frozen=True)
class FeaturePool:
    """`data` starts with the features of the greedy search, in its order.

    Attributes
    ----------
    searched_count, selected_count : the length of the search, and of the subset chosen from it.
    relevant_indices : the features that are relevant to the class alone.
    redundant_indices : those of them that repeat a stronger feature.
    """

    data: TrainingData
    searched_count: int
    selected_count: int
    relevant_indices: list[int]
    redundant_indices: list[int]

    @staticmethod
    def from_selection(
        features: Sequence[BinnedFeature],
        selection: SelectionResult,
        indices: list[int],
        sample: EncodedBatch,
        options: ModelOptions,
    ) -> FeaturePool:
        """`indices` comes from `order_features`, and `sample` holds those features alone."""
        sampled = [TrainingFeature(features[i], selection.measures[i].counts, i) for i in indices]
        exclusions = [selection.exclusions.get(features[index].name) for index in indices]
        return FeaturePool(
            TrainingData(sampled, sample, TRAINING, options),
            searched_count=len(selection.order),
            selected_count=len(selection.order),
            relevant_indices=[
                i for i, index in enumerate(indices) if index in selection.candidates
            ],
            redundant_indices=[
                i for i, e in enumerate(exclusions) if e and e.reason is DropReason.REDUNDANT
            ],
        )

    def use_partitions(self, partitions: tuple[int, ...]) -> FeaturePool:
        data = self.data.use_partitions(partitions)
        return self if data is self.data else replace(self, data=data)

    @cached_property
    def selected_data(self) -> TrainingData:
        return self.data.take_features(range(self.selected_count)).drop_rare_levels()

    @property
    def forced_indices(self) -> list[int]:
        return [index for index, spec in enumerate(self.data.feature_specs) if spec.force]
