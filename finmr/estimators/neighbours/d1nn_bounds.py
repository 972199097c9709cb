"""D1-NN's second pass: a uint16 lower bound on each block's minimum distance in each window.

A SIMD instruction processes twice as many uint16 values as float32 values. Each squared difference
is rounded down to a multiple of the query's quantization step, and sums saturate at `MAX_BOUND`
steps. An unsaturated sum is therefore too low by less than one step per column.
"""

import math

import numpy as np

from finmr.estimators.jit import compile_inner, compile_kernel
from finmr.estimators.neighbours.d1nn_index import WindowIndex
from finmr.estimators.neighbours.kernels import (
    BLOCK_SIZE,
    compute_distances,
    compute_query_error_bound,
)

MAX_BOUND = 65535
# The step maps the largest relevant distance to this value, which leaves a margin for rounding.
TARGET_BOUND = 60000
# Windows are computed in tiles of 3 first x 3 last columns, which may overrun by this many.
TILE_PADDING = 2
# Blocks are scanned in multiples of this, so that the vector loops have no scalar tail.
_VECTOR_WIDTH = 32


@compile_kernel
def compute_initial_steps(
    index: WindowIndex,
    queries: np.ndarray,
    masked_slots: np.ndarray,
    nearest_blocks: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Return for each query a step at which its `nearest_blocks` saturate in no window."""
    query_count, feature_count = queries.shape
    steps, distances = np.empty(query_count), np.empty(BLOCK_SIZE)
    for query in range(query_count):
        farthest = 0.0
        for block in nearest_blocks[query]:
            start, size = block * BLOCK_SIZE, index.block_sizes[block]
            compute_distances(
                index.columns, queries, query, np.int64(0), feature_count, start, size, distances
            )
            nearest = np.inf
            for i in range(size):
                if distances[i] < nearest and start + i != masked_slots[query]:
                    nearest = distances[i]
            if farthest < nearest < np.inf:
                farthest = nearest
        root = math.sqrt(farthest) + 2 * compute_query_error_bound(queries, query, tolerance)
        steps[query] = root * root / TARGET_BOUND
    return steps


@compile_inner
def _add_saturating(a: np.uint16, b: np.uint16) -> np.uint16:
    """Return `min(a + b, MAX_BOUND)`. This form compiles to one instruction."""
    return np.uint16(a + min(b, np.uint16(~a)))


@compile_inner
def _find_pending_ranges(is_pending: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return the range of last columns of the pending windows, by query and tile of firsts."""
    feature_count = is_pending.shape[1]
    ranges = np.empty((len(queries), (feature_count + 2) // 3, 2), np.int64)
    for batch_index in range(len(queries)):
        for first in range(0, feature_count, 3):
            begin, end = feature_count, 0
            for start in range(first, min(first + 3, feature_count)):
                for last in range(start, feature_count):
                    if is_pending[queries[batch_index], start, last]:
                        begin, end = min(begin, last), max(end, last + 1)
            ranges[batch_index, first // 3, 0], ranges[batch_index, first // 3, 1] = begin, end
    return ranges


@compile_kernel
def compute_lower_bounds(
    index: WindowIndex,
    queries: np.ndarray,
    masked_slots: np.ndarray,
    steps: np.ndarray,
    is_pending: np.ndarray,
    batch: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Set `bounds[batch_index, block, i, j]` for each pending window i to j of each query.

    `batch` holds the query indices. The slot `masked_slots[query]` is skipped, unless it is -1.
    """
    blocks, feature_count = index.blocks, queries.shape[1]
    pending_ranges = _find_pending_ranges(is_pending, batch)
    squares = np.zeros((feature_count + TILE_PADDING, BLOCK_SIZE), np.uint16)
    sums = np.empty(BLOCK_SIZE, np.uint16)
    saturated, one, two = np.uint16(MAX_BOUND), np.uint64(1), np.uint64(2)
    for block in range(np.uint64(len(blocks))):
        length = np.uint64(
            (index.block_sizes[block] + _VECTOR_WIDTH - 1) // _VECTOR_WIDTH * _VECTOR_WIDTH
        )
        for batch_index in range(np.uint64(len(batch))):
            query, squared_column_count = batch[batch_index], 0
            scale = np.float32(1 / math.sqrt(steps[query]))
            for first in range(0, feature_count, 3):
                begin, end = (
                    pending_ranges[batch_index, first // 3, 0],
                    pending_ranges[batch_index, first // 3, 1],
                )
                if begin >= end:
                    continue
                for column in range(max(squared_column_count, first), end):
                    value = np.float32(queries[query, column])
                    for i in range(length):
                        difference = (blocks[block, column, i] - value) * scale
                        square = difference * difference
                        squares[column, i] = np.int32(
                            square if square < np.float32(MAX_BOUND) else np.float32(MAX_BOUND)
                        )
                    if masked_slots[query] // BLOCK_SIZE == block:
                        squares[column, masked_slots[query] % BLOCK_SIZE] = saturated
                    squared_column_count = column + 1

                f0, f1, f2 = np.uint64(first), np.uint64(first + 1), np.uint64(first + 2)
                if begin < first + 2:
                    a0 = a1 = b1 = saturated
                    for i in range(length):
                        a0, b1 = min(a0, squares[f0, i]), min(b1, squares[f1, i])
                        a1 = min(a1, _add_saturating(squares[f0, i], squares[f1, i]))
                    bounds[batch_index, block, f0, f0], bounds[batch_index, block, f0, f1] = a0, a1
                    bounds[batch_index, block, f1, f1] = b1

                # f0..f2 are the tile's first columns and l0..l2 its last columns. `sums` starts at
                # f2. The running minima a, b and c belong to windows from f0, f1 and f2.
                for i in range(length):
                    sums[i] = 0
                for column in range(first + 2, begin):
                    for i in range(length):
                        sums[i] = _add_saturating(sums[i], squares[column, i])
                for last in range(max(begin, first + 2), end, 3):
                    l0 = np.uint64(last)
                    l1, l2 = l0 + one, l0 + two
                    a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = saturated
                    for i in range(length):
                        square0, square1 = squares[f0, i], squares[f1, i]
                        c = _add_saturating(sums[i], squares[l0, i])
                        b = _add_saturating(c, square1)
                        a0, b0, c0 = min(a0, _add_saturating(b, square0)), min(b0, b), min(c0, c)
                        c = _add_saturating(c, squares[l1, i])
                        b = _add_saturating(c, square1)
                        a1, b1, c1 = min(a1, _add_saturating(b, square0)), min(b1, b), min(c1, c)
                        c = _add_saturating(c, squares[l2, i])
                        b = _add_saturating(c, square1)
                        a2, b2, c2 = min(a2, _add_saturating(b, square0)), min(b2, b), min(c2, c)
                        sums[i] = c
                    for row, minima in (f0, (a0, a1, a2)), (f1, (b0, b1, b2)), (f2, (c0, c1, c2)):
                        bounds[batch_index, block, row, l0] = minima[0]
                        bounds[batch_index, block, row, l1] = minima[1]
                        bounds[batch_index, block, row, l2] = minima[2]
