"""Assignment of rows to cross-validation folds: stratified and grouped, or by time."""

import warnings

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

# The fold index of the earliest rows, which are only ever training rows.
TRAINING_ONLY = -1
# Identical rows that are more frequent than this are different loans with the same values.
_MAX_DUPLICATE_FREQUENCY = 20
_MIN_DISTINCT_ROWS = 50
# `StratifiedGroupKFold` loops over the groups in Python. So many groups balance without it.
_MAX_BALANCED_GROUPS = 1000


def group_duplicates(pattern_ids: np.ndarray) -> np.ndarray:
    """Group ids that join the rows with equal `pattern_ids`, except those of frequent patterns."""
    frequencies = np.bincount(pattern_ids)
    is_duplicate = frequencies[pattern_ids] <= _MAX_DUPLICATE_FREQUENCY
    is_duplicate &= len(frequencies) >= _MIN_DISTINCT_ROWS
    return np.where(is_duplicate, pattern_ids, len(frequencies) + np.arange(len(pattern_ids)))


def merge_groups(first_ids: np.ndarray, second_ids: np.ndarray) -> np.ndarray:
    """Dense group ids that join the rows which share either of two non-negative ids."""
    second_nodes = first_ids.max() + 1 + second_ids
    shape = (second_nodes.max() + 1,) * 2
    graph = coo_array((np.ones(len(first_ids)), (first_ids, second_nodes)), shape)
    return pd.factorize(connected_components(graph, directed=False)[1][first_ids])[0]


def count_groups_by_class(group_ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return pd.Series(group_ids).groupby(labels).nunique().to_numpy()


def assign_stratified_folds(
    labels: np.ndarray, group_ids: np.ndarray, fold_count: int, seed: int
) -> np.ndarray:
    """Each row's fold index. A group stays in one fold, and each class is spread over the folds.

    A class that occurs in fewer than `fold_count` groups is missing from some folds.
    """
    group_ids = pd.factorize(group_ids)[0]
    rarity_ranks = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
    rarest_classes = pd.Series(rarity_ranks).groupby(group_ids).min().to_numpy()
    if np.bincount(rarest_classes).max() < fold_count:  # scikit-learn refuses so few groups
        return (np.argsort(np.argsort(rarest_classes, kind="stable")) % fold_count)[group_ids]
    options = {"n_splits": fold_count, "shuffle": True, "random_state": seed}
    if len(rarest_classes) <= min(_MAX_BALANCED_GROUPS, len(labels) - 1):
        splits = StratifiedGroupKFold(**options).split(labels, labels, group_ids)
        unit_indices = np.arange(len(labels))
    else:
        splits = StratifiedKFold(**options).split(rarest_classes, rarest_classes)
        unit_indices = group_ids
    unit_folds = np.empty(unit_indices.max() + 1, np.intp)
    # scikit-learn warns about a class that is missing from some folds.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for fold_index, (_, test_indices) in enumerate(splits):
            unit_folds[test_indices] = fold_index
    return unit_folds[unit_indices]


def assign_time_folds(times: np.ndarray, labels: np.ndarray, fold_count: int) -> np.ndarray:
    """Divide the rows into up to `fold_count` + 1 periods of similar size, in order of time.

    The first period is `TRAINING_ONLY`. Equal times stay together, and a period is extended until
    it has each class, so there may be fewer than `fold_count` folds.
    """
    _, time_indices, frequencies = np.unique(times, return_inverse=True, return_counts=True)
    midpoints = (frequencies.cumsum() - frequencies / 2) / len(times)
    periods = (midpoints * (fold_count + 1)).astype(np.intp)[time_indices]
    fold_indices = np.empty(len(times), np.intp)
    fold_index, is_pending = TRAINING_ONLY, np.zeros(len(times), bool)
    for period in np.unique(periods):
        is_pending |= periods == period
        if np.bincount(labels[is_pending], minlength=labels.max() + 1).all():
            fold_indices[is_pending] = fold_index
            fold_index, is_pending = fold_index + 1, np.zeros(len(times), bool)
    fold_indices[is_pending] = fold_index - 1
    return fold_indices
