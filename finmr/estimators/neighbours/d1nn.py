"""Paper 1's dynamic nearest neighbour: a vote among windows of consecutive attributes."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.validation import check_is_fitted

from finmr.estimators.neighbours.base import NeighboursClassifier
from finmr.estimators.neighbours.d1nn_search import D1nnSearch
from finmr.estimators.neighbours.rows import ReferenceRows
from finmr.estimators.parameters import resolve_thread_count
from finmr.support.errors import FinmrError


class D1NNClassifier(NeighboursClassifier[D1nnSearch]):
    """Every window of attributes i to j with `j - i >= min_span` votes by its nearest neighbour.

    Neighbours that tie share their window's vote, so the order of the rows changes no result.
    The order of the columns does. Of classes with equal votes, `predict` takes the first.

    `X` may hold text, categories and dates. A missing number is replaced by the training median,
    and categories are ordered by their class fractions.

    Parameters
    ----------
    min_span : int or sequence of int, default=2
        The paper's L. Several values pool their windows' votes. With too few attributes for a
        value, the one window of all attributes is used.
    n_neighbors : int, default=1
        Above 1 this is Dk-NN: a window's vote is divided among its k nearest rows.
    scale : bool, default=True
        Whether to scale each attribute to [0, 1] by its range in the training rows.
    n_jobs : int or None, default=-1
        Threads for prediction. -1 is every core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_windows_ : int
        The votes cast for one row.

    References
    ----------
    "Dynamic Nearest Neighbor: An Improved Machine Learning Classifier and Its Application in
    Finances", section 3.

    Examples
    --------
    >>> model = D1NNClassifier(min_span=1).fit([[0, 0, 0], [1, 1, 1]], ["good", "bad"])
    >>> model.predict([[0.1, 0.2, 0.9]]).tolist()
    ['good']
    """

    def __init__(
        self,
        min_span: int | Sequence[int] = 2,
        n_neighbors: int = 1,
        *,
        scale: bool = True,
        n_jobs: int | None = -1,
    ) -> None:
        self.min_span = min_span
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.n_jobs = n_jobs

    @property
    def n_windows_(self) -> int:
        return self._searches[0].window_count

    def loo_proba(self) -> np.ndarray:
        """For each training row, the probabilities from a model fitted on all the other rows.

        Raises FinmrError after a fit with `sample_weight` or categorical columns. The resamples
        and the order of the categories depend on the label of the omitted row.
        """
        check_is_fitted(self)
        if self._is_weighted or self._encoder.category_encoders:
            raise FinmrError(
                "Leave-one-out needs a fit with numeric columns and no sample_weight. Use "
                "sklearn.model_selection.cross_val_predict, which refits the encoding."
            )
        return self._searches[0].compute_leave_one_out(resolve_thread_count(self.n_jobs))

    def loo_predict(self) -> np.ndarray:
        """For each training row, the class from a model fitted on all the other rows."""
        winners = self.loo_proba().argmax(axis=1)
        return self.classes_[winners]

    def _build_search(self, rows: ReferenceRows) -> D1nnSearch:
        return D1nnSearch(rows, self.min_span, int(self.n_neighbors), self.scale)
