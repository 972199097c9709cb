"""Weights of evidence (WoE): each bin's log odds of the event, less the whole table's."""

from functools import cache

import numpy as np
lazy from scipy.optimize import isotonic_regression

from finmr.encoding.bins import BinnedFeature
from finmr.selection.segmentation import MIN_BIN_FRACTION
from finmr.spec.features import DIRECTION_SIGNS, Direction

_LEVEL_PRECISIONS = (0.25, 1.0, 4.0, 16.0)
_CURVATURE_PRECISIONS = (0.3, 3.0, 30.0, 300.0, 3000.0)
_TREND_PRECISION = 0.1
_SCORECARD_PRECISION = 1.0
_MIN_EVIDENCE_ROWS = 20


def compute_woe(binned: BinnedFeature, table: np.ndarray) -> np.ndarray:
    """The WoE of each bin, from (non-event, event) counts by code. An empty bin gets 0.

    Raw log odds are noisy in small bins. Levels are therefore shrunk towards 0, and the bins of a
    number towards a straight line, by the amount that maximizes the marginal likelihood
    (empirical Bayes). With many rows the result tends to the textbook value.
    """
    table = binned.sum_by_bin(table)
    woe = np.zeros(table.shape[1])
    if not table.sum(1).all():
        return woe
    base_log_odds = float(np.log(table[1].sum() / table[0].sum()))
    nonempty = np.flatnonzero(table.sum(0))
    is_ordered = np.isin(nonempty, binned.ordered_bins)
    if is_ordered.sum() < 3:
        is_ordered[:] = False
    for bins, are_ordered in (nonempty[is_ordered], True), (nonempty[~is_ordered], False):
        if len(bins):
            priors = _build_priors(len(bins), are_ordered)
            woe[bins] = _fit_best_prior(table[:, bins], base_log_odds, priors)
    return woe


def compute_scorecard_woe(
    binned: BinnedFeature, table: np.ndarray, direction: Direction | None
) -> np.ndarray:
    """As `compute_woe`, for bins that are large enough to need no smoothing.

    A weak prior keeps a bin without events finite, and brings a small bin of missing or special
    values near 0, or to 0 if it has only a few rows.
    It never reverses the order of two ranges. Prescribed ranges that go against
    `direction` share one value.
    """
    table = binned.sum_by_bin(table)
    woe, nonempty = np.zeros(table.shape[1]), np.flatnonzero(table.sum(0))
    if table.sum(1).all():
        base_log_odds = float(np.log(table[1].sum() / table[0].sum()))
        prior = _SCORECARD_PRECISION * np.eye(len(nonempty))
        woe[nonempty] = _fit_best_prior(table[:, nonempty], base_log_odds, prior[None])
        is_apart = np.isin(np.arange(len(woe)), binned.interval_bins, invert=True)
        woe[is_apart & (table.sum(0) < min(_MIN_EVIDENCE_ROWS, MIN_BIN_FRACTION * table.sum()))] = 0
        ranges = np.intersect1d(binned.interval_bins, nonempty).astype(np.intp)
        ranges = ranges[np.argsort(table[1, ranges] / table[:, ranges].sum(0), kind="stable")]
        woe[ranges], ranges = np.sort(woe[ranges]), np.sort(ranges)
        sign = DIRECTION_SIGNS[direction]
        if (sign * np.diff(woe[ranges]) < 0).any():
            weights = table[:, ranges].sum(0)
            woe[ranges] = isotonic_regression(woe[ranges], weights=weights, increasing=sign > 0).x
    return woe


def compute_information_value(table: np.ndarray, woe: np.ndarray) -> float:
    """`table` holds (non-event, event) weights by bin."""
    fractions = table / table.sum(1, keepdims=True)
    return max(float((fractions[1] - fractions[0]) @ woe), 0.0)


@cache
def _build_priors(bin_count: int, are_ordered: bool) -> np.ndarray:
    """The precision matrices of the candidate Gaussian priors."""
    identity = np.eye(bin_count)
    if not are_ordered:
        return np.multiply.outer(_LEVEL_PRECISIONS, identity)
    second_differences = np.diff(identity, 2, axis=0)
    roughness = second_differences.T @ second_differences
    return np.multiply.outer(_CURVATURE_PRECISIONS, roughness) + _TREND_PRECISION * identity


def _fit_best_prior(table: np.ndarray, base_log_odds: float, priors: np.ndarray) -> np.ndarray:
    """Fit by Newton's method under each prior, and keep the best by Laplace's approximation."""
    events, totals = table[1], table.sum(0)
    woe = np.tile(np.log((events + 0.5) / (table[0] + 0.5)) - base_log_odds, (len(priors), 1))
    for _ in range(50):
        rates = 1 / (1 + np.exp(-base_log_odds - woe))
        prior_gradient = np.einsum("pij,pj->pi", priors, woe)
        hessians = priors + (totals * rates * (1 - rates))[:, :, None] * np.eye(len(totals))
        residuals = events - totals * rates - prior_gradient
        steps = np.linalg.solve(hessians, residuals[:, :, None])[:, :, 0]
        max_steps = np.abs(steps).max(1, keepdims=True)
        woe += steps / np.maximum(max_steps, 1)
        if max_steps.max() < 1e-7:
            break
    log_odds = base_log_odds + woe
    losses = totals * np.logaddexp(0, log_odds) - events * log_odds + prior_gradient * woe / 2
    complexities = (np.linalg.slogdet(hessians)[1] - np.linalg.slogdet(priors)[1]) / 2
    return woe[(losses.sum(1) + complexities).argmin()]
