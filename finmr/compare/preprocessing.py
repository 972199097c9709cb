"""Imputation, category ranking, SMOTE and scaling, each fitted on one fold's training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
lazy from imblearn.over_sampling import SMOTE

from finmr.estimators.categories import rank_categories
from finmr.estimators.imputation import Imputer
from finmr.estimators.weights import RowWeights

_MAX_CATEGORY_COUNT = 50
# scikit-learn's trees work in single precision, so a larger magnitude counts as infinite.
_MAX_MAGNITUDE = 1e30


@dataclass(frozen=True)
class ColumnChoice:
    """Which columns one fold uses, and which of them it treats as categories."""

    is_used: np.ndarray
    is_categorical: np.ndarray


@dataclass(frozen=True)
class FeatureMatrix:
    """A table as floats. A categorical column holds arbitrary codes, with 0 for missing."""

    values: np.ndarray
    is_categorical: np.ndarray

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        is_categorical = ~np.array(list(map(pd.api.types.is_numeric_dtype, frame.dtypes)))
        columns = [
            pd.factorize(column, sort=True)[0] + 1.0 if is_coded else column.to_numpy(float)
            for (_, column), is_coded in zip(frame.items(), is_categorical, strict=True)
        ]
        values = np.column_stack(columns)
        is_huge = np.abs(values) >= _MAX_MAGNITUDE
        return cls(np.where(is_huge, np.copysign(np.inf, values), values), is_categorical)

    def select_columns(self, choice: ColumnChoice) -> Self:
        values = self.values.copy()
        for column in np.flatnonzero(choice.is_categorical & ~self.is_categorical):
            values[:, column] = pd.factorize(values[:, column], sort=True)[0] + 1
        return type(self)(values[:, choice.is_used], choice.is_categorical[choice.is_used])

    def compute_pattern_ids(self) -> np.ndarray:
        """Equal ids for identical rows, numbered in the rows' lexicographic order."""
        comparable = np.nan_to_num(self.values, nan=_MAX_MAGNITUDE)
        return np.unique(comparable, axis=0, return_inverse=True)[1].ravel()


@dataclass(frozen=True)
class CrossValidationFold:
    """Finite training and test matrices. `labels` and `weights` belong to the training rows.

    `unprocessed` has the same rows with their missing values and all their categories.
    """

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray
    is_categorical: np.ndarray
    weights: np.ndarray | None = None
    unprocessed: CrossValidationFold | None = None

    @classmethod
    def from_features(
        cls,
        features: FeatureMatrix,
        labels: np.ndarray,
        is_train: np.ndarray,
        is_test: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Impute the numeric columns, and replace each category code by its rank."""
        values, labels = features.values.copy(), labels[is_train]
        if weights is not None:
            # A mean of 1 makes the penalties of the models independent of the weights' scale.
            weights = weights[is_train] / weights[is_train].mean()
        for column in np.flatnonzero(features.is_categorical):
            codes = values[:, column].astype(np.intp)
            ranks = rank_categories(
                codes[is_train],
                labels,
                int(codes.max()) + 1,
                weights=weights,
                max_category_count=_MAX_CATEGORY_COUNT,
            )
            values[:, column] = ranks[codes]
        values = Imputer.from_matrix(values[is_train]).transform(values)
        unprocessed = cls(
            features.values[is_train],
            labels,
            features.values[is_test],
            features.is_categorical,
            weights,
        )
        return replace(
            unprocessed, train=values[is_train], test=values[is_test], unprocessed=unprocessed
        )

    def resample_by_weight(self) -> Self:
        """An unweighted sample of the training rows, for a model that takes no weights."""
        assert self.weights is not None
        row_indices = np.arange(len(self.labels))
        weights = RowWeights.from_totals(self.weights, np.ones_like(row_indices))
        frequencies = next(weights.draw_resamples(row_indices, self.labels))
        _, first_indices = np.unique(self.labels, return_index=True)
        frequencies[first_indices] += np.bincount(self.labels, frequencies) == 0  # keep each class
        rows = np.repeat(row_indices, frequencies)
        return replace(self, train=self.train[rows], labels=self.labels[rows], weights=None)

    def apply_smote(self, seed: int) -> Self:
        """Add interpolated training rows to the smaller classes until all have the same size."""
        scaler = MinMaxScaler().fit(self.train)
        neighbour_count = min(5, int(np.bincount(self.labels).min()) - 1)
        smote = SMOTE(k_neighbors=neighbour_count, random_state=seed)
        scaled, labels = smote.fit_resample(scaler.transform(self.train), self.labels)
        synthetic = scaled[len(self.train) :]
        for column, original in enumerate(self.train.T):
            # `inverse_transform` would miss the original values by a rounding error, from which a
            # model could identify the synthetic rows.
            levels, rows = np.unique(original, return_index=True)
            synthetic[:, column] = np.interp(synthetic[:, column], scaled[rows, column], levels)
        train = np.vstack([self.train, synthetic])
        train[:, self.is_categorical] = train[:, self.is_categorical].round()
        return replace(self, train=train, labels=labels, unprocessed=None)

    def encode_one_hot(self) -> Self:
        """Standardize the numeric columns, and give each category rank an indicator column."""
        transformer = make_column_transformer(
            (StandardScaler(), ~self.is_categorical),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), self.is_categorical),
        )
        train, test = transformer.fit_transform(self.train), transformer.transform(self.test)
        return replace(self, train=train, test=test, is_categorical=np.zeros(train.shape[1], bool))
