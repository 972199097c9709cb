"""Paper 3's three searches as one structure: nested bounding boxes around ranges of rows.

A k-d tree splits a box in two, an octree in eight, and a scan keeps all rows in one box.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Maps (rows, each row's box, lower corners, upper corners) to each row's child within its box.
type Partitioner = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
_MAX_CHILDREN = 8


class BoxTree(NamedTuple):
    """Box 0 is the root. A box's children are consecutive, and a leaf has none."""

    columns: np.ndarray  # (features, rows), with each box's rows contiguous
    labels: np.ndarray
    frequencies: np.ndarray  # the number of training rows that each row represents
    low: np.ndarray  # (boxes, features)
    high: np.ndarray
    first_rows: np.ndarray
    row_counts: np.ndarray
    first_children: np.ndarray
    child_counts: np.ndarray


def _clamp_threshold(threshold: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return `threshold`, or `low` where rounding would leave one side empty."""
    return np.where((low <= threshold) & (threshold < high), threshold, low)


def _partition_in_halves(
    rows: np.ndarray, box: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Split each box on its longest axis, at the mean of its rows."""
    boxes, axes = np.arange(len(low)), (high - low).argmax(axis=1)
    values = rows[np.arange(len(rows)), axes[box]]
    mean = np.bincount(box, values) / np.bincount(box)
    return values > _clamp_threshold(mean, low[boxes, axes], high[boxes, axes])[box]


def _partition_in_octants(
    rows: np.ndarray, box: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    return (rows > _clamp_threshold((low + high) / 2, low, high)[box]) @ np.array([1, 2, 4])


PARTITIONERS: dict[str, Partitioner | None] = {
    "scan": None,
    "kd_tree": _partition_in_halves,
    "octree": _partition_in_octants,
}


def build_tree(
    search: str, rows: np.ndarray, labels: np.ndarray, frequencies: np.ndarray
) -> BoxTree:
    """Split all boxes of a level at once, until each is small or a single point."""
    partition = PARTITIONERS[search]
    # With more features fewer boxes are pruned, so long vectorized loops matter more.
    leaf_size = int(np.clip(12 * rows.shape[1], 32, 256))
    # Shuffle, because in sorted order each row nearer the query would update the heap.
    order = np.random.default_rng(0).permutation(len(rows))
    positions = np.arange(len(rows))  # the indices in `order` of this level's rows
    starts = np.zeros(1, np.intp)  # the index in `positions` at which each box starts
    levels = []
    while len(positions):
        level_rows = rows.take(order[positions], axis=0)
        low, high = np.minimum.reduceat(level_rows, starts), np.maximum.reduceat(level_rows, starts)
        sizes = np.diff(starts, append=len(positions))
        child_counts = np.zeros(len(starts), np.intp)
        levels.append((low, high, positions[starts], sizes, child_counts))
        if partition is None:
            break
        box = np.repeat(np.arange(len(starts)), sizes)
        is_split = ((sizes > leaf_size) & (high > low).any(axis=1))[box]
        child = (box * _MAX_CHILDREN + partition(level_rows, box, low, high))[is_split]
        positions, by_child = positions[is_split], np.argsort(child, kind="stable")
        order[positions], child = order[positions[by_child]], child[by_child]
        starts = np.flatnonzero(np.diff(child, prepend=-1))
        child_counts += np.bincount(child[starts] // _MAX_CHILDREN, minlength=len(sizes))
    low, high, first_rows, row_counts, child_counts = map(np.concatenate, zip(*levels, strict=True))
    first_children = 1 + np.cumsum(child_counts) - child_counts
    columns = np.ascontiguousarray(rows[order].T)
    return BoxTree(
        columns,
        labels[order],
        frequencies[order],
        low,
        high,
        first_rows,
        row_counts,
        first_children,
        child_counts,
    )
