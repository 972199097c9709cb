"""Grow a jungle's DAGs in threads, each with its own sample, coarse bins and generator."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np

from finmr.estimators.jungle.binning import BinnedMatrix, bin_features, draw_coarse_bins
from finmr.estimators.jungle.fitted import FittedJungle
from finmr.estimators.jungle.graph import JungleGraph
from finmr.estimators.jungle.growth import grow_dag
from finmr.estimators.jungle.search import N_LOG_N
from finmr.estimators.weights import RowWeights, hash_matrix_rows, round_weights
from finmr.support.threads import map_in_threads

# The split search counts in 32-bit integers.
_MAX_TOTAL_UNITS = 2**28


@dataclass(frozen=True)
class GrowthParameters:
    """The parameters of `WeightedDecisionJungle` that shape its DAGs, with their defaults."""

    n_dags: int = 48
    max_width: int = 48
    max_depth: int = 14
    optimization_steps: int = 96
    bagging: bool = True
    max_features: int | float | None = None
    min_samples_leaf: int = 5
    smoothing: float = 20.0
    focus: float = 0.5

    def count_features_per_node(self, feature_count: int) -> int:
        if self.max_features is None:
            return math.ceil(min(feature_count / 2, 4 * math.sqrt(feature_count)))
        if isinstance(self.max_features, Integral):
            return int(self.max_features)
        return math.ceil(self.max_features * feature_count)


# Paper 2's settings, with none of the regularization that it does not mention.
PAPER_PARAMETERS = GrowthParameters(
    n_dags=8,
    max_width=128,
    max_depth=32,
    optimization_steps=2048,
    min_samples_leaf=1,
    smoothing=0.0,
    focus=0.0,
)


@dataclass(frozen=True)
class _TrainingRows:
    bins: BinnedMatrix
    labels: np.ndarray
    class_count: int
    frequencies: np.ndarray
    """The observations that each distinct row represents."""
    weights: np.ndarray
    """The relative weight of one of those observations."""
    draw_count: int
    """The number of distinct rows that a bootstrap draws, with replacement."""
    units_per_weight: float
    """The search counts in integers, with this many units for a weight of 1."""


def grow_jungle(
    X: np.ndarray,
    labels: np.ndarray,
    class_count: int,
    row_weights: RowWeights,
    parameters: GrowthParameters,
    seed: int,
    thread_count: int,
    max_draw_count: int | None = None,
) -> FittedJungle:
    """Grow a jungle whose classes have equal class weights.

    A bootstrap draws at most `max_draw_count` of the distinct rows.

    The DAGs see only the differences of weight within each class. If they saw a few heavy rows of
    one class among many light ones, they would overfit the gaps between the heavy rows. The
    classes' mean weights are applied to the averaged probabilities instead.
    """
    class_means = row_weights.compute_class_means(labels, class_count)
    relative_totals = row_weights.totals / class_means[labels]
    # Sorting the distinct rows by their hash makes the result independent of the input order.
    keys = hash_matrix_rows(X) ^ labels.astype(np.uint64)
    _, unique_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    frequencies = np.bincount(inverse, row_weights.frequencies)
    weights = round_weights(np.bincount(inverse, relative_totals) / frequencies)
    # Eight units for the lightest row, as far as the 32-bit counts and the look-up table allow.
    units_per_weight = 1 if (weights == 1).all() else 8 / np.clip(weights.min(), 1 / 32, 1)
    units_per_weight = min(units_per_weight, _MAX_TOTAL_UNITS / frequencies.sum())
    bins = bin_features(X, unique_indices, thread_count)
    rows = _TrainingRows(
        bins,
        labels[unique_indices].astype(np.uint32),
        class_count,
        frequencies,
        weights,
        min(len(frequencies), max_draw_count or len(frequencies)),
        units_per_weight,
    )
    is_varying = bins.codes.min(axis=0) < bins.codes.max(axis=0)

    dags, gains = [], np.zeros(X.shape[1])
    generators = np.random.default_rng(seed).spawn(parameters.n_dags)
    pilot_count = (parameters.n_dags + 3) // 4
    for stage_generators in (generators[:pilot_count], generators[pilot_count:]):
        grow = partial(
            _grow_bagged_dag,
            rows,
            parameters,
            _build_feature_pool(is_varying, gains, parameters.focus),
        )
        for dag, gain in map_in_threads(grow, stage_generators, thread_count):
            dags.append(dag)
            gains += gain
    return FittedJungle(
        JungleGraph.from_dags(dags),
        class_counts=row_weights.estimate_class_sizes(labels, class_count),
        class_weights=np.full(class_count, 1 / class_count),
        importances=gains / (gains.sum() or 1),
        sampling_factors=class_means if np.ptp(class_means) else None,
    )


def _draw_bootstrap(
    frequencies: np.ndarray, draw_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return how often each row is drawn. Repeats beyond the first are Poisson distributed."""
    draws = np.bincount(rng.integers(len(frequencies), size=draw_count), minlength=len(frequencies))
    repeated = np.flatnonzero(frequencies > 1)
    draws[repeated] += rng.poisson((frequencies[repeated] - 1) * (draw_count / len(frequencies)))
    return draws


def _build_feature_pool(is_varying: np.ndarray, gains: np.ndarray, focus: float) -> np.ndarray:
    """Return feature indices, each repeated in proportion to its probability of being drawn."""
    if not is_varying.any():
        return np.arange(len(is_varying))
    relative_probabilities = np.ones(len(is_varying))
    if gains.any():
        relative_probabilities = (1 - focus) + focus * is_varying.sum() * gains / gains.sum()
    return np.repeat(
        np.arange(len(is_varying)),
        is_varying * np.maximum(16 * relative_probabilities, 1).astype(np.int64),
    )


def _grow_bagged_dag(
    data: _TrainingRows, parameters: GrowthParameters, pool: np.ndarray, rng: np.random.Generator
) -> tuple[JungleGraph, np.ndarray]:
    draws = (
        _draw_bootstrap(data.frequencies, data.draw_count, rng)
        if parameters.bagging
        else data.frequencies
    )
    rows = np.flatnonzero(draws > 0)
    labels, weights = data.labels[rows], draws[rows] * data.weights[rows]
    units = np.maximum(np.rint(weights * data.units_per_weight), 1).astype(np.int32)
    class_counts = np.bincount(labels, units, data.class_count).astype(np.int64)
    max_width = min(int(parameters.max_width), len(rows))
    coarse_map = draw_coarse_bins(data.bins, rng)

    splits, gains, row_leaves, priors, depth = grow_dag(
        data.bins.codes,
        coarse_map,
        rows,
        labels,
        units,
        np.append(class_counts, class_counts.sum())[None, :],
        pool,
        min(parameters.count_features_per_node(data.bins.codes.shape[1]), len(np.unique(pool))),
        np.array([min(2**level, max_width) for level in range(parameters.max_depth + 1)]),
        int(parameters.optimization_steps),
        max(1, round(parameters.min_samples_leaf * data.units_per_weight)),
        float(parameters.smoothing * data.units_per_weight),
        int(rng.integers(1, 2**31 - 1)),
        N_LOG_N,
    )

    cells = row_leaves * data.class_count + labels
    leaves = np.bincount(cells, weights, priors.size).reshape(priors.shape)
    leaves += parameters.smoothing * priors
    features, last_left_codes, missing_right = splits[:, :3].T
    last_fine_codes = (coarse_map[features] <= last_left_codes[:, None].astype(np.uint8)).sum(
        axis=1
    ) - 1
    dag = JungleGraph(
        roots=np.array([0]),
        depths=np.array([depth]),
        tests=2 * features + missing_right,
        thresholds=data.bins.edges[features, last_fine_codes],
        children=splits[:, 3:],
        leaves=leaves / leaves.sum(axis=1, keepdims=True),
    )
    return dag, np.maximum(gains, 0)
