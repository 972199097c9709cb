"""Select the features of the distance and learn their weights, by leave-one-out.

1. Symmetrical uncertainty with the rating (paper 4) picks the candidates and their initial weights.
2. L-BFGS minimizes the leave-one-out log loss of a soft nearest-neighbour vote. This is
   neighbourhood components analysis with one weight for each feature.
3. Features with no permutation importance (paper 3) are dropped, and step 2 is repeated.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy.optimize import minimize

from finmr.evaluation.importance import compute_permutation_importance
from finmr.portfolio.model.encoder import FeatureEncoder
from finmr.portfolio.model.rating_model import TrainingLoans
from finmr.selection.information import compute_symmetrical_uncertainty

# Each evaluation of the loss measures up to MAX_LOANS * _MAX_QUERIES distances.
MAX_LOANS = 3_000
_MAX_QUERIES = 2_000
_MAX_CANDIDATES = 24
_RELEVANCE_BINS = 8
_MAX_EVALUATIONS = 30
_LOG_WEIGHT_BOUNDS = (np.log(0.01), np.log(50))
_CHUNK_QUERIES = 64  # keeps the distances in the CPU cache
# Mixed into each vote, so that one mislabelled loan has a bounded loss.
_PRIOR_FRACTION = 0.02
# In units of total log loss: the L1 penalty on each weight, and the importance to keep a feature.
_WEIGHT_PENALTY = 1.0
_MIN_IMPORTANCE = 4.0


def learn_feature_weights(training: TrainingLoans) -> dict[str, float]:
    """Return the selected features, heaviest first. `training` must be in random order."""
    encoder = FeatureEncoder(training.features, training.values)
    blocks = encoder.encode_scaled_values(training.values)
    relevance = np.array([_compute_relevance(block, training.labels) for block in blocks])
    selected = np.argsort(-relevance, kind="stable")[:_MAX_CANDIDATES]
    weights = 0.3 + 1.5 * np.sqrt(relevance[selected] / max(relevance.max(), 1e-9))

    loss = _LeaveOneOutLoss([blocks[index] for index in selected], training)
    weights = loss.minimize_loss(weights)
    importances = loss.compute_importances(weights)
    is_kept = importances >= min(_MIN_IMPORTANCE, importances.max())
    if not is_kept.all():
        selected = selected[is_kept]
        loss = _LeaveOneOutLoss([blocks[index] for index in selected], training)
        weights = loss.minimize_loss(weights[is_kept])
    names = training.features.names
    return {
        names[selected[index]]: float(f"{weights[index]:.2g}")
        for index in np.argsort(-weights, kind="stable")
    }


def _compute_relevance(block: np.ndarray, labels: np.ndarray) -> float:
    """Return the symmetrical uncertainty with `labels`, less its value for shuffled labels."""
    levels = np.linspace(0, 1, _RELEVANCE_BINS + 1)[1:-1]
    bins = np.searchsorted(np.quantile(block[:, 0], levels), block[:, 0])
    if block.shape[1] > 1:  # the other columns are indicators, of which at most one is set
        bins = np.where(block[:, 1:].any(axis=1), _RELEVANCE_BINS + block[:, 1:].argmax(1), bins)
    tables = np.zeros((2, labels.max() + 1, bins.max() + 1))
    np.add.at(tables[0], (labels, bins), 1)
    np.add.at(tables[1], (np.random.default_rng(0).permutation(labels), bins), 1)
    observed, shuffled = map(compute_symmetrical_uncertainty, tables)
    return max(observed - shuffled, 0)


class _LeaveOneOutLoss:
    """The log loss when each loan of another group votes with weight exp(-squared distance)."""

    def __init__(self, blocks: Sequence[np.ndarray], training: TrainingLoans) -> None:
        self._coordinates = np.hstack(blocks, dtype=np.float32)
        self._feature_indices = np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks])
        self._labels, self._group_ids = training.labels, training.group_ids
        self._floors = _PRIOR_FRACTION * training.compute_priors()[training.labels]
        self._query_count = min(len(training), _MAX_QUERIES)

    def minimize_loss(self, initial_weights: np.ndarray) -> np.ndarray:
        # With bounds, L-BFGS-B's first step is the whole gradient. Unscaled, it would reach the
        # lower bounds, where the gradient in log(weights) vanishes.
        scale = max(1.0, float(np.linalg.norm(self._evaluate_loss(initial_weights)[1])))

        def compute_objective(log_weights: np.ndarray) -> tuple[float, np.ndarray]:
            weights = np.exp(log_weights)
            loss, gradient = self._evaluate_loss(weights)
            penalties = _WEIGHT_PENALTY * weights
            return (loss + penalties.sum()) / scale, (gradient + penalties) / scale

        result = minimize(
            compute_objective,
            np.log(initial_weights),
            jac=True,
            method="L-BFGS-B",
            bounds=[_LOG_WEIGHT_BOUNDS] * len(initial_weights),
            options={"maxfun": _MAX_EVALUATIONS, "ftol": 3e-4},
        )
        return np.exp(result.x)

    def compute_importances(self, weights: np.ndarray) -> np.ndarray:
        """Return the increase in the loss when each feature of the queries is permuted."""
        baseline, permuted = compute_permutation_importance(
            lambda source_rows: self._evaluate_loss(weights, source_rows)[0],
            np.arange(self._query_count),
            len(weights),
        )
        return permuted - baseline

    def _evaluate_loss(
        self, weights: np.ndarray, source_rows: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """Return the total loss, and its gradient in log(weights) unless rows are permuted."""
        points = self._coordinates * weights[self._feature_indices].astype(np.float32)
        queries = points[: self._query_count]
        if source_rows is not None:
            queries = np.take_along_axis(points, source_rows[self._feature_indices].T, axis=0)
        squares = points**2
        squared_norms = squares.sum(axis=1)
        loss, gradient = 0.0, np.zeros(points.shape[1])
        for start in range(0, len(queries), _CHUNK_QUERIES):
            rows = slice(start, min(start + _CHUNK_QUERIES, len(queries)))
            # A query's own squared norm cancels in the softmax.
            votes = 2 * queries[rows] @ points.T
            votes -= squared_norms
            votes[self._group_ids[rows, None] == self._group_ids] = -1e30
            votes -= votes.max(axis=1, keepdims=True)
            np.exp(np.maximum(votes, -50, out=votes), out=votes)  # subnormal floats are slow
            votes /= votes.sum(axis=1, keepdims=True)
            true_votes = votes * (self._labels[rows, None] == self._labels)
            true_fractions = true_votes.sum(axis=1, keepdims=True)
            likelihoods = true_fractions + self._floors[rows, None].astype(np.float32)
            loss -= float(np.log(likelihoods).sum())
            if source_rows is None:
                # The derivative of the loss in each squared distance. Each row of it sums to 0.
                derivatives = (true_votes - votes * true_fractions) / likelihoods
                gradient += derivatives.sum(axis=0) @ squares
                gradient -= 2 * (queries[rows] * (derivatives @ points)).sum(axis=0)
        return loss, 2 * np.bincount(self._feature_indices, gradient)
