"""D1-NN's third pass: votes from the lower bounds, whose rounding never decides a result.

A window's radius is the largest bound that a block with a voting row can have. If all blocks within
the radius have one class, that class gets the vote. Otherwise those blocks' distances are computed
in float64, unless they are so many that recomputing the bounds with a smaller step is faster. A
cell is a window's index in the flattened (first column, last column) table.
"""

import math

import numpy as np

from finmr.estimators.jit import compile_inner, compile_kernel
from finmr.estimators.neighbours.d1nn_bounds import MAX_BOUND, TARGET_BOUND, TILE_PADDING
from finmr.estimators.neighbours.d1nn_index import WindowIndex
from finmr.estimators.neighbours.kernels import (
    BLOCK_SIZE,
    FLOAT32_ERROR,
    add_votes,
    collect_candidates,
    compute_distances,
    compute_error_bound,
)

# A window with a radius below this many steps would benefit from a smaller step.
_COARSE_RADIUS = TARGET_BOUND // 16
# The costs per block of recomputing the bounds, and of each window in that pass, relative to the
# exact distances of one block in one window.
_RESCAN_COST, _WINDOW_COST = 5, 0.05
# The radius of a window that gets no exact distances in this round.
_SKIPPED = -1.0


@compile_inner
def _reduce_bounds(
    bounds: np.ndarray, labels: np.ndarray, k: int, class_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each cell, the k-th smallest block bound and each class's smallest bound."""
    block_count, cell_count = len(bounds), np.uint64(bounds.shape[1])
    smallest = np.empty((min(k, block_count + 1), bounds.shape[1]), np.uint16)
    class_bounds = np.empty((class_count, bounds.shape[1]), np.uint16)
    carried = np.empty(bounds.shape[1], np.uint16)
    for minima in smallest, class_bounds:
        for row in range(len(minima)):
            for cell in range(cell_count):
                minima[row, cell] = MAX_BOUND
    for block in range(block_count):
        label = labels[block * BLOCK_SIZE]
        for cell in range(cell_count):
            carried[cell] = bounds[block, cell]
            class_bounds[label, cell] = min(class_bounds[label, cell], carried[cell])
        for rank in range(min(len(smallest), block + 1)):
            for cell in range(cell_count):
                current, new = smallest[rank, cell], carried[cell]
                smallest[rank, cell], carried[cell] = min(current, new), max(current, new)
    return smallest[-1], class_bounds


@compile_inner
def _compute_radius(kth_bound: int, width: int, error_steps: float) -> float:
    """Return the largest bound that a voting row can have in a window of `width` columns.

    Up to rounding, the k-th smallest block minimum is at least the k-th smallest distance.
    """
    if kth_bound == MAX_BOUND:
        return np.inf
    root = math.sqrt(kth_bound + width) * (1 + 4 * FLOAT32_ERROR) + error_steps
    return root * root


@compile_inner
def _vote_unanimous_windows(
    bounds: np.ndarray,
    labels: np.ndarray,
    query: np.ndarray,
    window_weights: np.ndarray,
    k: int,
    tolerance: float,
    step: float,
    is_pending: np.ndarray,
    radii: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Vote in the windows with one class within the radius. Set `radii` for the others."""
    kth_bound, class_bounds = _reduce_bounds(bounds, labels, k, len(votes))
    for first in range(len(query)):
        squared_norm = 0.0
        for last in range(first, len(query)):
            squared_norm += query[last] * query[last]
            cell = first * (len(query) + TILE_PADDING) + last
            radii[cell] = _SKIPPED
            if not is_pending[first, last]:
                continue
            error_steps = compute_error_bound(squared_norm, tolerance) / math.sqrt(step)
            radius = _compute_radius(kth_bound[cell], last - first + 1, error_steps)
            near_class_count = winner = 0
            for label in range(len(votes)):
                if class_bounds[label, cell] <= radius:
                    near_class_count, winner = near_class_count + 1, label
            if near_class_count == 1:
                votes[winner] += window_weights[first, last]
                is_pending[first, last] = False
            else:
                radii[cell] = radius


@compile_inner
def _defer_coarse_windows(bounds: np.ndarray, k: int, radii: np.ndarray) -> float:
    """Defer windows with many blocks in their radius, if faster. Return the step's multiplier."""
    block_count, cell_count = bounds.shape
    coarse_cells, coarse_count, saved_block_count = np.empty(cell_count, np.int64), 0, 0
    for cell in range(cell_count):
        if not _SKIPPED < radii[cell] < _COARSE_RADIUS:
            continue
        extra_block_count = -k
        for block in range(block_count):
            extra_block_count += bounds[block, cell] <= radii[cell]
        if extra_block_count > _WINDOW_COST * block_count:
            coarse_cells[coarse_count] = cell
            coarse_count += 1
            saved_block_count += extra_block_count
    if saved_block_count <= _RESCAN_COST * block_count:
        return 1.0
    max_radius = 0.0
    for i in range(coarse_count):
        max_radius = max(max_radius, radii[coarse_cells[i]])
        radii[coarse_cells[i]] = _SKIPPED
    return max_radius / TARGET_BOUND


@compile_kernel
def resolve_votes(
    index: WindowIndex,
    queries: np.ndarray,
    excluded_slots: np.ndarray,
    window_weights: np.ndarray,
    k: int,
    tolerance: float,
    frequencies: np.ndarray,
    steps: np.ndarray,
    is_pending: np.ndarray,
    batch: np.ndarray,
    bounds: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add the votes of the batch's pending windows, or reduce a query's step for another round.

    `bounds` has shape (batch, blocks, cells). `excluded_slots[query]` is the slot that loses one
    training row for leave-one-out, or -1. `frequencies` is modified temporarily, so each thread
    needs its own copy.
    """
    columns, labels, block_sizes = index.columns, index.labels, index.block_sizes
    feature_count, block_count, cell_count = len(columns), len(block_sizes), bounds.shape[2]
    radii, heap = np.full(cell_count, _SKIPPED), np.empty(k)
    # `exact[block]` holds the distances over the columns from `first` to `end_columns[block]`.
    exact, end_columns = np.empty((block_count, BLOCK_SIZE)), np.empty(block_count, np.int64)
    candidate_rows, candidate_distances = np.empty(len(labels), np.int64), np.empty(len(labels))
    class_counts = np.zeros((2, votes.shape[1]), np.int64)
    for batch_index in range(len(batch)):
        query = batch[batch_index]
        step = steps[query]
        _vote_unanimous_windows(
            bounds[batch_index], labels, queries[query], window_weights, k, tolerance, step,
            is_pending[query], radii, votes[query],
        )  # fmt: skip
        steps[query] *= _defer_coarse_windows(bounds[batch_index], k, radii)
        if excluded_slots[query] >= 0:
            frequencies[excluded_slots[query]] -= 1
        for first in range(feature_count):
            for block in range(block_count):
                end_columns[block] = first
            for last in range(first, feature_count):
                cell = first * (feature_count + TILE_PADDING) + last
                radius = radii[cell]
                if radius == _SKIPPED:
                    continue
                for rank in range(k):
                    heap[rank] = np.inf
                candidate_count, limit = np.int64(0), radius * step
                for block in range(block_count):
                    if bounds[batch_index, block, cell] <= radius:
                        start, size = block * BLOCK_SIZE, block_sizes[block]
                        distances, start_column = exact[block], end_columns[block]
                        compute_distances(
                            columns, queries, query, start_column, last + 1, start, size, distances,
                            start_column > first,
                        )  # fmt: skip
                        end_columns[block] = last + 1
                        candidate_count, limit = collect_candidates(
                            distances, start, size, frequencies, tolerance, limit, heap,
                            candidate_rows, candidate_distances, candidate_count,
                        )  # fmt: skip
                add_votes(
                    heap, candidate_rows, candidate_distances, candidate_count, labels, frequencies,
                    tolerance, class_counts, window_weights[first, last] / k, votes, query,
                )  # fmt: skip
                is_pending[query, first, last] = False
        if excluded_slots[query] >= 0:
            frequencies[excluded_slots[query]] += 1
