"""The scorecard's binning as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags

from finmr.encoding.split import TRAINING
from finmr.estimators.binned_table import ColumnKeys
from finmr.estimators.parameters import check_number
from finmr.models.estimators.base import (
    BinaryTableEstimator,
    Directions,
    SpecialValues,
    build_bin_table,
)
from finmr.models.predictor import look_up_inputs
from finmr.models.scorecard import bin_for_scorecard
from finmr.models.training_data import TrainingData, TrainingFeature
from finmr.selection.woe import compute_information_value
from finmr.spec.options import ModelOptions


class WoeEncoder(OneToOneFeatureMixin, TransformerMixin, BinaryTableEstimator):
    """Replace each value by the weight of evidence (WoE) of its bin, as the scorecard does.

    The bins maximize the likelihood under the scorecard's constraints on their number, size and
    monotony. A WoE is positive where the event is more frequent than average, which is the
    opposite of optbinning's sign. A missing value or category that `fit` did not see gets 0.
    Every column is encoded, whatever its dtype.

    Parameters
    ----------
    max_bins : int, default=8
        Maximum number of bins of ordinary values for a feature.
    monotone : dict or None, default=None
        By column name or index, the direction of the event rate: "increasing", "decreasing" or
        "none".
    special : dict or None, default=None
        By column name or index, values such as -1 or 999 that get bins of their own, in addition
        to those that are detected.
    categorical : collection of str or int, default=()
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    event_label_ : object
        The greater of two numbers or booleans. Of two strings, one such as "bad", else the rarer.
    bins_ : DataFrame
        Each bin's feature, bin, type, row_count, event_count, event_rate and woe.
    information_values_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> WoeEncoder(max_bins=4).fit_transform(X, y).shape
    (569, 30)
    """

    def __init__(
        self,
        *,
        max_bins: int = ModelOptions.max_bins,
        monotone: Directions | None = None,
        special: SpecialValues | None = None,
        categorical: ColumnKeys = (),
    ) -> None:
        self.max_bins = max_bins
        self.monotone = monotone
        self.special = special
        self.categorical = categorical

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins. `y` has two classes. Only the ratios of `sample_weight` matter."""
        check_number(self.max_bins, "max_bins", Integral, 2)
        table, sample = self._bin_table(X, y, sample_weight, use="all")
        indices = list(range(len(table.features)))
        measures = table.make_measurer(sample.is_event, 2)(indices, [])
        features = [TrainingFeature(table.features[i], measures[i].counts, i) for i in indices]
        options = ModelOptions(max_bins=self.max_bins, features=self._build_feature_specs())
        data = bin_for_scorecard(TrainingData(features, sample, TRAINING, options))
        self._set_features(data)
        self._woe_by_code, self.bins_ = data.woe_by_code, build_bin_table(data)
        self.information_values_ = np.array(
            list(map(compute_information_value, data.bin_tables, data.woe_by_bin, strict=True))
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The WoE of each value, of shape (n_samples, n_features_in_)."""
        codes = self._encode_rows(X)
        return look_up_inputs(self._woe_by_code, codes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)  # y must have two classes
        return tags
