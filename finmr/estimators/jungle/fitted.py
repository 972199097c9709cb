"""A fitted jungle with its class weights, and its form as arrays. scikit-learn is not needed."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from finmr.estimators.jungle.graph import JungleGraph
from finmr.support.errors import FinmrError
lazy from finmr.estimators.jungle.scoring import JungleScorer

# The keys of `to_arrays`, which model files store: the fields of `JungleGraph`, and these.
_VECTOR_KEYS = "class_counts", "class_weights", "importances", "threshold"


@dataclass(frozen=True)
class FittedJungle:
    """`sampling_factors` converts the leaves' class fractions to those of the weighted rows."""

    graph: JungleGraph
    class_counts: np.ndarray
    class_weights: np.ndarray
    importances: np.ndarray
    threshold: float = 1.0
    sampling_factors: np.ndarray | None = None

    @cached_property
    def scorer(self) -> JungleScorer:
        return JungleScorer.from_graph(self.graph, len(self.importances))

    def compute_unweighted_probabilities(self, X: np.ndarray, thread_count: int) -> np.ndarray:
        """P(c | x). `X` is as in `JungleScorer.compute_probabilities`."""
        probabilities = self.scorer.compute_probabilities(X, thread_count)
        return _rescale_classes(probabilities, self.sampling_factors)

    def apply_class_weights(self, probabilities: np.ndarray) -> np.ndarray:
        """W_c x P(c | x), scaled to sum to one in each row."""
        return _rescale_classes(probabilities, self.class_weights)

    def to_arrays(self) -> dict[str, np.ndarray]:
        vectors = self.class_counts, self.class_weights, self.importances, [float(self.threshold)]
        arrays = vars(self.graph) | dict(zip(_VECTOR_KEYS, vectors, strict=True))
        if self.sampling_factors is not None:
            arrays["sampling_factors"] = self.sampling_factors
        return {key: np.array(array) for key, array in arrays.items()}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> FittedJungle:
        """Raises FinmrError unless the arrays describe a valid jungle."""
        error = FinmrError("The saved jungle is damaged. Restore its file or train it again.")
        try:
            graph = JungleGraph(*(np.array(arrays[field.name]) for field in fields(JungleGraph)))
            vectors = [np.array(arrays[key], np.float64) for key in _VECTOR_KEYS]
            factors = np.array(arrays.get("sampling_factors", np.ones_like(vectors[0])), np.float64)
        except (KeyError, TypeError, ValueError) as cause:
            raise error from cause
        counts, weights, importances, threshold = vectors
        if not (
            all(v.ndim == 1 and (np.isfinite(v) & (v >= 0)).all() for v in [*vectors, factors])
            and graph.is_valid(len(importances))
            and len(counts) == len(weights) == len(factors) == graph.leaves.shape[1]
            and (graph.leaves @ (weights * factors) > 0).all()
            and len(threshold) == 1
        ):
            raise error
        return FittedJungle(
            graph,
            counts,
            weights,
            importances,
            float(threshold[0]),
            factors if np.ptp(factors) else None,
        )


def _rescale_classes(probabilities: np.ndarray, factors: np.ndarray | None) -> np.ndarray:
    if factors is None or np.ptp(factors) == 0:
        return probabilities
    scores = probabilities.T * factors[:, None]  # NumPy sums slowly over a short last axis
    return (scores / sum(scores)).T


def compute_class_weights(class_sizes: np.ndarray, rule: str = "log") -> np.ndarray:
    """Equation 2's weights, or else 1 / N_c, scaled to sum to one. An empty class gets 0."""
    sizes = np.log1p(class_sizes) if rule == "log" else class_sizes
    weights = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    return weights / weights.sum()
