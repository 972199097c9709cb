"""The scorecard of `finmr run` as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from finmr.estimators.binned_table import ColumnKeys
from finmr.estimators.parameters import check_number
from finmr.evaluation.calibration import Calibration
from finmr.models.estimators.base import (
    Directions,
    SpecialValues,
    TermSumClassifier,
    build_bin_table,
)
from finmr.models.feature_pool import FeaturePool
from finmr.models.linear import LinearPredictor
from finmr.models.logistic_regression import LogisticRegressionPredictor
from finmr.models.training_data import TrainingData
from finmr.spec.options import ModelOptions
from finmr.spec.scaling import ScorecardScaling


class ScorecardClassifier(TermSumClassifier):
    """A points scorecard: logistic regression on the weights of evidence of selected features.

    This is the model `lr` of `finmr run`, for two classes. Each coefficient has the sign of its
    WoE, and the points are integers from which the probability follows exactly. `X` may hold
    missing values, text, categories and dates.

    Parameters
    ----------
    max_features : int, default=20
        Maximum number of features on the card.
    max_bins : int, default=8
        Maximum number of bins of ordinary values for a feature.
    l2 : float, default=1.0
        The L2 penalty of the coefficients.
    monotone : dict or None, default=None
        By column name or index, the direction of the event rate: "increasing", "decreasing" or
        "none".
    special : dict or None, default=None
        By column name or index, values such as -1 or 999 that get bins of their own, in addition
        to those that are detected.
    categorical : collection of str or int, default=()
        Numeric columns to treat as categories.
    use : collection of str or int, or "all", default=()
        Columns to include although they are identifiers, personal data, protected characteristics
        or calendar dates.
    base_score, base_odds, points_to_double : float, default=600, 50, 20
        `base_score` points mean `base_odds` non-events to one event, and `points_to_double` more
        points double those odds.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    event_label_ : object
        The greater of two numbers or booleans. Of two strings, one such as "bad", else the rarer.
    features_ : list of str
        The columns on the card. A table without names has x0, x1, ...
    dropped_ : dict
        The reason that each other column is not on it.
    bins_ : DataFrame
        Each bin's feature, bin, type, row_count, event_count, event_rate, woe and points.
    base_points_ : int
        What a loan's score adds to the points of its bins.
    intercept_ : float

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ScorecardClassifier(max_features=3).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        *,
        max_features: int = ModelOptions.max_features,
        max_bins: int = ModelOptions.max_bins,
        l2: float = ModelOptions.l2,
        monotone: Directions | None = None,
        special: SpecialValues | None = None,
        categorical: ColumnKeys = (),
        use: ColumnKeys | str = (),
        base_score: float = ScorecardScaling.base_score,
        base_odds: float = ScorecardScaling.base_odds,
        points_to_double: float = ScorecardScaling.points_to_double,
    ) -> None:
        self.max_features = max_features
        self.max_bins = max_bins
        self.l2 = l2
        self.monotone = monotone
        self.special = special
        self.categorical = categorical
        self.use = use
        self.base_score = base_score
        self.base_odds = base_odds
        self.points_to_double = points_to_double

    def compute_points(self, X: Any) -> np.ndarray:
        """Each row's score in integer points. More points mean a lower risk of the event."""
        codes = self._encode_rows(X)
        return -self._predictor.compute_scores(codes, None, 1).astype(np.int64)

    def _build_options(self) -> ModelOptions:
        check_number(self.max_bins, "max_bins", Integral, 2)
        check_number(self.l2, "l2", Real, 0, include="right")
        return ModelOptions(
            max_features=self.max_features,
            max_bins=self.max_bins,
            l2=self.l2,
            features=self._build_feature_specs(),
            scaling=ScorecardScaling(self.base_score, self.base_odds, self.points_to_double),
        )

    def _fit_predictor(
        self, pool: FeaturePool
    ) -> tuple[TrainingData, LinearPredictor, tuple[float, float]]:
        data = LogisticRegressionPredictor.select_data(pool)
        unrounded = LogisticRegressionPredictor.fit(data)
        predictor, calibration = unrounded.round_scores(data, Calibration(0.0, 1.0))
        pairs = zip(data.binned_features, predictor.effects, strict=True)
        scores = np.concatenate([effects[binned.first_codes] for binned, effects in pairs])
        self.bins_ = build_bin_table(data).assign(points=-scores.astype(np.int64))
        self.base_points_ = -int(predictor.intercept)
        return data, predictor, (calibration.offset, calibration.slope)
