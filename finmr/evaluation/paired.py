"""Compare two scores of the same loans, from a joint histogram that adds up."""

from dataclasses import dataclass, replace

import numpy as np

from finmr.evaluation.histogram import ScoreHistogram, quantize_probabilities
from finmr.evaluation.intervals import Estimate, compute_t_quantile
from finmr.evaluation.scored_rows import ScoredRows

_BINS_PER_LOG_ODDS = 32
_MANTISSA_BINS = 1_024


def quantize_scores(scores: np.ndarray) -> np.ndarray:
    """Round probabilities in their log odds, and other numbers to three or four digits."""
    is_probability = (scores > 0) & (scores < 1)
    mantissas, exponents = np.frexp(scores)
    rounded = np.ldexp(np.round(mantissas * _MANTISSA_BINS) / _MANTISSA_BINS, exponents)
    rounded[is_probability] = quantize_probabilities(scores[is_probability], _BINS_PER_LOG_ODDS)
    return rounded


@dataclass(frozen=True)
class JointHistogram:
    """`cells` is (cells, 3): the class and both scores. `sums` holds weights and squares."""

    cells: np.ndarray
    sums: np.ndarray

    @staticmethod
    def from_rows(
        is_event: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray
    ) -> JointHistogram:
        cells = np.column_stack([is_event, quantize_scores(first), quantize_scores(second)])
        return JointHistogram(cells, np.array([weights, weights**2]))._merge_equal_cells()

    def __add__(self, other: JointHistogram) -> JointHistogram:
        cells, sums = np.vstack([self.cells, other.cells]), np.hstack([self.sums, other.sums])
        return JointHistogram(cells, sums)._merge_equal_cells()

    def _merge_equal_cells(self) -> JointHistogram:
        keys = np.zeros(len(self.cells), np.int64)
        for column in self.cells.T:
            values, indices = np.unique(column, return_inverse=True)
            keys = keys * len(values) + indices
        _, first_rows, indices = np.unique(keys, return_index=True, return_inverse=True)
        sums = [np.bincount(indices, values, len(first_rows)) for values in self.sums]
        return JointHistogram(self.cells[first_rows], np.array(sums))

    def get_rows(self, index: int) -> ScoredRows:
        """The cells as weighted rows of the first (0) or second (1) score."""
        return ScoredRows(self.cells[:, 0] == 1, self.cells[:, 1 + index], self.sums[0])

    def negate_second(self) -> JointHistogram:
        return replace(self, cells=self.cells * [1, 1, -1])

    def estimate_auc_difference(self) -> Estimate:
        """The first score's AUC less the second's, with DeLong's paired interval."""
        influences, histograms = [], []
        for rows in map(self.get_rows, (0, 1)):
            squares = ScoreHistogram.from_rows(rows.is_event, rows.scores, self.sums[1]).weights
            histograms.append(histogram := replace(rows.histogram, squared_weights=squares))
            bins = np.searchsorted(-histogram.scores, -rows.scores)
            influences.append(histogram.auc_influence[rows.is_event.astype(np.intp), bins])
        error = np.sqrt(self.sums[1] @ (influences[0] - influences[1]) ** 2)
        quantile = compute_t_quantile(histograms[0].effective_class_counts.min() - 1)
        difference, margin = histograms[0].auc - histograms[1].auc, min(quantile * error, 2)
        return Estimate(difference, float(difference - margin), float(difference + margin))
