"""A bounded sample of encoded rows: in each partition and class, those with the smallest keys."""

from dataclasses import dataclass, replace

import numpy as np

from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.hashing import MAX_KEY, mix_bits
from finmr.encoding.split import PARTITION_COUNT

# The largest number of distinct rows of one class, by partition.
MAX_CLASS_ROWS = (20_000, 20_000, 20_000, 20_000, 40_000)

_STRATUM_COUNT = 2 * PARTITION_COUNT


def _compute_strata(batch: EncodedBatch) -> np.ndarray:
    return 2 * batch.partitions + batch.is_event


def compute_sample_keys(keys: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """The rows' own `keys` decided their partitions, so they are not uniform within one."""
    return mix_bits(keys if times is None else keys + times.view(np.uint64))


def compute_max_keys(distinct_row_counts: np.ndarray, max_class_rows: np.ndarray) -> np.ndarray:
    """For each stratum, a key below which lie about 10% more rows than the sample keeps.

    `distinct_row_counts` is by partition and class.
    """
    fractions = (1.1 * max_class_rows[:, None] / np.maximum(distinct_row_counts, 1)).ravel()
    return np.array([min(int(fraction * 2**64), MAX_KEY) for fraction in fractions], np.uint64)


@dataclass(frozen=True)
class RowSample:
    """Samples add up in any order. `row_counts` counts the rows scanned, by partition."""

    batches: list[EncodedBatch]
    row_counts: np.ndarray
    max_class_rows: np.ndarray

    @staticmethod
    def from_batch(
        batch: EncodedBatch, max_keys: np.ndarray, max_class_rows: np.ndarray
    ) -> RowSample:
        assert batch.keys is not None
        keys = compute_sample_keys(batch.keys, batch.times)
        rows = replace(batch, keys=keys).take_rows(keys <= max_keys[_compute_strata(batch)])
        rows = replace(rows, sample_weight=rows.weights, frequencies=np.ones(len(rows), np.int64))
        row_counts = np.bincount(batch.partitions, minlength=PARTITION_COUNT)
        return RowSample([rows], row_counts, max_class_rows)

    def __add__(self, other: RowSample) -> RowSample:
        total = RowSample(
            self.batches + other.batches, self.row_counts + other.row_counts, self.max_class_rows
        )
        if sum(map(len, total.batches)) > 3 * self.max_class_rows.sum():
            return replace(total, batches=[total.select_rows(self.max_class_rows)])
        return total

    def select_rows(self, max_class_rows: np.ndarray) -> EncodedBatch:
        """Sorted by stratum and key. Identical rows merge, and sum their frequency and weight."""
        rows = EncodedBatch.from_batches(self.batches)
        if not len(rows):
            return rows
        assert rows.keys is not None and rows.frequencies is not None
        order = np.argsort(rows.keys)
        order = order[np.argsort(_compute_strata(rows)[order], kind="stable")]
        keys, strata = rows.keys[order], _compute_strata(rows)[order]
        starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]) | (strata[1:] != strata[:-1])])
        strata = strata[starts]
        ranks = np.arange(len(starts)) - np.searchsorted(strata, np.arange(_STRATUM_COUNT))[strata]
        is_kept = ranks < max_class_rows[strata // 2]
        return replace(
            rows.take_rows(order[starts[is_kept]]),
            sample_weight=np.add.reduceat(rows.weights[order], starts)[is_kept],
            frequencies=np.add.reduceat(rows.frequencies[order], starts)[is_kept],
        )


def reweight_sample(sample: EncodedBatch, table_row_counts: np.ndarray) -> EncodedBatch:
    """Weight `sample` so that it represents `table_row_counts`, by partition and class."""
    strata = _compute_strata(sample)
    sampled_counts = np.bincount(strata, sample.frequencies, _STRATUM_COUNT)
    factors = table_row_counts.ravel() / np.maximum(sampled_counts, 1)
    return replace(sample, sample_weight=sample.weights * factors[strata])
