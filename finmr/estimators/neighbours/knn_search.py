"""kNN on a finite matrix: standardization, the choice of a search, and smoothed votes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from finmr.estimators.neighbours.knn_scan import build_float32_blocks, scan_with_prefilter
from finmr.estimators.neighbours.knn_traversal import traverse_tree
from finmr.estimators.neighbours.knn_trees import PARTITIONERS, BoxTree, build_tree
from finmr.estimators.neighbours.rows import (
    FeatureScaling,
    ReferenceRows,
    find_unique_rows,
    map_row_slices,
)
from finmr.support.threads import map_in_threads

# Up to this many distinct rows, a scan is faster than building a tree or sorting the queries.
_MAX_PLAIN_SCAN_ROWS = 64
_TRIAL_QUERIES = 32
# From this many rows, a scan is faster with a first pass in single precision.
_MIN_PREFILTER_ROWS = 256
_ROWS_PER_BUILD_THREAD = 20_000


class KnnSearch:
    """The parameters are those of `RatingKNN`. `name` is the search in use."""

    def __init__(
        self,
        references: ReferenceRows,
        k: int,
        search: str,
        smoothing: float,
        standardize: bool = True,
        thread_count: int = 1,
    ) -> None:
        self._k, self._smoothing, self._class_count = k, smoothing, references.class_count
        self._scaling = _fit_scaling(references, standardize)
        rows = self._scaling.transform(references.values)
        unique_indices, inverse = find_unique_rows(rows, references.labels)
        rows, labels = rows[unique_indices], references.labels[unique_indices]
        frequencies = np.bincount(inverse, references.frequencies).astype(np.int64)
        names = _list_searches(*rows.shape) if search == "auto" else [search]
        build = partial(build_tree, rows=rows, labels=labels, frequencies=frequencies)
        thread_count = min(thread_count, 1 + len(rows) // _ROWS_PER_BUILD_THREAD)
        trees = dict(zip(names, map_in_threads(build, names, thread_count), strict=True))
        costs = {name: self._estimate_query_cost(tree, rows) for name, tree in trees.items()}
        self.name = min(costs, key=costs.__getitem__)
        self._tree, self._query_cost = trees[self.name], costs[self.name]
        can_prefilter = _can_prefilter(self._tree)
        self._float32_blocks = build_float32_blocks(self._tree.columns) if can_prefilter else None

    def compute_probabilities(self, X: np.ndarray, thread_count: int) -> np.ndarray:
        return self._query_rows(X, self._convert_to_probabilities, thread_count)

    def predict_classes(self, X: np.ndarray, thread_count: int) -> np.ndarray:
        """The `argmax` of `compute_probabilities`, without a matrix of rows by classes."""
        return self._query_rows(X, self._select_winners, thread_count)

    def _estimate_query_cost(self, tree: BoxTree, rows: np.ndarray) -> int:
        """Count operations and not time, so that the choice of search is reproducible."""
        # A row's distance is vectorized. A box's is scalar, and ends in an unpredictable branch.
        row_cost, box_cost = rows.shape[1] + 4, 8 * rows.shape[1] + 60
        if _can_prefilter(tree):
            return 1200 + len(rows) * row_cost // 4
        sample = rows[np.random.default_rng(0).integers(len(rows), size=(2, _TRIAL_QUERIES))]
        # A training row would match itself at once, which favours the trees, so mix two rows.
        trials = np.where(np.arange(rows.shape[1]) % 4 == 0, sample[0], sample[1])
        *_, (box_count, row_count) = self._run_kernel(partial(traverse_tree, tree), trials)
        return 200 + (row_count * row_cost + box_count * box_cost) // _TRIAL_QUERIES

    def _run_kernel(
        self, kernel: Callable[..., Any], queries: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """The votes, the winning classes if k is above 1, and what the kernel returned."""
        votes = np.zeros((len(queries), self._class_count))
        heap, class_counts = np.empty(self._k), np.zeros((2, self._class_count), np.int64)
        # With one neighbour, classes that tie are equally near.
        winners = np.empty(len(queries) if self._k > 1 else 0, np.intp)
        return (
            votes,
            winners,
            kernel(queries, self._scaling.tolerance, votes, heap, class_counts, winners),
        )

    def _select_winners(self, votes: np.ndarray, winners: np.ndarray) -> np.ndarray:
        return winners if len(winners) else votes.argmax(axis=1)

    def _convert_to_probabilities(self, votes: np.ndarray, winners: np.ndarray) -> np.ndarray:
        votes += self._smoothing / self._class_count
        votes /= self._k + self._smoothing
        if len(winners):
            # Classes that lose a tie lose one ulp, so that `argmax` agrees with `predict`.
            is_earlier = np.arange(self._class_count) < winners[:, None]
            lost_tie = is_earlier & (votes == np.take_along_axis(votes, winners[:, None], axis=1))
            votes[lost_tie] = np.nextafter(votes[lost_tie], 0)
        return votes

    def _query_rows(
        self,
        X: np.ndarray,
        postprocess: Callable[[np.ndarray, np.ndarray], np.ndarray],
        thread_count: int,
    ) -> np.ndarray:
        tree, inverse = self._tree, None
        if len(tree.labels) > _MAX_PLAIN_SCAN_ROWS:
            unique_indices, inverse = find_unique_rows(X)
            X = X.take(unique_indices, axis=0)
        kernel: Callable[..., Any] = partial(traverse_tree, tree)
        if self._float32_blocks is not None:
            kernel = partial(scan_with_prefilter, self._float32_blocks, tree)

        def search_rows(row_slice: slice) -> np.ndarray:
            votes, winners, _ = self._run_kernel(kernel, self._scaling.transform(X[row_slice]))
            return postprocess(votes, winners)

        results = map_row_slices(search_rows, len(X), self._query_cost, thread_count)
        return results if inverse is None else results.take(inverse, axis=0)


def _list_searches(row_count: int, feature_count: int) -> list[str]:
    if row_count <= _MAX_PLAIN_SCAN_ROWS:
        return ["scan"]
    return [name for name in PARTITIONERS if name != "octree" or feature_count == 3]


def _can_prefilter(tree: BoxTree) -> bool:
    return len(tree.low) == 1 and len(tree.labels) >= _MIN_PREFILTER_ROWS


def _fit_scaling(rows: ReferenceRows, standardize: bool) -> FeatureScaling:
    # Sums over sorted columns round identically for any order of the rows.
    columns, weights = np.ascontiguousarray(rows.values.T), None
    if (rows.frequencies > 1).any():
        order = np.lexsort([np.broadcast_to(rows.frequencies, columns.shape), columns])
        weights = rows.frequencies[order]
    columns = np.sort(columns, axis=1)
    low, high = columns[:, [0, -1]].T
    mean = np.average(columns, axis=1, weights=weights)
    columns -= mean[:, None]
    magnitude = np.abs(columns).max(axis=1, initial=np.finfo(float).tiny)  # prevents overflow
    variances = np.average((columns / magnitude[:, None]) ** 2, axis=1, weights=weights)
    deviations = magnitude * np.sqrt(variances)
    if not standardize:
        # A common power of two preserves all distance ratios exactly, and prevents overflow.
        deviations[:] = np.ldexp(1.0, np.frexp(deviations.max())[1])
    return FeatureScaling.from_range(low, high, mean, deviations)
