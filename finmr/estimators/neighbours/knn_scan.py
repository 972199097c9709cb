"""A linear scan with a float32 prefilter. Only rows that may vote get a float64 distance.

The rows are assigned round-robin to more than k lanes. The k-th smallest lane minimum is a tight
upper bound on the k-th smallest distance, and serves as the prefilter's radius.
"""

import math

import numpy as np

from finmr.estimators.jit import compile_inner, compile_inner_with_fma, compile_kernel
from finmr.estimators.neighbours.kernels import (
    BLOCK_SIZE,
    FLOAT32_ERROR,
    add_votes,
    collect_candidates,
    compute_distances,
    compute_query_error_bound,
    convert_to_float32_blocks,
)
from finmr.estimators.neighbours.knn_traversal import select_winning_class
from finmr.estimators.neighbours.knn_trees import BoxTree

# Columns summed in one pass over a block.
_STRIDE = 4
# A batch of queries shares one pass over the rows, and its distances fit in this much cache.
_DISTANCES_BYTES = 256 << 10
_INFINITY_BITS = 0x7F800000
# The radius ignores this many of the 23 mantissa bits.
_IGNORED_BITS = 14


def build_float32_blocks(columns: np.ndarray) -> np.ndarray:
    """Return (blocks, features, BLOCK_SIZE), padded with infinite rows and zero columns."""
    feature_count, row_count = columns.shape
    padded = np.zeros(
        (feature_count + -feature_count % _STRIDE, row_count + -row_count % BLOCK_SIZE), np.float32
    )
    padded[:feature_count, :row_count], padded[0, row_count:] = columns, np.inf
    return convert_to_float32_blocks(padded)


@compile_inner_with_fma
def _compute_float32_distances(
    blocks: np.ndarray, batch: np.ndarray, batch_size: int, approximate: np.ndarray
) -> None:
    for block in range(len(blocks)):
        start = np.uint64(block * BLOCK_SIZE)
        for batch_index in range(batch_size):
            for i in range(np.uint64(BLOCK_SIZE)):
                approximate[batch_index, start + np.uint64(i)] = 0
            for column in range(0, blocks.shape[1], _STRIDE):
                q0, q1 = batch[batch_index, column], batch[batch_index, column + 1]
                q2, q3 = batch[batch_index, column + 2], batch[batch_index, column + 3]
                for i in range(np.uint64(BLOCK_SIZE)):
                    a, b = blocks[block, column, i] - q0, blocks[block, column + 1, i] - q1
                    c, d = blocks[block, column + 2, i] - q2, blocks[block, column + 3, i] - q3
                    row = start + np.uint64(i)
                    approximate[batch_index, row] = (
                        approximate[batch_index, row] + a * a + b * b + c * c + d * d
                    )


@compile_inner
def _bound_kth_distance(
    bits: np.ndarray, batch_index: int, k: int, minima: np.ndarray
) -> np.float32:
    """Write each lane's minimum to `minima`, and return a distance that k of them do not exceed.

    Non-negative floats sort as their bit patterns do, and LLVM vectorizes only integer minima.
    """
    row_count, lane_count = bits.shape[1], len(minima)
    for lane in range(lane_count):
        minima[lane] = _INFINITY_BITS
    for start in range(0, row_count, lane_count):
        for lane in range(np.uint64(min(lane_count, row_count - start))):
            minima[lane] = min(minima[lane], bits[batch_index, np.uint64(start) + np.uint64(lane)])
    lower_bound = 0
    for bit in range(30, _IGNORED_BITS - 1, -1):
        trial, smaller_count = np.int32(lower_bound | 1 << bit), np.int32(0)
        for lane in range(lane_count):
            smaller_count = np.int32(smaller_count + (minima[lane] < trial))
        if smaller_count < k:
            lower_bound |= 1 << bit
    return np.int32(min(lower_bound + (1 << _IGNORED_BITS), _INFINITY_BITS)).view(np.float32)


@compile_kernel
def scan_with_prefilter(
    blocks: np.ndarray,
    tree: BoxTree,
    queries: np.ndarray,
    tolerance: float,
    votes: np.ndarray,
    heap: np.ndarray,
    class_counts: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Equivalent to `traverse_tree`. `blocks` comes from `build_float32_blocks(tree.columns)`."""
    columns, labels, frequencies = tree.columns, tree.labels, tree.frequencies
    (feature_count, row_count), k = columns.shape, len(heap)
    batch_size = min(max(1, _DISTANCES_BYTES // (4 * row_count)), len(queries))
    batch = np.zeros((batch_size, blocks.shape[1]), np.float32)
    approximate = np.empty((batch_size, len(blocks) * BLOCK_SIZE), np.float32)
    # More lanes take longer to rank, and fewer lanes take longer to search.
    minima = np.empty(32 * (1 + int(math.sqrt(row_count * k) / 64) + k // 16), np.int32)
    bits, lane_distances = approximate.view(np.int32), minima.view(np.float32)
    candidate_rows = np.empty(row_count, np.int64)
    candidate_distances = np.empty(row_count, np.float64)
    distances, zero, one = np.empty(1, np.float64), np.int64(0), np.int64(1)
    for query in range(len(queries)):
        batch_index = query % batch_size
        if batch_index == 0:
            query_count = min(batch_size, len(queries) - query)
            for offset in range(query_count):
                for column in range(feature_count):
                    batch[offset, column] = queries[query + offset, column]
            _compute_float32_distances(blocks, batch, query_count, approximate)
        root = math.sqrt(np.float64(_bound_kth_distance(bits, batch_index, k, minima)))
        root *= 1 + (feature_count + 4) * FLOAT32_ERROR
        root += compute_query_error_bound(queries, query, tolerance)
        radius = root * root
        for rank in range(k):
            heap[rank] = np.inf
        candidate_count, limit = zero, radius
        for lane in range(len(minima)):
            if lane_distances[lane] > radius:
                continue
            for row in range(lane, row_count, len(minima)):
                if approximate[batch_index, row] <= radius:
                    compute_distances(
                        columns, queries, query, zero, feature_count, row, one, distances
                    )
                    candidate_count, limit = collect_candidates(
                        distances, row, one, frequencies, tolerance, limit, heap, candidate_rows,
                        candidate_distances, candidate_count,
                    )  # fmt: skip
        add_votes(
            heap, candidate_rows, candidate_distances, candidate_count, labels, frequencies,
            tolerance, class_counts, 1.0, votes, query,
        )  # fmt: skip
        if len(winners):
            winners[query] = select_winning_class(
                votes, query, candidate_rows, candidate_distances, candidate_count, labels,
                tolerance,
            )  # fmt: skip
