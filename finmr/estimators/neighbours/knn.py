"""Paper 3's loan rating: k nearest neighbours on standardized features."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from finmr.estimators.neighbours.base import NeighboursClassifier
from finmr.estimators.neighbours.knn_search import KnnSearch
from finmr.estimators.neighbours.knn_trees import PARTITIONERS
from finmr.estimators.neighbours.rows import ReferenceRows
from finmr.estimators.parameters import check_number, resolve_thread_count
from finmr.support.errors import FinmrError


class RatingKNN(NeighboursClassifier[KnnSearch]):
    """Rate each row as its k nearest training rows are rated, on standardized features.

    Rows that tie at the k-th distance share the votes left, so neither the search nor the order
    of the rows changes a result. Of classes with equal votes, `predict` takes the one with the
    nearest row, and then the first.

    `X` may hold text, categories and dates. A missing number is replaced by the training median,
    and categories are ordered by their class fractions.

    Parameters
    ----------
    n_neighbors : int, default=1
    search : {"auto", "scan", "kd_tree", "octree"}, default="auto"
        The octree needs three features. "auto" counts each search's work on a few trial rows.
    smoothing : float, default=0.5
        A class's probability is `(votes + smoothing / classes) / (n_neighbors + smoothing)`.
    standardize : bool, default=True
        Whether to divide each feature by its standard deviation. If False, the distance is the
        Euclidean distance on `X` as given.
    n_jobs : int or None, default=-1
        Threads. -1 is every core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    search_ : str
        The search in use.

    References
    ----------
    "Classifying a Lending Portfolio of Loans with Dynamic Updates via a Machine Learning
    Technique", sections 2.2 and 4.

    Examples
    --------
    >>> model = RatingKNN().fit([[3, 50], [5, 145], [10, 550]], ["A3", "A2", "B1"])
    >>> model.predict([[9, 500]]).tolist()
    ['B1']
    """

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        search: str = "auto",
        smoothing: float = 0.5,
        standardize: bool = True,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.search = search
        self.smoothing = smoothing
        self.standardize = standardize
        self.n_jobs = n_jobs

    @property
    def search_(self) -> str:
        return self._searches[0].name

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes, for each row. The nearest row breaks a tie."""
        check_is_fitted(self)
        if len(self._searches) > 1:
            return super().predict(X)
        thread_count = resolve_thread_count(self.n_jobs)
        winners = self._searches[0].predict_classes(self._encode_queries(X), thread_count)
        return self.classes_.take(winners)

    def _build_search(self, rows: ReferenceRows) -> KnnSearch:
        check_number(self.smoothing, "smoothing", Real, 0)
        if self.search not in ("auto", *PARTITIONERS):
            raise FinmrError(
                f"search must be auto, {', '.join(PARTITIONERS)}, not {self.search!r}."
            )
        if self.search == "octree" and self.n_features_in_ != 3:
            raise FinmrError(
                f"An octree needs 3 features, and X has {self.n_features_in_}. Use search='auto'."
            )
        k, thread_count = int(self.n_neighbors), resolve_thread_count(self.n_jobs)
        return KnnSearch(rows, k, self.search, self.smoothing, self.standardize, thread_count)
