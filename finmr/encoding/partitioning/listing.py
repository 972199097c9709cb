"""List the partition of each input row of a run, or the reason for its exclusion."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.population.row_filter import FilteredRows, RowFilter
from finmr.encoding.sampling import compute_sample_keys
from finmr.encoding.split import (
    PARTITION_COUNT,
    REMOVED,
    REPEATED_TEST_ROW,
    TEST,
    UNNUMBERED,
    Assignment,
    Split,
)
from finmr.tables import arrays
from finmr.tables.arrays import wrap_numpy
from finmr.tables.options import ReadOptions

OUTPUT_COLUMNS = ("partition", "fold", "reason", "is_event", "evaluation_weight")
_PARTITION_NAMES = (
    "train",
    "train",
    "train",
    "validation",
    "test",
    "excluded",
    "rejected",
    "blank",
)
_EXCLUDED, _REJECTED, _BLANK = range(PARTITION_COUNT, len(_PARTITION_NAMES))


@dataclass(frozen=True)
class SampleRule:
    """By partition and class: the largest sampled key, and the inverse sampling rate."""

    max_keys: np.ndarray
    factors: np.ndarray

    @staticmethod
    def from_sample(sample: EncodedBatch, table_row_counts: np.ndarray) -> SampleRule:
        assert sample.keys is not None and sample.frequencies is not None
        strata = sample.partitions, sample.is_event.astype(int)
        max_keys, counts = np.zeros((2, *table_row_counts.shape), np.uint64)
        np.maximum.at(max_keys, strata, sample.keys)
        np.add.at(counts, strata, sample.frequencies.astype(np.uint64))
        return SampleRule(max_keys, table_row_counts / np.maximum(counts, 1))

    def compute_factors(self, rows: Assignment) -> np.ndarray:
        strata = np.minimum(rows.partitions, TEST), rows.is_event.astype(int)
        is_sampled = compute_sample_keys(rows.keys, rows.times) <= self.max_keys[strata]
        return self.factors[strata] * is_sampled


@dataclass(frozen=True)
class PartitionRule:
    """All that is needed to repeat a run's split. A run without models has no `sample_rule`."""

    row_filter: RowFilter
    split: Split
    sample_rule: SampleRule | None
    reading: ReadOptions

    def number_duplicates(self, rows: Assignment, seen_counts: Counter[int]) -> None:
        """Assign the `UNNUMBERED` rows in place. `seen_counts` counts each key's earlier rows."""
        unnumbered = np.flatnonzero(rows.partitions == UNNUMBERED)
        unnumbered = unnumbered[np.argsort(rows.keys[unnumbered], kind="stable")]
        keys, starts, counts = np.unique(rows.keys[unnumbered], True, return_counts=True)
        offsets = np.array([seen_counts[key] for key in keys.tolist()], int)
        indices = np.arange(len(unnumbered)) + np.repeat(offsets - starts, counts)
        rows.keys[unnumbered], rows.partitions[unnumbered] = self.split.assign_duplicates(
            rows.keys[unnumbered], indices
        )
        seen_counts.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))

    def build_output_columns(
        self, filtered: FilteredRows, rows: Assignment, is_blank: np.ndarray
    ) -> list[pa.Array]:
        """`OUTPUT_COLUMNS` for all rows of a batch. `rows` assigns those that the filter kept."""
        kept_rows, row_count = np.flatnonzero(filtered.is_kept), len(filtered.is_kept)
        is_used = rows.partitions != REMOVED
        used_rows = kept_rows[is_used]
        removed = filtered.rejected | filtered.excluded | {REPEATED_TEST_ROW: kept_rows[~is_used]}
        partitions, reasons, classes = np.zeros((3, row_count), np.int32)
        for index, (reason, indices) in enumerate(removed.items(), 1):
            partitions[indices] = _REJECTED if reason in filtered.rejected else _EXCLUDED
            reasons[indices] = index
        partitions[is_blank], reasons[is_blank] = _BLANK, 0
        partitions[used_rows] = rows.partitions[is_used]
        classes[used_rows] = 1 + rows.is_event[is_used]
        weights = np.zeros(row_count)
        if self.sample_rule:
            weights[used_rows] = self.sample_rule.compute_factors(rows)[is_used]
        if (row_weights := self.row_filter.get_weights(filtered.columns)) is not None:
            weights[kept_rows] *= row_weights
        return [
            _take_texts(_PARTITION_NAMES, partitions),
            _take_texts(("1", "2", "3", "4", "", "", "", ""), partitions),
            _take_texts(("", *removed), reasons),
            _take_texts(("", "0", "1"), classes),
            wrap_numpy(weights),
        ]


def _take_texts(texts: tuple[str, ...], indices: np.ndarray) -> pa.Array:
    return arrays.take_rows(arrays.make_string_array(texts), indices)
