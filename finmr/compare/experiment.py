"""A table with its folds, checked for cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from finmr.compare.preprocessing import ColumnChoice, CrossValidationFold, FeatureMatrix
from finmr.estimators import folds
from finmr.estimators.weights import is_aggregated
from finmr.support.errors import FinmrError
from finmr.tables.names import normalize_text

_MAX_LEAVE_ONE_OUT_ROWS = 5000
_MAX_CLASS_COUNT = 100
# Paper 1 calls a table balanced up to this ratio of the largest class to the smallest.
MAX_BALANCED_RATIO = 1.5


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The rows are sorted by their content, so that no result depends on the input order."""

    row_indices: np.ndarray  # each row's index in the input
    features: FeatureMatrix
    labels: np.ndarray  # indices into `class_sizes`
    class_sizes: dict[str, int]
    weights: np.ndarray | None
    fold_indices: np.ndarray
    is_leave_one_out: bool
    is_out_of_time: bool
    uses_smote: bool
    seed: int
    # Rows whose features repeat those of an earlier row, and how many of them are in another fold.
    duplicate_count: int
    split_duplicate_count: int
    split_group_count: int  # groups in several folds, which only a time column allows
    column_choices: list[ColumnChoice] | None = None  # by fold; None uses every column as it is

    @property
    def fold_count(self) -> int:
        return int(self.fold_indices.max()) + 1

    def get_training_mask(self, fold_index: int) -> np.ndarray:
        if self.is_out_of_time:
            return self.fold_indices < fold_index
        return self.fold_indices != fold_index

    def prepare_fold(self, fold_index: int) -> CrossValidationFold:
        is_train, is_test = self.get_training_mask(fold_index), self.fold_indices == fold_index
        features = self.features
        if self.column_choices:
            features = features.select_columns(self.column_choices[fold_index])
        fold = CrossValidationFold.from_features(
            features, self.labels, is_train, is_test, self.weights
        )
        return fold.apply_smote(self.seed) if self.uses_smote else fold


def compute_imbalance_ratio(class_sizes: Iterable[int]) -> float:
    sizes = list(class_sizes)
    return max(sizes) / min(sizes)


def plan_experiment(
    frame: pd.DataFrame,
    y: ArrayLike,
    fold_count: int | None = 5,
    *,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    smote: bool = False,
    seed: int = 0,
) -> Experiment:
    """Check the table and assign its folds. `fold_count=None` is leave-one-out.

    Rows with equal `groups`, which are non-negative integers, stay in one fold. With `times`,
    each fold is a period instead, and its training rows are the earlier ones. `smote` takes effect
    only if the imbalance ratio exceeds `MAX_BALANCED_RATIO`.
    """
    y = np.asarray(y)
    classes = sorted(set(y), key=lambda label: normalize_text(str(label)))
    labels = pd.Index(classes).get_indexer(y)
    class_sizes = dict(zip(map(str, classes), np.bincount(labels).tolist(), strict=True))
    _check_class_sizes(class_sizes, fold_count)
    features = FeatureMatrix.from_frame(frame)
    pattern_ids = features.compute_pattern_ids()
    if weights is not None and np.ptp(weights) and is_aggregated(pattern_ids, labels, weights):
        raise FinmrError(
            "The rows are grouped: each combination of features has one row for each label, with "
            "a count in --weight. A row is never divided between folds, so the results would be "
            "wrong. Expand the table to one row for each loan, and omit --weight."
        )
    tie_breakers = [key for key in (weights, groups, times) if key is not None]
    order = np.lexsort([*tie_breakers, labels, pattern_ids])
    labels, pattern_ids = labels[order], pattern_ids[order]
    groups = None if groups is None else groups[order]
    if times is None:
        fold_indices = _assign_folds(pattern_ids, groups, labels, class_sizes, fold_count, seed)
    else:
        fold_indices = _assign_time_folds(times[order], labels, fold_count)

    def count_extra_folds(ids: np.ndarray) -> pd.Series:
        return pd.Series(fold_indices).groupby(ids).nunique() - 1

    experiment = Experiment(
        row_indices=order,
        features=FeatureMatrix(features.values[order], features.is_categorical),
        labels=labels,
        class_sizes=class_sizes,
        weights=None if weights is None else weights[order],
        fold_indices=fold_indices,
        is_leave_one_out=fold_count is None,
        is_out_of_time=times is not None,
        uses_smote=smote and compute_imbalance_ratio(class_sizes.values()) > MAX_BALANCED_RATIO,
        seed=seed,
        duplicate_count=len(order) - int(pattern_ids.max()) - 1,
        split_duplicate_count=int(
            (np.bincount(pattern_ids) - 1) @ (count_extra_folds(pattern_ids) > 0)
        ),
        split_group_count=0 if groups is None else int((count_extra_folds(groups) > 0).sum()),
    )
    if experiment.uses_smote:
        _check_smote(experiment)
    return experiment


def _assign_folds(
    pattern_ids: np.ndarray,
    groups: np.ndarray | None,
    labels: np.ndarray,
    class_sizes: dict[str, int],
    fold_count: int | None,
    seed: int,
) -> np.ndarray:
    """Keep the groups together, and the duplicates too if each fold then has each class."""
    required = np.arange(len(labels)) if groups is None else groups
    preferred = folds.merge_groups(required, folds.group_duplicates(pattern_ids))
    for group_ids in preferred, required:
        if fold_count is None:
            fold_indices = pd.factorize(group_ids)[0]
        else:
            fold_indices = folds.assign_stratified_folds(labels, group_ids, fold_count, seed)
        if folds.count_groups_by_class(fold_indices, labels).min() >= (fold_count or 2):
            return fold_indices
    counts = folds.count_groups_by_class(required, labels)
    raise FinmrError(
        f"Class {list(class_sizes)[counts.argmin()]!r} occurs in {counts.min():,} groups, too few "
        f"to put it in each of {fold_count or 2} folds. Lower --cv, or check --group."
    )


def _assign_time_folds(times: np.ndarray, labels: np.ndarray, fold_count: int | None) -> np.ndarray:
    if fold_count is None:
        raise FinmrError("--cv loo would train on later rows. With --time-column, give --cv N.")
    fold_indices = folds.assign_time_folds(times, labels, fold_count)
    if fold_indices.max() == folds.TRAINING_ONLY:
        raise FinmrError(
            "--time-column does not divide the rows into an earlier and a later period that both "
            "have every class. Check --time-column."
        )
    return fold_indices


def _check_class_sizes(class_sizes: dict[str, int], fold_count: int | None) -> None:
    if len(class_sizes) < 2:
        raise FinmrError("The target has fewer than two classes. Check --target.")
    if len(class_sizes) > _MAX_CLASS_COUNT:
        raise FinmrError(
            f"The target has {len(class_sizes):,} distinct values, and compare takes at most "
            f"{_MAX_CLASS_COUNT} classes. Check --target."
        )
    if fold_count is None and (row_count := sum(class_sizes.values())) > _MAX_LEAVE_ONE_OUT_ROWS:
        raise FinmrError(
            f"Leave-one-out refits each model for every row, so it takes at most "
            f"{_MAX_LEAVE_ONE_OUT_ROWS:,} rows, and the table has {row_count:,}. Use --cv 10."
        )
    name, size = min(class_sizes.items(), key=lambda item: item[1])
    if size == 1:
        raise FinmrError(
            f"Class {name!r} has one row, which cannot be both a training and a test row. "
            "Correct, merge or remove that class, or check --target."
        )
    if size < (fold_count or 0):
        raise FinmrError(
            f"Class {name!r} has {size} rows, too few for {fold_count} folds. Use --cv {size}."
        )


def _check_smote(experiment: Experiment) -> None:
    if experiment.weights is not None:
        raise FinmrError(
            "--smote cannot be combined with --weight, because synthetic rows have no weight."
        )
    for fold_index in range(experiment.fold_count):
        counts = np.bincount(experiment.labels[experiment.get_training_mask(fold_index)])
        if counts.min() < 2:
            raise FinmrError(
                f"Class {list(experiment.class_sizes)[counts.argmin()]!r} has one training row in "
                f"fold {fold_index + 1}, and SMOTE needs two. Omit --smote."
            )
