"""The kernels that both classifiers share: distances, candidate neighbours and votes.

A search passes ranges of rows to `compute_distances` and `collect_candidates`, then calls
`add_votes`. Every search that passes all rows within the tie limit of the k-th distance gets
bit-identical votes. All distances are squared. `tolerance` is the difference between two unsquared
distances that still counts as a tie. Unsigned indices skip numba's negative-index check, which
would prevent vectorization.
"""

import math

import numpy as np

from finmr.estimators.jit import compile_inner

# Rows per block. A block of twenty columns fits in the L1 cache.
BLOCK_SIZE = 256
# The relative rounding error of a sum of squares.
_SUM_ERROR = 2.0**-48
# Conservative bounds on one float32 rounding error, relative, and on underflow, absolute.
FLOAT32_ERROR = 2.0**-21
_FLOAT32_UNDERFLOW = 1e-20


def convert_to_float32_blocks(columns: np.ndarray) -> np.ndarray:
    """Reshape (features, a multiple of BLOCK_SIZE) to float32 (blocks, features, BLOCK_SIZE)."""
    return np.ascontiguousarray(
        columns.reshape(len(columns), -1, BLOCK_SIZE).swapaxes(0, 1), np.float32
    )


@compile_inner
def compute_tie_limit(distance: float, tolerance: float) -> float:
    """Return the largest distance that ties with `distance`."""
    root = math.sqrt(distance) * (1 + _SUM_ERROR) + tolerance
    return root * root


@compile_inner
def compute_error_bound(squared_norm: float, tolerance: float) -> float:
    """Bound the error that float32 and the tie tolerance add to a query's unsquared distances."""
    return math.sqrt(squared_norm) * FLOAT32_ERROR + 2 * tolerance + _FLOAT32_UNDERFLOW


@compile_inner
def compute_query_error_bound(queries: np.ndarray, query: int, tolerance: float) -> float:
    """Return `compute_error_bound` over all columns of `queries[query]`."""
    squared_norm = 0.0
    for column in range(queries.shape[1]):
        squared_norm += queries[query, column] * queries[query, column]
    return compute_error_bound(squared_norm, tolerance)


@compile_inner
def compute_distances(
    columns: np.ndarray,
    queries: np.ndarray,
    query: int,
    first_column: int,
    end_column: int,
    first_row: int,
    row_count: int,
    distances: np.ndarray,
    accumulate: bool = False,
) -> None:
    """Write the distances from one query to a range of rows, over a range of columns.

    With `accumulate`, add to the distances over the preceding columns. The result is bit-identical
    to one call over all the columns.
    """
    offset, length = np.uint64(first_row), np.uint64(row_count)
    if not accumulate:
        for i in range(length):
            distances[i] = 0.0
    column = first_column
    while column + 3 <= end_column:
        q0, q1, q2 = queries[query, column], queries[query, column + 1], queries[query, column + 2]
        for i in range(length):
            a = columns[column, offset + np.uint64(i)] - q0
            b = columns[column + 1, offset + np.uint64(i)] - q1
            c = columns[column + 2, offset + np.uint64(i)] - q2
            distances[i] = distances[i] + a * a + b * b + c * c
        column += 3
    while column < end_column:
        q0 = queries[query, column]
        for i in range(length):
            a = columns[column, offset + np.uint64(i)] - q0
            distances[i] += a * a
        column += 1


@compile_inner
def _replace_heap_top(heap: np.ndarray, value: float) -> None:
    """Replace the largest element of a max-heap with `value`."""
    size = len(heap)
    parent, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += heap[child + 1] > heap[child]
        if heap[child] <= value:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = value


@compile_inner
def collect_candidates(
    distances: np.ndarray,
    first_row: int,
    row_count: int,
    frequencies: np.ndarray,
    tolerance: float,
    limit: float,
    heap: np.ndarray,
    candidate_rows: np.ndarray,
    candidate_distances: np.ndarray,
    candidate_count: int,
) -> tuple[int, float]:
    """Append the rows within `limit` to the candidates. Return `candidate_count` and `limit`.

    `heap` holds the k smallest distances so far, and `limit` decreases with the largest of them.
    """
    for i in range(np.uint64(row_count)):
        distance = distances[i]
        if distance > limit:
            continue
        row = first_row + np.int64(i)
        candidate_rows[candidate_count] = row
        candidate_distances[candidate_count] = distance
        candidate_count += 1
        for _ in range(frequencies[row]):
            if distance >= heap[0]:
                break
            _replace_heap_top(heap, distance)
        tie_limit = compute_tie_limit(heap[0], tolerance)
        if tie_limit < limit:
            limit = tie_limit
    return candidate_count, limit


@compile_inner
def add_votes(
    heap: np.ndarray,
    candidate_rows: np.ndarray,
    candidate_distances: np.ndarray,
    candidate_count: int,
    labels: np.ndarray,
    frequencies: np.ndarray,
    tolerance: float,
    class_counts: np.ndarray,
    weight: float,
    votes: np.ndarray,
    query: int,
) -> None:
    """Add k votes: one for each row nearer than the k-th, and the rest divided among its ties.

    `class_counts` is a (2, classes) buffer that is zero before and after the call.
    """
    kth_distance = heap[0]
    limit = compute_tie_limit(kth_distance, tolerance)
    nearer_count = tied_count = 0
    for i in range(candidate_count):
        row, distance = candidate_rows[i], candidate_distances[i]
        if distance > limit:
            continue
        if distance < kth_distance and compute_tie_limit(distance, tolerance) < kth_distance:
            class_counts[0, labels[row]] += frequencies[row]
            nearer_count += frequencies[row]
        else:
            class_counts[1, labels[row]] += frequencies[row]
            tied_count += frequencies[row]
    remaining_votes = len(heap) - nearer_count
    for label in range(class_counts.shape[1]):
        # Divide only once, after integer arithmetic, so that equal votes compare equal.
        numerator = class_counts[0, label] * tied_count + class_counts[1, label] * remaining_votes
        votes[query, label] += weight * (numerator / tied_count)
        class_counts[0, label] = class_counts[1, label] = 0
