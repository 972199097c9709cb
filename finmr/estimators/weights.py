"""What `sample_weight` means to every estimator.

Only the ratios of the weights matter. They are sampling or importance weights: each row is one
observation, however heavy. The exception is weights that can only be counts, and then a row stands
for that many identical observations:

- whole multiples of one unit, up to `_MAX_SMALL_COUNT`, that vary within a class;
- the weights of an aggregated table, in which no row repeats and most feature patterns occur
  with several labels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from finmr.encoding.hashing import mix_bits

_MAX_SMALL_COUNT = 5
# If an aggregated table's counts have no larger common unit, its smallest count is taken as this.
_MAX_SMALLEST_COUNT = 100
# The kernels sum frequencies in 32-bit integers.
_MAX_TOTAL_FREQUENCY = 2**30
_MAX_RESAMPLE_COUNT = 20
# In a resample, rows that hold this fraction of the weight occur at most once.
_UNREPEATED_WEIGHT_FRACTION = 0.9


@dataclass(frozen=True)
class RowWeights:
    """Row i stands for `frequencies[i]` observations, each of relative weight `weights[i]`.

    All are positive, and the mean weight of an observation is 1.
    """

    frequencies: np.ndarray
    weights: np.ndarray

    @staticmethod
    def from_totals(totals: np.ndarray, frequencies: np.ndarray) -> RowWeights:
        """`totals` is each row's summed weight, on any scale."""
        totals = totals / totals.max()
        weights = totals / frequencies * (frequencies.sum() / totals.sum())
        return RowWeights(frequencies, round_weights(weights))

    @staticmethod
    def from_sample_weight(
        sample_weight: np.ndarray, labels: np.ndarray, hash_features: Callable[[], np.ndarray]
    ) -> RowWeights:
        """Interpret positive weights. `hash_features` returns equal keys for equal features."""
        frequencies = np.ones(len(labels), np.int64)
        class_weights = np.zeros(labels.max() + 1)
        class_weights[labels] = sample_weight
        if not np.allclose(sample_weight, class_weights[labels], rtol=1e-9, atol=0):
            ratios = sample_weight / sample_weight.min()
            smallest_count = _find_smallest_count(ratios, _MAX_SMALL_COUNT / ratios.max())
            if not smallest_count and is_aggregated(hash_features(), labels, ratios):
                smallest_count = _find_smallest_count(ratios, _MAX_SMALLEST_COUNT)
                smallest_count = smallest_count or _MAX_SMALLEST_COUNT
            if smallest_count:
                counts = ratios * min(smallest_count, _MAX_TOTAL_FREQUENCY / ratios.sum())
                frequencies = np.maximum(np.rint(counts), 1).astype(np.int64)
        return RowWeights.from_totals(sample_weight, frequencies)

    @property
    def totals(self) -> np.ndarray:
        return self.frequencies * self.weights

    @property
    def is_uniform(self) -> bool:
        """Whether all observations have the same weight."""
        return bool(np.ptp(self.weights) == 0)

    def compute_class_means(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        """The mean weight of each class's observations, or 1 for a class without any."""
        totals = np.bincount(labels, self.totals, class_count)
        counts = np.bincount(labels, self.frequencies, class_count)
        return round_weights(np.divide(totals, counts, out=np.ones(class_count), where=counts > 0))

    def estimate_class_sizes(self, labels: np.ndarray, class_count: int) -> np.ndarray:
        """The observations of each class before sampling, if the lightest was kept whole."""
        lightest_mean = self.compute_class_means(labels, class_count)[labels].min()
        return np.bincount(labels, self.totals, class_count) / lightest_mean

    def draw_resamples(
        self, keys: np.ndarray, labels: np.ndarray, min_size: int = 1
    ) -> Iterator[np.ndarray]:
        """Yield each row's frequency in unweighted samples of the weighted population.

        A model that cannot weight its rows is fitted to each and averaged. The samples are
        systematic, in the order of `labels` and `keys`, and together they use all the rows of a
        class that is up to `_MAX_RESAMPLE_COUNT` times lighter than the others.
        """
        order = np.lexsort([self.weights, keys, labels])
        totals = self.totals[order]
        unit = np.quantile(
            self.weights[order], _UNREPEATED_WEIGHT_FRACTION, weights=totals, method="inverted_cdf"
        )
        unit = min(unit, totals.sum() / (min_size + 1))
        lightest_mean = self.compute_class_means(labels, labels.max() + 1)[labels].min()
        count = int(np.clip(np.ceil(unit / lightest_mean - 1e-3), 1, _MAX_RESAMPLE_COUNT))
        positions = np.r_[0, np.cumsum(totals / unit)]
        for offset in (np.arange(count) + 0.5) / count:
            frequencies = np.empty(len(order), np.int64)
            frequencies[order] = np.diff(np.floor(positions + offset))
            yield frequencies


def round_weights(weights: np.ndarray) -> np.ndarray:
    """Keep 24 significant bits, to discard rounding errors that depend on scale or row order."""
    mantissas, exponents = np.frexp(weights)
    return np.ldexp(mantissas.astype(np.float32).astype(np.float64), exponents)


def hash_matrix_rows(X: np.ndarray) -> np.ndarray:
    """A uniform 64-bit key for each row of a float matrix, equal where the rows are equal."""
    keys = np.zeros(len(X), np.uint64)
    for column in X.T:
        values = np.add(column, 0.0, dtype=np.float64)  # turns -0.0 into 0.0
        values[np.isnan(values)] = np.nan
        keys = mix_bits((keys + 1) ^ values.view(np.uint64))
    return keys


def _find_smallest_count(ratios: np.ndarray, limit: float) -> int:
    """The smallest multiplier up to `limit` that makes all `ratios` integers, or 0."""
    for multiplier in range(1, int(limit + 1e-9) + 1):
        counts = ratios * multiplier
        if np.abs(counts - np.rint(counts)).max() < 1e-4:
            return multiplier
    return 0


def is_aggregated(keys: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Whether no row repeats, and most of the weight has `keys` that occur with several labels."""
    _, pattern_indices, row_counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_distinct = len(np.unique(pattern_indices * (labels.max() + 1) + labels)) == len(labels)
    return is_distinct and 2 * weights[row_counts[pattern_indices] > 1].sum() > weights.sum()
