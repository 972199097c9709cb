import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finmr.compare.experiment import plan_experiment
from finmr.support.errors import FinmrError


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([2, 5, 100]))
def test_folds_have_every_class_in_any_row_order(seed, fold_count, level_count):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, level_count, (200, 3)))
    y = np.array(["rare"] * fold_count + list(rng.choice(["a", "b"], 200 - fold_count)))
    order = rng.permutation(200)
    expected = plan_experiment(frame, y, fold_count)
    actual = plan_experiment(frame.iloc[order], y[order], fold_count)
    assert pd.crosstab(actual.fold_indices, actual.labels).to_numpy().min() > 0
    assert actual.fold_count == fold_count
    assert np.array_equal(actual.features.values, expected.features.values)
    assert np.array_equal(actual.labels, expected.labels)
    assert np.array_equal(actual.fold_indices, expected.fold_indices)


@pytest.mark.parametrize("fold_count", [4, None])
def test_groups_and_duplicates_stay_in_one_fold(make_noise, fold_count):
    frame = pd.concat([make_noise(100), make_noise(10)])
    groups = np.arange(110) // 2
    experiment = plan_experiment(frame, groups % 2, fold_count, groups=groups)
    by_group = pd.Series(experiment.fold_indices).groupby(groups[experiment.row_indices])
    assert by_group.nunique().max() == 1
    assert (experiment.duplicate_count, experiment.split_duplicate_count) == (10, 0)


def test_time_folds_train_only_on_earlier_rows(make_noise):
    times = np.arange(120) // 2
    experiment = plan_experiment(make_noise(120), times % 2, times=times, groups=times % 30)
    times = times[experiment.row_indices]
    assert (experiment.fold_count, experiment.split_group_count) == (5, 30)
    for index in range(5):
        first_test_time = times[experiment.fold_indices == index].min()
        assert np.array_equal(experiment.get_training_mask(index), times < first_test_time)


@pytest.mark.parametrize(
    ("class_sizes", "fold_count", "options", "message"),
    [
        ([20], 5, {}, "fewer than two classes"),
        ([20, 1], None, {}, "Class '1' has one row"),
        ([20, 3], 5, {}, "Use --cv 3"),
        ([20, 3], 2, {"smote": True}, "Omit --smote"),
        ([20, 10], 2, {"smote": True, "weights": np.ones(30)}, "combined with --weight"),
        ([20, 10], 3, {"groups": np.arange(30) // 5}, "Class '1' occurs in 2 groups"),
        ([20, 10], 3, {"times": np.arange(30)}, "an earlier and a later period"),
        ([20, 10], None, {"times": np.arange(30)}, "would train on later rows"),
        ([2] * 101, 2, {}, "at most 100 classes"),
        ([5000, 9], None, {}, "at most 5,000 rows"),
    ],
)
def test_invalid_experiment_is_refused(make_noise, class_sizes, fold_count, options, message):
    y = np.repeat(range(len(class_sizes)), class_sizes)
    with pytest.raises(FinmrError, match=message):
        plan_experiment(make_noise(len(y)), y, fold_count, **options)
