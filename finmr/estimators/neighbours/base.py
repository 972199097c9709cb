"""The scikit-learn interface that the two neighbour classifiers share."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from finmr.estimators.imputation import Imputer
from finmr.estimators.inputs import TableEstimator
from finmr.estimators.matrix_encoder import MatrixEncoder
from finmr.estimators.neighbours.rows import ReferenceRows, Search
from finmr.estimators.parameters import check_number, resolve_thread_count
from finmr.estimators.weights import hash_matrix_rows
from finmr.support.errors import FinmrError


class NeighboursClassifier[S: Search](ClassifierMixin, TableEstimator, ABC):
    n_neighbors: int
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store the rows of `X`, of shape (n_samples, n_features).

        Only the ratios of `sample_weight` matter. Weighting the votes of a few neighbours would
        bias the probabilities, so the model averages up to 20 resamples, in which each row occurs
        in proportion to its weight. Prediction then takes up to that many times as long.
        """
        check_number(self.n_neighbors, "n_neighbors", Integral, 1)
        resolve_thread_count(self.n_jobs)
        training = self._validate_training_set(X, y, sample_weight)
        weights, k = training.weights, int(self.n_neighbors)
        if k > (row_count := weights.frequencies.sum()):
            raise FinmrError(f"n_neighbors is {k}, but n_samples = {row_count}. Lower n_neighbors.")
        self.classes_, self._is_weighted = training.classes, sample_weight is not None
        self._encoder = MatrixEncoder.from_training_set(training)
        values = self._encoder.transform(training.table).astype(np.float64, copy=False)
        self._imputer = Imputer.from_matrix(values)
        values = self._imputer.transform(values)
        rows = ReferenceRows(values, training.labels, weights.frequencies, len(self.classes_))
        resamples = (
            [weights.frequencies]
            if weights.is_uniform
            else weights.draw_resamples(hash_matrix_rows(values), rows.labels, min_size=k)
        )
        self._searches = [
            self._build_search(rows.replace_frequencies(counts)) for counts in resamples
        ]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's fraction of the votes, of shape (n_samples, n_classes)."""
        queries, thread_count = self._encode_queries(X), resolve_thread_count(self.n_jobs)
        total = self._searches[0].compute_probabilities(queries, thread_count)
        for search in self._searches[1:]:
            total += search.compute_probabilities(queries, thread_count)
        return total / len(self._searches) if len(self._searches) > 1 else total

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes, for each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _encode_queries(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values = self._encoder.transform(self._validate_table(X, reset=False))
        return self._imputer.transform(values.astype(np.float64, copy=False))

    @abstractmethod
    def _build_search(self, rows: ReferenceRows) -> S: ...
