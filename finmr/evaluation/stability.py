"""Tests for a change between two populations: in a distribution, the event rate or the AUC."""

import math
from enum import StrEnum

import numpy as np

from finmr.evaluation.intervals import Estimate

MODERATE_PSI, LARGE_PSI = 0.1, 0.25
_MIN_BIN_FRACTION = 1e-4
_Z_99_ONE_SIDED = 2.326348
# A large table makes any change significant, so a reported change must also exceed these.
_MIN_RELATIVE_RATE_CHANGE = 0.1
_MIN_AUC_DECREASE = 0.005


class DriftLevel(StrEnum):
    STABLE = "stable"
    INCONCLUSIVE = "inconclusive"  # high, but within the sampling error of so few rows
    MODERATE = "moderate shift"
    LARGE = "large shift"


def compute_psi(
    expected: np.ndarray, actual: np.ndarray, row_counts: tuple[float, float] = (math.inf, math.inf)
) -> float:
    """The population stability index between two histograms with the same bins.

    `row_counts` holds their effective sample sizes. An empty bin counts as half a row, but as no
    more than it has in the other histogram, and every bin as at least 1 in 10,000.
    """
    fractions = np.array([expected / expected.sum(), actual / actual.sum()])
    half_row = np.minimum(0.5 / np.array(row_counts)[:, None], fractions[::-1])
    before, after = np.maximum(np.where(fractions > 0, fractions, half_row), _MIN_BIN_FRACTION)
    return float((after - before) @ np.log(after / before))


def compute_psi_threshold(
    expected: np.ndarray, actual: np.ndarray, row_counts: tuple[float, float]
) -> float:
    """The PSI that two samples of one population exceed with probability 1%.

    Under no shift the PSI is about (1/n + 1/m) times a chi-squared variable with one degree of
    freedom fewer than there are bins. The quantile is Wilson and Hilferty's approximation.
    """
    degrees = max(int(np.count_nonzero(expected + actual)) - 1, 1)
    variance = 2 / (9 * degrees)
    quantile = degrees * (1 - variance + _Z_99_ONE_SIDED * math.sqrt(variance)) ** 3
    return float(quantile * (1 / row_counts[0] + 1 / row_counts[1]))


def classify_psi(psi: float, threshold: float = 0) -> DriftLevel:
    """Apply the conventional limits, 0.10 and 0.25, to a PSI above its sampling `threshold`."""
    if psi < MODERATE_PSI:
        return DriftLevel.STABLE
    if psi <= threshold:
        return DriftLevel.INCONCLUSIVE
    return DriftLevel.MODERATE if psi < LARGE_PSI else DriftLevel.LARGE


def has_auc_decreased(before: Estimate, after: Estimate) -> bool:
    """Whether the AUC fell by more than the sampling error of both independent estimates."""
    change = after - before
    return change.sign < 0 and change.value <= -_MIN_AUC_DECREASE


def has_rate_changed(before: Estimate, after: Estimate) -> bool:
    """Whether a rate changed by at least a tenth, and by more than both sampling errors."""
    change = after - before
    return change.sign != 0 and abs(change.value) >= _MIN_RELATIVE_RATE_CHANGE * before.value
