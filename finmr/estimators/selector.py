"""The pipeline's feature selection as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from finmr.estimators.binned_table import BinnedTable, ColumnKeys
from finmr.estimators.inputs import TableEstimator, convert_table
from finmr.estimators.parameters import check_number
from finmr.selection.procedure import select_features
from finmr.tables.interchange import is_frame


class SubmodularSelector(SelectorMixin, TableEstimator):
    """Keep relevant features that are not redundant, in the order of their marginal gain in R².

    This is `finmr select` on rows in memory, all of which count as training rows. It takes
    numbers, text, dates and missing values, and any number of classes.

    Parameters
    ----------
    max_features : int, default=20
        Maximum number of features to select.
    delta : float or None, default=None
        A feature's symmetrical uncertainty (SU) with the class must be above this.
        With None, it must be above what chance gives.
    eta : float, default=0.5
        Its SU with each stronger kept feature must be below this.
    use : collection of str or int, or "all", default=()
        Columns to consider although they are identifiers, personal data, protected
        characteristics or calendar dates.

    Attributes
    ----------
    order_ : ndarray of shape (n_selected,)
        The selected columns' indices, in the order of the search.
    gains_ : ndarray of shape (n_selected,)
        Each step's marginal gain in R², averaged over the classes.
    su_ : ndarray of shape (n_features_in_,)
        Each column's SU with the class. NaN for a column that was excluded before the selection.
    dropped_ : dict
        The reason that each other column is not selected, by name.

    References
    ----------
    "Feature Selection Using Submodular Approach for Financial Big Data", section 3.3.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> SubmodularSelector(max_features=3).fit_transform(X, y).shape
    (569, 3)
    """

    def __init__(
        self,
        max_features: int = 20,
        *,
        delta: float | None = None,
        eta: float = 0.5,
        use: ColumnKeys | str = (),
    ) -> None:
        self.max_features = max_features
        self.delta = delta
        self.eta = eta
        self.use = use

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Select the features. Only the ratios of `sample_weight` matter.

        Raises FinmrError, a ValueError, for one class or if no column can be a feature.
        """
        check_number(self.max_features, "max_features", Integral, 1)
        check_number(self.eta, "eta", Real, 0, include="right")
        rows = self._validate_training_set(X, y, sample_weight)
        names = self._get_column_names()
        table = BinnedTable.from_training_set(rows, names, use=self.use)
        present_labels, class_indices = np.unique(rows.labels, return_inverse=True)
        selection = select_features(
            table.features,
            table.make_measurer(class_indices, len(present_labels)),
            delta=self.delta,
            eta=self.eta,
            max_features=self.max_features,
        )
        column_indices = np.array([names.index(binned.name) for binned in table.features])
        self.order_ = column_indices[selection.order]
        self.gains_ = np.array(selection.search.gains)
        self.su_ = np.full(len(names), np.nan)
        self.su_[column_indices] = [measures.su for measures in selection.measures]
        exclusions = table.exclusions | selection.exclusions
        self.dropped_ = {name: str(exclusion) for name, exclusion in exclusions.items()}
        return self

    def transform(self, X: Any) -> Any:
        """The selected columns, with their values unchanged."""
        return super().transform(convert_table(X) if is_frame(X) else X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
