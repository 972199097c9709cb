"""D1-NN's training rows, indexed for its two searches: the block scan and the exact match."""

from typing import NamedTuple

import numpy as np

from finmr.estimators.neighbours.kernels import BLOCK_SIZE, convert_to_float32_blocks
from finmr.estimators.neighbours.rows import find_unique_rows

# The sample size for finding the column with the largest variance.
_VARIANCE_SAMPLE_ROWS = 32
# A column with a smaller fraction of duplicate values has no exact-match index.
_MIN_DUPLICATE_FRACTION = 0.02


class WindowIndex(NamedTuple):
    """Each distinct row has a slot. A block is `BLOCK_SIZE` consecutive slots of one class."""

    columns: np.ndarray  # float64 (features, slots)
    labels: np.ndarray  # (slots,)
    frequencies: np.ndarray  # (slots,) the number of training rows in each slot
    blocks: np.ndarray  # float32 (blocks, features, BLOCK_SIZE), infinite in empty slots
    centres: np.ndarray  # (blocks, features)
    block_sizes: np.ndarray  # (blocks,) slots in use
    # Row i holds the slots sorted by columns i, i + 1, ..., so the slots that are equal on a window
    # starting at i form one range.
    sorted_slots: np.ndarray  # int32 (features, rows)
    # Cumulative class counts along `sorted_slots`, with a checkpoint every `class_count` slots.
    class_totals: np.ndarray  # int32 (features, rows // classes + 1, classes)
    is_matchable: np.ndarray  # (features,) whether the two arrays above cover the column

    def find_nearest_blocks(self, queries: np.ndarray, count: int) -> np.ndarray:
        """Return, for each query, the `count` blocks with the nearest centres."""
        # Squared distances, less each query's squared norm.
        distances = (self.centres**2).sum(axis=1) - 2 * np.einsum(
            "qf,bf->qb", queries, self.centres
        )
        return np.argpartition(distances, min(count, len(self.centres)) - 1)[:, :count].copy()


def build_index(
    rows: np.ndarray, labels: np.ndarray, row_frequencies: np.ndarray, class_count: int
) -> tuple[WindowIndex, np.ndarray]:
    """Return the index and each row's slot in it."""
    unique_indices, inverse = find_unique_rows(rows, labels)
    by_class = unique_indices[np.argsort(labels[unique_indices], kind="stable")]
    classes = np.split(by_class, np.cumsum(np.bincount(labels[unique_indices]))[:-1])
    groups = [
        group
        for members in classes
        if len(members)
        for group in _partition_into_blocks(rows, members)
    ]

    columns = np.full((rows.shape[1], len(groups) * BLOCK_SIZE), np.inf)
    centres, slots = np.empty((len(groups), rows.shape[1])), np.empty(len(rows), np.int64)
    for block, group in enumerate(groups):
        filled = columns[:, block * BLOCK_SIZE :][:, : len(group)]
        filled[:] = rows.take(group, axis=0).T
        centres[block] = filled.mean(axis=1)
        slots[group] = block * BLOCK_SIZE + np.arange(len(group))
    slots = slots[unique_indices][inverse]
    slot_labels = np.repeat(labels[[group[0] for group in groups]], BLOCK_SIZE)
    frequencies = np.bincount(slots, row_frequencies, len(slot_labels)).astype(np.int64)
    block_sizes = np.array([len(group) for group in groups])
    index = WindowIndex(
        columns,
        slot_labels,
        frequencies,
        convert_to_float32_blocks(columns),
        centres,
        block_sizes,
        *_sort_from_each_column(columns, slot_labels, frequencies, class_count),
    )
    return index, slots


def _partition_into_blocks(rows: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """Bisect `members` as a k-d tree does. Only the last block may be incomplete."""
    if len(members) <= BLOCK_SIZE:
        return [members]
    sample = rows.take(members[:: len(members) // _VARIANCE_SAMPLE_ROWS], axis=0)
    left_size = -(-len(members) // BLOCK_SIZE) // 2 * BLOCK_SIZE
    members = members[np.argpartition(rows[members, sample.var(axis=0).argmax()], left_size)]
    left, right = members[:left_size], members[left_size:]
    return _partition_into_blocks(rows, left) + _partition_into_blocks(rows, right)


def _sort_from_each_column(
    columns: np.ndarray, labels: np.ndarray, frequencies: np.ndarray, class_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `sorted_slots`, `class_totals` and `is_matchable` of a `WindowIndex`."""
    order = np.flatnonzero(frequencies)
    positions = np.arange(len(order))
    checkpoint_count = len(order) // class_count + 1
    next_checkpoints = (positions // class_count + 1) * class_count
    sorted_slots = np.zeros((len(columns), len(order)), np.int32)
    totals = np.zeros((len(columns), checkpoint_count, class_count), np.int32)
    distinct_counts = np.array([np.count_nonzero(np.diff(np.sort(c[order]))) + 1 for c in columns])
    is_matchable = distinct_counts < (1 - _MIN_DUPLICATE_FRACTION) * len(order)
    for column in reversed(np.flatnonzero(is_matchable)):
        ranks = np.unique(columns[column].take(order), return_inverse=True)[1]
        # Packing the position into the key makes numpy's faster unstable sort stable.
        sorted_slots[column] = order = order[np.sort(ranks << 32 | positions) & 0xFFFFFFFF]
        counts = np.bincount(
            next_checkpoints + labels[order], frequencies[order], checkpoint_count * class_count
        )
        totals[column] = (
            counts[: checkpoint_count * class_count]
            .reshape(checkpoint_count, class_count)
            .cumsum(axis=0)
        )
    return sorted_slots, totals, is_matchable
