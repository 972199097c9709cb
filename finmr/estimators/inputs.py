"""The base class that validates an estimator's table, labels and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import validate_data

from finmr.estimators.labels import encode_class_labels
from finmr.estimators.weights import RowWeights, hash_matrix_rows
from finmr.support.errors import FinmrError
from finmr.tables.interchange import convert_to_pandas, is_frame

# A float matrix if every column has a numeric NumPy dtype, and otherwise a frame.
type FeatureTable = np.ndarray | pd.DataFrame


@dataclass(frozen=True)
class TrainingSet:
    """The rows of positive weight. `labels` indexes `classes`, which covers all the rows."""

    table: FeatureTable
    classes: np.ndarray
    labels: np.ndarray
    weights: RowWeights


class TableEstimator(BaseEstimator):
    """An estimator of arrays, pandas and polars frames and Arrow tables, with any dtypes."""

    def _validate_table(self, X: Any, *, reset: bool) -> FeatureTable:
        """Convert `X`, and record its column names or check them against the recorded ones."""
        if is_frame(X):
            X = convert_table(X)
            if X.size and not all(map(_is_numpy_number, X.dtypes)):
                return validate_data(self, X, reset=reset, skip_check_array=True)
        array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        if not _is_numpy_number(array.dtype):
            return pd.DataFrame(array, columns=self._get_column_names())
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)

    def _validate_training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        target = validate_data(self, y=y)
        table = self._validate_table(X, reset=True)
        check_consistent_length(table, target)
        classes, labels = encode_class_labels(target)
        if sample_weight is None:
            weights = RowWeights(np.ones(len(labels), np.int64), np.ones(len(labels)))
            return TrainingSet(table, classes, labels, weights)
        sample_weight = _check_sample_weight(sample_weight, len(labels))
        if len(indices := np.flatnonzero(sample_weight)) < len(labels):
            table, labels = table.take(indices, axis=0), labels[indices]
        weights = RowWeights.from_sample_weight(
            sample_weight[indices], labels, lambda: _hash_table_rows(table)
        )
        return TrainingSet(table, classes, labels, weights)

    def _get_column_names(self) -> list[str]:
        """The names that `fit` saw, or scikit-learn's x0, x1, ... for a table without names."""
        default_names = (f"x{index}" for index in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", default_names))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags


def convert_table(X: Any) -> pd.DataFrame:
    """A frame of any library as pandas, without the mixed name types that scikit-learn rejects."""
    frame = convert_to_pandas(X, "X")
    has_mixed_names = len({isinstance(name, str) for name in frame.columns}) > 1
    return frame.rename(columns=str) if has_mixed_names else frame


def _is_numpy_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _hash_table_rows(table: FeatureTable) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return hash_matrix_rows(table)
    return pd.util.hash_pandas_object(table.astype(str), index=False).to_numpy()


def _check_sample_weight(sample_weight: Any, row_count: int) -> np.ndarray:
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (row_count,):
        raise FinmrError(f"sample_weight has shape {weights.shape}, expected ({row_count},).")
    if weights.min() < 0 or not weights.any():
        raise FinmrError("sample_weight must have no negative weight, and not all weights zero.")
    return weights
