"""D1-NN's first pass: a window in which k rows equal the query needs no distances."""

import numpy as np

from finmr.estimators.jit import compile_inner, compile_kernel
from finmr.estimators.neighbours.d1nn_index import WindowIndex


@compile_inner
def _bisect_slots(
    columns: np.ndarray,
    sorted_slots: np.ndarray,
    first: int,
    last: int,
    low: int,
    high: int,
    value: float,
    inclusive: bool,
) -> int:
    """Return the first position in [`low`, `high`) whose value in column `last` exceeds `value`.

    With `inclusive`, an equal value also qualifies.
    """
    while low < high:
        middle = (low + high) >> 1
        slot_value = columns[last, sorted_slots[first, middle]]
        if slot_value > value or (inclusive and slot_value == value):
            high = middle
        else:
            low = middle + 1
    return low


@compile_kernel
def vote_exact_matches(
    index: WindowIndex,
    queries: np.ndarray,
    excluded_slots: np.ndarray,
    window_weights: np.ndarray,
    k: int,
    tolerance: float,
    is_pending: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add the votes of the windows in which at least k rows equal the query.

    These windows are cleared in `is_pending`. `excluded_slots` is as in `resolve_votes`.
    """
    columns, sorted_slots, totals = index.columns, index.sorted_slots, index.class_totals
    labels, frequencies = index.labels, index.frequencies
    feature_count, class_count = len(columns), votes.shape[1]
    row_count, counts = sorted_slots.shape[1], np.empty(class_count, np.int64)
    # Whether, in each column, no other value lies within the tie tolerance of the query's.
    is_exact = np.empty(feature_count, np.bool_)
    for query in range(len(queries)):
        for first in range(feature_count - 1, -1, -1):
            low, high, is_exact[first] = np.int64(0), row_count, index.is_matchable[first]
            for last in range(first, feature_count):
                if not is_exact[last]:
                    break
                value = queries[query, last]
                for side in range(2):
                    boundary = _bisect_slots(
                        columns, sorted_slots, first, last, low, high, value, side == 0
                    )
                    low, high = (boundary, high) if side == 0 else (low, boundary)
                if last == first:
                    below = columns[first, sorted_slots[first, low - 1]] if low else -np.inf
                    above = (
                        columns[first, sorted_slots[first, high]] if high < row_count else np.inf
                    )
                    if min(value - below, above - value) <= 2 * tolerance:
                        is_exact[first] = False
                        break
                if not is_pending[query, first, last]:
                    continue
                low_checkpoint, high_checkpoint = low // class_count, high // class_count
                for label in range(class_count):
                    counts[label] = (
                        totals[first, high_checkpoint, label] - totals[first, low_checkpoint, label]
                    )
                for position in range(low_checkpoint * class_count, low):
                    slot = sorted_slots[first, position]
                    counts[labels[slot]] -= frequencies[slot]
                for position in range(high_checkpoint * class_count, high):
                    slot = sorted_slots[first, position]
                    counts[labels[slot]] += frequencies[slot]
                if excluded_slots[query] >= 0:
                    counts[labels[excluded_slots[query]]] -= 1
                match_count = 0
                for label in range(class_count):
                    match_count += counts[label]
                if match_count < k:
                    break
                for label in range(class_count):
                    votes[query, label] += window_weights[first, last] * (
                        counts[label] / match_count
                    )
                is_pending[query, first, last] = False
