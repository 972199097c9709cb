"""95% confidence intervals that keep their coverage with few events.

`tests/evaluation/test_intervals.py` measures each coverage by simulation.
"""

import math
from dataclasses import dataclass

import numpy as np

Z_95 = 1.959964
# The prior of `estimate_auc`. Normal scores reach about a third of the bound, and a mixture of
# detectable and undetectable events reaches about two thirds.
_PRIOR_VARIANCE_FRACTION = 0.7
_PRIOR_DEGREES = 3


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% confidence interval."""

    value: float
    lower: float
    upper: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.lower, self.upper

    @property
    def sign(self) -> int:
        """1 if the interval lies above zero, -1 if it lies below, and 0 if it contains zero."""
        return (self.lower > 0) - (self.upper < 0)

    def __mul__(self, factor: float) -> Estimate:
        """The estimate of a known positive multiple."""
        return Estimate(self.value * factor, self.lower * factor, self.upper * factor)

    def __sub__(self, other: Estimate) -> Estimate:
        """The difference from an independent estimate, by Newcombe's square-and-add method."""
        difference = self.value - other.value
        return Estimate(
            difference,
            difference - math.hypot(self.value - self.lower, other.upper - other.value),
            difference + math.hypot(self.upper - self.value, other.value - other.lower),
        )


def compute_effective_count(weights: np.ndarray) -> float:
    """Kish's effective sample size: the number of unweighted rows that are equally informative."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def compute_t_quantile(degrees_of_freedom: float) -> float:
    """The 97.5% quantile of Student's t, by Fisher's expansion. Within 1% from 2 degrees."""
    if degrees_of_freedom < 1:
        return math.inf
    coefficients = [1.589534, 2.555850, 2.822499, 2.372271, Z_95]
    return float(np.polyval(coefficients, 1 / degrees_of_freedom))


def estimate_auc(auc: float, variance: float, smaller_class_count: float) -> Estimate:
    """A Wilson interval for an AUC, given DeLong's `variance` and the smaller effective class size.

    The interval `auc +- 1.96 * sqrt(variance)` is too narrow with few events, because a sample
    with a high AUC also has a low variance. No AUC varies more than a proportion observed in
    `smaller_class_count` rows. The fraction of that bound that `variance` reaches is shrunk
    towards a cautious prior, whose effect vanishes as the number of misranked rows grows.
    """
    bernoulli_variance = auc * (1 - auc)
    # `observed_sum / degrees` is the observed fraction.
    degrees = 4 * bernoulli_variance * smaller_class_count
    observed_sum = 4 * variance * smaller_class_count**2
    fraction = (observed_sum + _PRIOR_DEGREES * _PRIOR_VARIANCE_FRACTION) / (
        degrees + _PRIOR_DEGREES
    )
    return estimate_rate(auc, smaller_class_count / fraction)


def estimate_rate(rate: float, row_count: float) -> Estimate:
    """Wilson's interval for a proportion that was observed in `row_count` effective rows."""
    shrinkage = Z_95**2 / row_count
    center = (rate + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * (max(rate * (1 - rate), 0) + shrinkage / 4)) / (1 + shrinkage)
    return Estimate(rate, max(center - margin, 0.0), min(center + margin, 1.0))
