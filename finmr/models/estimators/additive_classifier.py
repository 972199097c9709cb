"""The additive model of `finmr run` as a scikit-learn classifier."""

import pandas as pd

from finmr.estimators.binned_table import ColumnKeys
from finmr.models.additive.predictor import AdditivePredictor
from finmr.models.additive.summary import summarize_terms
from finmr.models.estimators.base import Directions, SpecialValues, TermSumClassifier
from finmr.models.feature_pool import FeaturePool
from finmr.models.linear import LinearPredictor
from finmr.models.training_data import TrainingData
from finmr.spec.options import ModelOptions


class AdditiveClassifier(TermSumClassifier):
    """Logistic regression with a smooth curve for each feature and a table for up to 20 pairs.

    This is the model `additive` of `finmr run`, for two classes. The marginal likelihood sets
    each term's smoothness, so there is no penalty to tune. `X` may hold missing values, text,
    dates, and categories with thousands of levels.

    Parameters
    ----------
    max_features : int, default=20
        Maximum number of columns that the model reads.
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

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    event_label_ : object
        The greater of two numbers or booleans. Of two strings, one such as "bad", else the rarer.
    features_ : list of str
        The columns that the model reads. A table without names has x0, x1, ...
    dropped_ : dict
        The reason that it does not read each other column.
    pairs_ : list of tuple of str
    curves_ : DataFrame
        Each fine bin's feature, label, type, fraction, effect in log odds and standard_error.
    intercept_ : float

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> AdditiveClassifier(max_features=3).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        *,
        max_features: int = ModelOptions.max_features,
        monotone: Directions | None = None,
        special: SpecialValues | None = None,
        categorical: ColumnKeys = (),
        use: ColumnKeys | str = (),
    ) -> None:
        self.max_features = max_features
        self.monotone = monotone
        self.special = special
        self.categorical = categorical
        self.use = use

    def _build_options(self) -> ModelOptions:
        return ModelOptions(max_features=self.max_features, features=self._build_feature_specs())

    def _fit_predictor(
        self, pool: FeaturePool
    ) -> tuple[TrainingData, LinearPredictor, tuple[float, float]]:
        data = AdditivePredictor.select_data(pool)
        summary = summarize_terms(data, data.sample_fit)
        self.pairs_ = list(map(tuple, summary["pairs"]))
        self.curves_ = pd.DataFrame(
            {"feature": name} | entry
            for name, curve in summary["curves"].items()
            for entry in curve["bins"]
        )
        return data, AdditivePredictor.fit(data), (0.0, 1.0)
