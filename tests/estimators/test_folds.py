import numpy as np
import pandas as pd
import pytest

from finmr.estimators.folds import (
    TRAINING_ONLY,
    assign_stratified_folds,
    assign_time_folds,
    group_duplicates,
    merge_groups,
)


@pytest.mark.parametrize(("group_count", "group_size"), [(300, 1), (100, 3), (1500, 2)])
def test_folds_keep_groups_together_and_balance_each_class(group_count, group_size):
    group_ids = np.random.default_rng(0).permutation(group_count).repeat(group_size)
    labels = (group_ids % 10 == 0).astype(int)
    fold_indices = assign_stratified_folds(labels, group_ids, 5, seed=0)
    assert pd.Series(fold_indices).groupby(group_ids).nunique().max() == 1
    assert (pd.crosstab(fold_indices, labels) == np.bincount(labels) / 5).all(axis=None)
    assert not np.array_equal(fold_indices, assign_stratified_folds(labels, group_ids, 5, seed=1))


@pytest.mark.parametrize("labels", [[0] * 9 + [1], [0, 0, 1, 1, 2, 2]])
def test_small_classes_are_accepted(labels):
    fold_indices = assign_stratified_folds(np.array(labels), np.arange(len(labels)), 3, seed=0)
    assert set(fold_indices) == {0, 1, 2}


def test_frequent_identical_rows_are_not_grouped():
    group_ids = group_duplicates(np.r_[np.arange(100), [1] * 2, [2] * 300])
    assert (group_ids == group_ids[1]).sum() == 3
    assert (group_ids == group_ids[2]).sum() == 1


def test_merged_groups_are_transitive():
    merged = merge_groups(np.array([0, 0, 1, 1, 2]), np.array([5, 3, 3, 4, 0]))
    assert merged.tolist() == [0, 0, 0, 0, 1]


def test_time_folds_are_ordered_and_keep_equal_times_together():
    times = np.random.default_rng(0).permutation(np.arange(600) // 10)
    fold_indices = assign_time_folds(times, np.arange(600) % 2, 5)
    assert np.array_equal(fold_indices, times // 10 + TRAINING_ONLY)


def test_period_without_an_event_joins_another():
    labels = np.isin(np.arange(60), [15, 25, 45]).astype(int)
    fold_indices = assign_time_folds(np.arange(60), labels, 5)
    assert fold_indices.tolist() == [TRAINING_ONLY] * 20 + [0] * 10 + [1] * 30
