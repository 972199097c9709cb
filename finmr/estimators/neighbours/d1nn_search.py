"""D1-NN on a finite matrix: the three passes that resolve each window's vote."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from finmr.estimators.neighbours.d1nn_bounds import (
    TILE_PADDING,
    compute_initial_steps,
    compute_lower_bounds,
)
from finmr.estimators.neighbours.d1nn_exact_match import vote_exact_matches
from finmr.estimators.neighbours.d1nn_index import build_index
from finmr.estimators.neighbours.d1nn_votes import resolve_votes
from finmr.estimators.neighbours.rows import (
    FeatureScaling,
    ReferenceRows,
    find_unique_rows,
    map_row_slices,
)
from finmr.support.errors import FinmrError

# Queries are processed together while their lower bounds fit in this much cache.
_BOUNDS_BYTES = 2 << 20
# Vote fractions this close differ only by the order of summation.
_TIE_TOLERANCE = 1e-12


class D1nnSearch:
    """The parameters are those of `D1NNClassifier`."""

    def __init__(
        self, rows: ReferenceRows, min_span: int | Sequence[int], k: int, scale: bool
    ) -> None:
        self._rows, self._min_span, self._k, self._scale = rows, min_span, k, scale
        self._window_weights = _compute_window_weights(min_span, rows.values.shape[1])
        self.window_count = int(self._window_weights.sum())
        low, high = rows.values.min(axis=0), rows.values.max(axis=0)
        ranges = high - low
        # One unit for all columns ranks distances as raw values do, and prevents overflow.
        unit = ranges if scale else np.full_like(ranges, ranges.max())
        self._scaling = FeatureScaling.from_range(low, high, low, unit)
        self._index, self._slots = build_index(
            self._scaling.transform(rows.values), rows.labels, rows.frequencies, rows.class_count
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Omit the index, which is several times larger than the rows and fast to rebuild."""
        return type(self), (self._rows, self._min_span, self._k, self._scale)

    def compute_probabilities(self, X: np.ndarray, thread_count: int) -> np.ndarray:
        """Each class's fraction of the votes."""
        queries = self._scaling.transform(X)
        unique_indices, inverse = find_unique_rows(queries)
        no_slots = np.full(len(unique_indices), -1)
        return self._run_queries(queries[unique_indices], no_slots, thread_count)[inverse]

    def compute_leave_one_out(self, thread_count: int) -> np.ndarray:
        """Each reference row's probabilities when its frequency is one lower."""
        rows = self._rows
        if rows.frequencies.sum() <= self._k:
            raise FinmrError(f"Leave-one-out needs more than {self._k} training rows.")
        slots, inverse = np.unique(self._slots, return_inverse=True)
        queries = np.ascontiguousarray(self._index.columns[:, slots].T)
        probabilities = self._run_queries(queries, slots, thread_count)[inverse]
        for index in _find_unique_extremes(rows.values) if self._scale else ():
            others = rows.replace_frequencies(
                rows.frequencies - (np.arange(len(rows.labels)) == index)
            )
            search = D1nnSearch(others, self._min_span, self._k, self._scale)
            probabilities[index] = search.compute_probabilities(rows.values[[index]], 1)[0]
        return probabilities

    def _run_queries(
        self, queries: np.ndarray, excluded_slots: np.ndarray, thread_count: int
    ) -> np.ndarray:
        votes = map_row_slices(
            lambda row_slice: self._count_votes(queries[row_slice], excluded_slots[row_slice]),
            len(queries),
            len(self._index.labels) * self._window_weights.size // 2,
            thread_count,
        )
        probabilities = np.minimum(votes / self.window_count, 1)
        highest = probabilities.max(axis=1, keepdims=True)
        return np.where(probabilities > highest - _TIE_TOLERANCE, highest, probabilities)

    def _count_votes(self, queries: np.ndarray, excluded_slots: np.ndarray) -> np.ndarray:
        """Resolve each query's windows, by the cheapest pass that can.

        `excluded_slots` has, for each query, the slot that loses one training row, or -1.
        """
        index, window_weights, k = self._index, self._window_weights, self._k
        tolerance, frequencies = self._scaling.tolerance, index.frequencies.copy()
        votes = np.zeros((len(queries), self._rows.class_count))
        is_pending = np.tile(window_weights > 0, (len(queries), 1, 1))
        vote_exact_matches(
            index, queries, excluded_slots, window_weights, k, tolerance, is_pending, votes
        )

        masked_slots = np.where(
            (excluded_slots >= 0) & (frequencies[excluded_slots] == 1), excluded_slots, -1
        )
        steps = compute_initial_steps(
            index, queries, masked_slots, index.find_nearest_blocks(queries, k), tolerance
        )
        block_count, tile_width = len(index.blocks), len(window_weights) + TILE_PADDING
        size = int(
            np.clip(_BOUNDS_BYTES // (2 * block_count * tile_width * tile_width), 1, len(queries))
        )
        bounds = np.zeros((size, block_count, tile_width, tile_width), np.uint16)
        while len(pending := np.flatnonzero(is_pending.any(axis=(1, 2)))):
            for batch in np.split(pending, range(size, len(pending), size)):
                # A square that overflows saturates, like any other large square.
                with np.errstate(over="ignore"):
                    compute_lower_bounds(
                        index, queries, masked_slots, steps, is_pending, batch, bounds
                    )
                resolve_votes(
                    index, queries, excluded_slots, window_weights, k, tolerance, frequencies,
                    steps, is_pending, batch, bounds.reshape(size, block_count, -1), votes,
                )  # fmt: skip
        return votes


def _compute_window_weights(min_span: int | Sequence[int], feature_count: int) -> np.ndarray:
    """`weights[i, j]` counts the values of `min_span` that admit the window i to j."""
    spans = np.atleast_1d(min_span)
    if spans.ndim != 1 or not spans.size or spans.dtype.kind not in "iu" or spans.min() < 0:
        raise FinmrError(f"min_span must be one or more integers from 0, not {min_span!r}.")
    first, last = np.indices((feature_count, feature_count))
    admitted = (last - first)[..., None] >= np.minimum(np.unique(spans), feature_count - 1)
    return admitted.sum(axis=2, dtype=np.float64)


def _find_unique_extremes(rows: np.ndarray) -> np.ndarray:
    """The rows without which a column's range, and so the scaling, would change."""
    is_extreme = np.hstack([rows == rows.min(axis=0), rows == rows.max(axis=0)])
    return np.flatnonzero(is_extreme[:, is_extreme.sum(axis=0) == 1].any(axis=1))
