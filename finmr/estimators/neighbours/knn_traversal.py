"""Depth-first traversal of a `BoxTree` for each query's k nearest rows."""

import numpy as np

from finmr.estimators.jit import compile_inner, compile_kernel
from finmr.estimators.neighbours.kernels import (
    BLOCK_SIZE,
    add_votes,
    collect_candidates,
    compute_distances,
    compute_tie_limit,
)
from finmr.estimators.neighbours.knn_trees import BoxTree


@compile_inner
def _compute_box_distance(
    low: np.ndarray, high: np.ndarray, box: int, queries: np.ndarray, query: int
) -> float:
    """Sum in the order of `compute_distances`, so that no row in the box rounds to less."""
    distance = 0.0
    for column in range(queries.shape[1]):
        value = queries[query, column]
        nearest = low[box, column] if low[box, column] > value else value
        nearest = high[box, column] if high[box, column] < nearest else nearest
        distance += (nearest - value) * (nearest - value)
    return distance


@compile_inner
def select_winning_class(
    votes: np.ndarray,
    query: int,
    candidate_rows: np.ndarray,
    candidate_distances: np.ndarray,
    candidate_count: int,
    labels: np.ndarray,
    tolerance: float,
) -> int:
    """Return the class with the most votes. Break ties by the nearest row, then by index."""
    max_votes = 0.0
    for label in range(votes.shape[1]):
        if votes[query, label] > max_votes:
            max_votes = votes[query, label]
    nearest = np.inf
    for i in range(candidate_count):
        if (
            candidate_distances[i] < nearest
            and votes[query, labels[candidate_rows[i]]] == max_votes
        ):
            nearest = candidate_distances[i]
    limit, winner = compute_tie_limit(nearest, tolerance), votes.shape[1]
    for i in range(candidate_count):
        label = labels[candidate_rows[i]]
        if candidate_distances[i] <= limit and votes[query, label] == max_votes and label < winner:
            winner = label
    return winner


@compile_kernel
def traverse_tree(
    tree: BoxTree,
    queries: np.ndarray,
    tolerance: float,
    votes: np.ndarray,
    heap: np.ndarray,
    class_counts: np.ndarray,
    winners: np.ndarray,
) -> tuple[int, int]:
    """Add each query's votes to `votes`, and write its class to `winners` unless that is empty.

    Returns the numbers of boxes and of rows visited.
    """
    columns, labels, frequencies = tree.columns, tree.labels, tree.frequencies
    low, high, first_rows, row_counts = tree.low, tree.high, tree.first_rows, tree.row_counts
    first_children, child_counts = tree.first_children, tree.child_counts
    distances = np.empty(BLOCK_SIZE, np.float64)
    candidate_rows = np.empty(len(labels), np.int64)
    candidate_distances = np.empty(len(labels), np.float64)
    stack, stack_distances = np.empty(len(low), np.int64), np.empty(len(low), np.float64)
    zero = np.int64(0)  # with a literal, numba would compile each callee twice
    visited_box_count = visited_row_count = 0
    for query in range(len(queries)):
        for position in range(len(heap)):
            heap[position] = np.inf
        candidate_count, limit = zero, np.inf
        stack[0], stack_distances[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            box = stack[depth]
            if stack_distances[depth] > limit:
                continue
            stack_base = depth
            for child in range(first_children[box], first_children[box] + child_counts[box]):
                distance = _compute_box_distance(low, high, child, queries, query)
                if distance > limit:
                    continue
                position = depth  # insertion sort, with the nearest child on top
                while position > stack_base and stack_distances[position - 1] < distance:
                    stack[position] = stack[position - 1]
                    stack_distances[position] = stack_distances[position - 1]
                    position -= 1
                stack[position], stack_distances[position] = child, distance
                depth += 1
            visited_box_count += child_counts[box]
            if child_counts[box]:
                continue
            visited_row_count += row_counts[box]
            start, end = first_rows[box], first_rows[box] + row_counts[box]
            while start < end:
                size = BLOCK_SIZE if end - start > BLOCK_SIZE else end - start
                compute_distances(
                    columns, queries, query, zero, len(columns), start, size, distances
                )
                candidate_count, limit = collect_candidates(
                    distances, start, size, frequencies, tolerance, limit, heap, candidate_rows,
                    candidate_distances, candidate_count,
                )  # fmt: skip
                start += size
        add_votes(
            heap, candidate_rows, candidate_distances, candidate_count, labels, frequencies,
            tolerance, class_counts, 1.0, votes, query,
        )  # fmt: skip
        if len(winners):
            winners[query] = select_winning_class(
                votes, query, candidate_rows, candidate_distances, candidate_count, labels,
                tolerance,
            )  # fmt: skip
    return visited_box_count, visited_row_count
