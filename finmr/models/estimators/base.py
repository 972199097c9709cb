"""What the estimators on `finmr run`'s bins share: the rows, the event and the scoring."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.labels import choose_event_label
from finmr.encoding.split import TRAINING
from finmr.estimators.binned_table import BinnedTable, ColumnKeys, encode_table, resolve_columns
from finmr.estimators.inputs import TableEstimator, TrainingSet
from finmr.estimators.parameters import check_number
from finmr.models.feature_pool import FeaturePool, order_features
from finmr.models.linear import LinearPredictor
from finmr.models.training_data import TrainingData
from finmr.selection.procedure import select_features
from finmr.spec.features import Direction, FeatureSpec
from finmr.spec.options import ModelOptions
from finmr.support.errors import FinmrError
from finmr.tables.names import format_number

type Directions = Mapping[Any, Direction]
type SpecialValues = Mapping[Any, Sequence[float | str]]


class BinaryTableEstimator(TableEstimator):
    """An estimator of one event, which bins its table as `finmr run` does."""

    categorical: ColumnKeys
    monotone: Directions | None
    special: SpecialValues | None

    def _bin_table(
        self, X: Any, y: Any, sample_weight: Any, use: ColumnKeys | str
    ) -> tuple[BinnedTable, EncodedBatch]:
        """Set `classes_` and `event_label_`, and return the table with its rows as a batch."""
        rows = self._validate_training_set(X, y, sample_weight)
        if len(rows.classes) > 2:
            raise FinmrError(
                f"Only binary classification is supported, and y has {len(rows.classes)} classes."
            )
        table = BinnedTable.from_training_set(
            rows,
            self._get_column_names(),
            use=use,
            categorical=self.categorical,
            specs=self._build_feature_specs(),
        )
        self.classes_, self._event_index = rows.classes, _find_event_index(rows)
        self.event_label_ = self.classes_[self._event_index]
        return table, EncodedBatch(
            table.codes,
            rows.labels == self._event_index,
            np.zeros(len(rows.labels), np.uint8),
            sample_weight=rows.weights.totals,
            frequencies=rows.weights.frequencies,
        )

    def _build_feature_specs(self) -> dict[str, FeatureSpec]:
        def key_by_name[T](values: Mapping[Any, T] | None, parameter: str) -> dict[str, T]:
            names = resolve_columns(self._get_column_names(), list(values or {}), parameter)
            return dict(zip(names, (values or {}).values(), strict=True))

        directions = key_by_name(self.monotone, "monotone")
        if invalid := set(directions.values()) - {"increasing", "decreasing", "none"}:
            raise FinmrError(
                f"monotone takes increasing, decreasing or none, not {invalid.pop()!r}."
            )
        special = {
            name: tuple(v if isinstance(v, str) else format_number(float(v)) for v in values)
            for name, values in key_by_name(self.special, "special").items()
        }
        return {
            name: FeatureSpec(monotone=directions.get(name), special=special.get(name, ()))
            for name in directions | special
        }

    def _set_features(self, data: TrainingData) -> None:
        self._features = [binned.feature for binned in data.binned_features]

    def _encode_rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        table = self._validate_table(X, reset=False)
        return encode_table(table, self._get_column_names(), self._features)


class TermSumClassifier(ClassifierMixin, BinaryTableEstimator, ABC):
    """A classifier whose log odds are a sum of table entries."""

    max_features: int
    use: ColumnKeys | str

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Bin, select and fit on all the rows. Only the ratios of `sample_weight` matter."""
        check_number(self.max_features, "max_features", Integral, 1)
        table, sample = self._bin_table(X, y, sample_weight, self.use)
        options = self._build_options()
        selection = select_features(
            table.features,
            table.make_measurer(sample.is_event, 2),
            delta=options.delta,
            eta=options.eta,
            max_features=options.max_features,
        )
        indices = order_features(table.features, selection, options, reads_all_features=True)
        pool = FeaturePool.from_selection(
            table.features, selection, indices, sample.take_features(indices), options
        )
        data, self._predictor, self._score_scale = self._fit_predictor(pool)
        self._set_features(data)
        self.features_ = [feature.name for feature in self._features]
        self.dropped_ = {
            name: str((table.exclusions | selection.exclusions).get(name, "adds too little"))
            for name in self._get_column_names()
            if name not in self.features_
        }
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of `classes_[1]`, of shape (n_samples,)."""
        codes, (offset, slope) = self._encode_rows(X), self._score_scale
        log_odds = offset + slope * self._predictor.compute_scores(codes, None, 1)
        return log_odds if self._event_index else -log_odds

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, of shape (n_samples, 2)."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class. For a rare event, apply a cut-off to `predict_proba`."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def compute_contributions(self, X: Any) -> pd.DataFrame:
        """What each term adds to the log odds of `event_label_`. With `intercept_`, their sum."""
        codes = self._encode_rows(X)
        terms = self._predictor.compute_contributions(codes, None, np.empty(0), 1)
        names = [
            " x ".join(self.features_[index] for index in indices)
            for indices in self._predictor.list_term_features(len(codes))
        ]
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._score_scale[1] * terms.T, index, names)

    @property
    def intercept_(self) -> float:
        offset, slope = self._score_scale
        return offset + slope * self._predictor.intercept

    @abstractmethod
    def _build_options(self) -> ModelOptions: ...

    @abstractmethod
    def _fit_predictor(
        self, pool: FeaturePool
    ) -> tuple[TrainingData, LinearPredictor, tuple[float, float]]:
        """The model's features, the model, and the offset and slope from scores to log odds."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def build_bin_table(data: TrainingData) -> pd.DataFrame:
    """One row for each bin of each feature, with its counts in the training rows and its WoE."""
    rows, tables = data.rows, []
    assert rows.frequencies is not None and data.partitions == TRAINING
    for binned, codes, weights, woe in zip(
        data.binned_features, rows.codes, data.bin_tables, data.woe_by_bin, strict=True
    ):
        bins = binned.bin_by_code[codes]
        row_counts, event_counts = (
            np.bincount(bins, counts, binned.bin_count).astype(int)
            for counts in (rows.frequencies, rows.frequencies * rows.is_event)
        )
        columns = {
            "feature": binned.name,
            "bin": binned.format_bin_labels(),
            "type": binned.list_bin_types(),
            "row_count": row_counts,
            "event_count": event_counts,
            "event_rate": pd.Series(weights[1]) / weights.sum(0),
            "woe": woe,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _find_event_index(rows: TrainingSet) -> int:
    """Text labels follow the rule of `finmr run`. Otherwise the event is the greater label."""
    if not isinstance(rows.classes[0], str):
        return 1
    class_weights = dict(
        zip(rows.classes, np.bincount(rows.labels, rows.weights.totals), strict=True)
    )
    return list(rows.classes).index(choose_event_label(class_weights)[0])
