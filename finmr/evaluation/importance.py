"""Permutation importance, for any model and metric."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class PermutationResult(NamedTuple):
    baseline: float  # the metric with no feature permuted
    permuted: np.ndarray  # for each feature, the mean metric with that feature permuted


def compute_permutation_importance(
    compute_metric: Callable[[np.ndarray], float],
    row_indices: np.ndarray,
    feature_count: int,
    *,
    repeat_count: int = 1,
    seed: int = 0,
    donor_weights: np.ndarray | None = None,
) -> PermutationResult:
    """Evaluate the rows `row_indices` with each feature in turn taken from other rows.

    `compute_metric` receives `source_rows`, of shape (feature_count, len(row_indices)). It scores
    the table in which row `i` takes feature `j` from row `source_rows[j, i]`, against the labels
    of `row_indices`. All the encoded columns of one feature therefore move together.

    By default the values are permuted among `row_indices`. If those rows are weighted or are not
    representative, pass `donor_weights`, one for each row of the table, to draw donors by weight.
    """
    rng = np.random.default_rng(seed)
    identity = np.tile(row_indices, (feature_count, 1))
    totals = np.zeros(feature_count)
    for _ in range(repeat_count):
        if donor_weights is None:
            donors = rng.permutation(row_indices)
        else:
            probabilities = donor_weights / donor_weights.sum()
            donors = rng.choice(len(donor_weights), len(row_indices), p=probabilities)
        for feature_index in range(feature_count):
            source_rows = identity.copy()
            source_rows[feature_index] = donors
            totals[feature_index] += compute_metric(source_rows)
    return PermutationResult(compute_metric(identity), totals / repeat_count)
