"""The threshold eta, then the greedy search for the subset with the largest R² (paper 4, 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.selection.information import (
    InformationMeasures,
    compute_symmetrical_uncertainty,
    rank_by_su,
)
from finmr.selection.woe import compute_woe
from finmr.spec.exclusions import DropReason, Exclusion

_MIN_GAIN = 1e-9


@dataclass(frozen=True)
class SearchResult:
    """`order` indexes the candidates in the order of the search, and `gains` follows it."""

    order: list[int]
    gains: list[float]
    exclusions: dict[str, Exclusion]
    pair_su: np.ndarray


def search_candidates(
    features: Sequence[BinnedFeature],
    measures: Sequence[InformationMeasures],
    eta: float,
    max_features: int,
) -> SearchResult:
    """Search among candidates that were all paired with each other, in this order."""
    pair_su = np.eye(len(features))
    for i, j in combinations(range(len(features)), 2):
        table, su = measures[i].counts.pair_tables[j - i - 1], measures[i].pair_su[j - i - 1]
        if su >= eta:
            su = min(su, _compute_su_of_values(features[i], features[j], table))
        pair_su[i, j] = pair_su[j, i] = su

    kept: list[int] = []
    exclusions = {}
    for index in rank_by_su(measures):
        nearest = max(kept, key=lambda other: pair_su[other, index], default=None)
        if nearest is None or pair_su[nearest, index] < eta:
            kept.append(index)
        else:
            overlap = f"SU {pair_su[nearest, index]:.2f} with {features[nearest].name}"
            detail = f"{overlap} is not below eta {eta:g}"
            exclusions[features[index].name] = Exclusion(DropReason.REDUNDANT, detail)

    class_count = measures[0].counts.weights.shape[1]
    class_indices = [1] if class_count == 2 else range(class_count)
    matrices = [compute_correlations(features, measures, index) for index in class_indices]
    order, gains = maximize_r2(np.array(matrices), kept, max_features)
    unselected = Exclusion(DropReason.NO_R2_GAIN)
    if len(order) == max_features:
        unselected = Exclusion(DropReason.PAST_BUDGET, f"--max-features is {max_features}")
    exclusions |= {features[index].name: unselected for index in kept if index not in order}
    return SearchResult(order, gains, exclusions, pair_su)


def _compute_su_of_values(first: BinnedFeature, second: BinnedFeature, table: np.ndarray) -> float:
    """SU without the rows in which neither has an ordinary value: features that are merely blank
    together, as a bureau's are for a customer without a record, are not redundant.
    """
    table = table.copy()
    table[np.ix_(first.non_value_bins, second.non_value_bins)] = 0
    return compute_symmetrical_uncertainty(table) if np.count_nonzero(table) > 1 else 1.0


def compute_correlations(
    features: Sequence[BinnedFeature], measures: Sequence[InformationMeasures], class_index: int
) -> np.ndarray:
    """The correlations of the features' WoE columns and, last, the indicator of `class_index`.

    They follow exactly from the counts, so the search needs no pass over the rows.
    """
    size = len(features)
    covariance = np.zeros((size + 1, size + 1))
    centred_woe = []
    for j, (binned, measure) in enumerate(zip(features, measures, strict=True)):
        table = binned.sum_by_bin(measure.counts.sum_weights())
        effective = measure.counts.compute_effective_counts()
        one_against_rest = [effective.sum(0) - effective[class_index], effective[class_index]]
        woe = compute_woe(binned, np.array(one_against_rest))
        centred_woe.append(woe - np.average(woe, weights=table.sum(0)))
        covariance[j, j] = table.sum(0) @ centred_woe[j] ** 2
        covariance[j, size] = covariance[size, j] = table[class_index] @ centred_woe[j]
    class_weight = table[class_index].sum()
    covariance[size, size] = class_weight * (1 - class_weight / table.sum())
    for i, j in combinations(range(size), 2):
        pair_table = measures[i].counts.pair_tables[j - i - 1]
        covariance[i, j] = covariance[j, i] = centred_woe[i] @ pair_table @ centred_woe[j]
    deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    return covariance / np.outer(deviations, deviations)


def maximize_r2(
    correlations: np.ndarray, allowed: Sequence[int], max_features: int
) -> tuple[list[int], list[float]]:
    """Greedily add the feature with the largest gain in R², averaged over `correlations`."""
    residual = correlations.copy()
    remaining = list(allowed)
    order: list[int] = []
    gains: list[float] = []
    while remaining and len(order) < max_features:
        variances = np.maximum(residual[:, remaining, remaining], 1e-9)
        candidate_gains = (residual[:, remaining, -1] ** 2 / variances).mean(0)
        best = int(candidate_gains.round(12).argmax())
        if order and candidate_gains[best] < _MIN_GAIN:
            break
        order.append(remaining.pop(best))
        gains.append(float(candidate_gains[best]))
        column = residual[:, :, order[-1]] / np.sqrt(variances[:, best, None])
        residual -= column[:, :, None] * column[:, None, :]
    return order, gains
