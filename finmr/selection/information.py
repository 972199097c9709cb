"""Entropy, information gain and symmetrical uncertainty (paper 4, equations 5 to 7), in bits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.selection.counts import ContingencyCounts


def compute_entropy(counts: np.ndarray) -> float:
    fractions = counts[counts > 0] / counts.sum()
    return float(-fractions @ np.log2(fractions))


def _sum_marginal_entropies(table: np.ndarray) -> float:
    return compute_entropy(table.sum(0)) + compute_entropy(table.sum(1))


def compute_information_gain(table: np.ndarray) -> float:
    """H(X) - H(X | Y), from the contingency table of X and Y."""
    return max(_sum_marginal_entropies(table) - compute_entropy(table), 0.0)


def compute_symmetrical_uncertainty(table: np.ndarray) -> float:
    """2 IG(X | Y) / (H(X) + H(Y)): 0 for independent columns, 1 if each determines the other."""
    marginal = _sum_marginal_entropies(table)
    return max(2 - 2 * compute_entropy(table) / marginal, 0.0) if marginal > 0 else 0.0


@dataclass(frozen=True)
class InformationMeasures:
    """A feature's measures over its coarse bins in the training rows.

    `information_gain` and `su` are with the class, and `pair_su` with each later paired feature.
    """

    counts: ContingencyCounts
    entropy: float
    information_gain: float
    su: float
    pair_su: list[float]

    @staticmethod
    def from_counts(binned: BinnedFeature, counts: ContingencyCounts) -> InformationMeasures:
        table = binned.sum_by_bin(counts.sum_weights())
        return InformationMeasures(
            counts,
            compute_entropy(table.sum(0)),
            compute_information_gain(table),
            compute_symmetrical_uncertainty(table),
            [compute_symmetrical_uncertainty(pair) for pair in counts.pair_tables],
        )

    def take_pairs(self, index: int, kept: Sequence[int]) -> InformationMeasures:
        """Keep only the pairs with `kept`. Both arguments index the paired features."""
        offsets = [other - index - 1 for other in kept if other > index]
        counts = replace(self.counts, pair_tables=[self.counts.pair_tables[i] for i in offsets])
        return replace(self, counts=counts, pair_su=[self.pair_su[i] for i in offsets])


def rank_by_su(measures: Sequence[InformationMeasures]) -> list[int]:
    """Indices by decreasing SU, rounded so that the order of a summation cannot break a tie."""
    return sorted(range(len(measures)), key=lambda index: -round(measures[index].su, 12))
