"""The whole selection, whether jobs or this process count the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.selection.counts import count_features
from finmr.selection.information import InformationMeasures
from finmr.selection.relevance import filter_relevant_features
from finmr.selection.search import SearchResult, search_candidates
from finmr.spec.exclusions import Exclusion

# Takes the indices of the features to count, and the indices among those of the ones to pair.
type MeasureFeatures = Callable[[list[int], list[int]], list[InformationMeasures]]


@dataclass(frozen=True)
class SelectionResult:
    """`measures` follows the features, and `candidates` and `order` index them."""

    measures: list[InformationMeasures]
    candidates: list[int]
    search: SearchResult
    exclusions: dict[str, Exclusion]

    @property
    def order(self) -> list[int]:
        return [self.candidates[index] for index in self.search.order]

    @property
    def row_counts(self) -> np.ndarray:
        """The table's rows by partition and class."""
        return self.measures[0].counts.row_counts


def select_features(
    features: Sequence[BinnedFeature],
    measure_features: MeasureFeatures,
    *,
    delta: float | None,
    eta: float,
    max_features: int,
    likely_candidates: Sequence[int] = (),
) -> SelectionResult:
    """Filter by relevance, then by redundancy, and order the rest by the greedy search.

    The first pass also counts the pairs of `likely_candidates`. A second pass runs only if they
    miss a candidate, so they change the cost and never the result.
    """
    likely = list(likely_candidates)
    measures = measure_features(list(range(len(features))), likely)
    candidates, exclusions = filter_relevant_features(features, measures, delta)
    if set(candidates) <= set(likely):
        kept = [likely.index(index) for index in candidates]
        paired = [measures[likely[index]].take_pairs(index, kept) for index in kept]
    else:
        paired = measure_features(candidates, list(range(len(candidates))))
    search = search_candidates([features[i] for i in candidates], paired, eta, max_features)
    return SelectionResult(measures, candidates, search, exclusions | search.exclusions)


def make_in_process_measurer(
    features: Sequence[BinnedFeature],
    codes: np.ndarray,
    class_indices: np.ndarray,
    partitions: np.ndarray,
    weights: np.ndarray | None = None,
    class_count: int = 2,
    frequencies: np.ndarray | None = None,
) -> MeasureFeatures:
    """What the entropy job computes, for rows in memory."""

    def measure_features(indices: list[int], paired: list[int]) -> list[InformationMeasures]:
        counted = [features[index] for index in indices]
        counts = count_features(
            counted,
            codes[indices],
            class_indices,
            partitions,
            weights,
            class_count=class_count,
            paired=paired,
            frequencies=frequencies,
        )
        return list(map(InformationMeasures.from_counts, counted, counts, strict=True))

    return measure_features
