"""Choose the bins and the features of the scorecard."""

from dataclasses import dataclass, field, replace

import numpy as np

from finmr.linear.design import Design, DesignTerm
from finmr.linear.logistic import LogisticSolver, LogisticState
from finmr.linear.solver import Chunk, Fit, solve_in_process
from finmr.models.feature_pool import FeaturePool
from finmr.models.training_data import TrainingData, TrainingFeature
from finmr.selection.coarse_bins import find_coarse_bins
from finmr.selection.woe import compute_scorecard_woe
from finmr.spec.exclusions import DropReason, Exclusion

# The gain in log likelihood that a feature must bring, given the others: Akaike's criterion.
MIN_FEATURE_GAIN = 1.0
# Levels are grouped by their event rates, so each one gains about this much by chance alone.
_CHANCE_GAIN_PER_LEVEL = 0.25
_FREE_LEVEL_COUNT = 4


@dataclass(frozen=True)
class ScorecardData(TrainingData):
    """`exclusions` says why each other selected feature is not in the scorecard."""

    exclusions: dict[str, Exclusion] = field(default_factory=dict)


def select_scorecard_data(pool: FeaturePool) -> ScorecardData:
    """Bin the selected and the forced features, then eliminate the weakest one at a time."""
    options, forced = pool.data.options, pool.forced_indices
    indices = forced if options.only_forced else sorted({*range(pool.selected_count), *forced})
    data = bin_for_scorecard(pool.data.take_features(indices))
    kept, exclusions = _eliminate_features(data)
    data = data.take_features(kept)
    return ScorecardData(data.features, data.sample, data.partitions, options, exclusions)


def bin_for_scorecard(data: TrainingData) -> TrainingData:
    """The same features with the scorecard's coarse bins and weights of evidence."""
    data, features = data.drop_rare_levels(), []
    for feature, spec in zip(data.features, data.feature_specs, strict=True):
        counts, partitions = feature.counts, data.partitions
        binned = find_coarse_bins(feature.binned, counts, partitions, spec, data.options.max_bins)
        woe = compute_scorecard_woe(
            binned, counts.compute_effective_counts(partitions), spec.scorecard_direction
        )
        features.append(replace(feature, binned=binned, woe=woe))
    return replace(data, features=features)


def _eliminate_features(data: TrainingData) -> tuple[list[int], dict[str, Exclusion]]:
    """A feature's gain is estimated by Wald's statistic, on the sampled rows."""
    terms = list(map(DesignTerm.from_woe, data.binned_features, data.woe_by_bin, strict=True))
    rows = Design(terms, data.projection).build_chunk(data.rows)
    weights = rows.weights * np.take(data.sample_class_scales, rows.is_event)
    min_gains = np.array(list(map(_compute_min_gain, data.features)))
    is_optional = np.array([not spec.force for spec in data.feature_specs])
    kept, exclusions = np.arange(len(terms)), {}
    theta = np.r_[np.log(weights @ rows.is_event / (weights @ ~rows.is_event)), np.zeros(len(kept))]
    while len(kept) > 1 and is_optional[kept].any():
        chunk = Chunk(rows.inputs[np.r_[0, kept + 1]], rows.is_event, weights)
        state = solve_in_process(
            Fit(LogisticSolver(data.options.l2), LogisticState(theta)), chunk
        ).state
        covariance = np.linalg.inv(state.hessian)
        z_values = (state.theta / np.sqrt(np.diag(covariance)))[1:]
        gains = z_values * np.abs(z_values) / 2
        margins = np.where(is_optional[kept], gains - min_gains[kept], np.inf).round(9)
        weakest = len(kept) - 1 - int(margins[::-1].argmin())
        if margins[weakest] >= 0:
            break
        exclusions[terms[kept[weakest]].name] = (
            Exclusion(DropReason.WRONG_SIGN)
            if gains[weakest] < 0
            else Exclusion(
                DropReason.NO_LIKELIHOOD_GAIN,
                f"{gains[weakest]:.1f} is below {min_gains[kept[weakest]]:.1f}",
            )
        )
        shifts = covariance[weakest + 1] / covariance[weakest + 1, weakest + 1]
        theta = np.delete(state.theta - shifts * state.theta[weakest + 1], weakest + 1)
        kept = np.delete(kept, weakest)
    return kept.tolist(), exclusions


def _compute_min_gain(feature: TrainingFeature) -> float:
    level_count = len(feature.binned.feature.levels)
    return MIN_FEATURE_GAIN + _CHANCE_GAIN_PER_LEVEL * max(level_count - _FREE_LEVEL_COUNT, 0)
