"""The AUC statistics that need rows: paired comparisons, and rows that come in groups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finmr.evaluation.histogram import ScoreHistogram
from finmr.evaluation.intervals import (
    Estimate,
    compute_effective_count,
    compute_t_quantile,
    estimate_auc,
    estimate_rate,
)


@dataclass(frozen=True)
class ScoredRows:
    """One model's scores of labelled rows. `histogram` gives their point metrics.

    Rows with equal `group_ids`, such as one customer's loans, may be correlated. The intervals
    then treat the group as the independent unit (Obuchowski's clustered form of DeLong's method).
    """

    is_event: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    group_ids: np.ndarray | None = None

    @cached_property
    def histogram(self) -> ScoreHistogram:
        return ScoreHistogram.from_rows(self.is_event, self.scores, self.weights)

    @property
    def auc(self) -> float:
        return self.histogram.auc

    def take_rows(self, selector: np.ndarray) -> ScoredRows:
        group_ids = None if self.group_ids is None else self.group_ids[selector]
        return ScoredRows(
            self.is_event[selector], self.scores[selector], self.weights[selector], group_ids
        )

    @cached_property
    def _group_indices(self) -> np.ndarray | None:
        if self.group_ids is None:
            return None
        return np.unique(self.group_ids, return_inverse=True)[1]

    def _sum_by_group(self, values: np.ndarray) -> np.ndarray:
        return values if self._group_indices is None else np.bincount(self._group_indices, values)

    @cached_property
    def _effective_class_counts(self) -> list[float]:
        return [
            compute_effective_count(self._sum_by_group(self.weights * (self.is_event == is_event)))
            for is_event in (False, True)
        ]

    @property
    def effective_row_count(self) -> float:
        return compute_effective_count(self._sum_by_group(self.weights))

    @cached_property
    def _influence(self) -> np.ndarray:
        histogram = self.histogram
        # A row of weight 0 may have no bin. Any bin serves, as its influence is 0.
        bin_indices = np.searchsorted(-histogram.scores[:-1], -self.scores.astype(float))
        by_row = histogram.auc_influence[self.is_event.astype(np.intp), bin_indices]
        return self._sum_by_group(by_row * self.weights)

    def compute_auc_error(self, baseline: ScoredRows | None = None) -> float:
        """The standard error of the AUC, or of its difference from `baseline` on the same rows."""
        return float(np.linalg.norm(self._influence - (baseline._influence if baseline else 0)))

    def estimate_auc(self) -> Estimate:
        return estimate_auc(
            self.auc, self.compute_auc_error() ** 2, min(self._effective_class_counts)
        )

    def estimate_auc_difference(self, baseline: ScoredRows) -> Estimate:
        """This AUC minus that of `baseline`, which must score the same rows in the same order."""
        difference = self.auc - baseline.auc
        quantile = compute_t_quantile(min(self._effective_class_counts) - 1)
        margin = quantile * self.compute_auc_error(baseline) if math.isfinite(quantile) else 2.0
        return Estimate(difference, max(difference - margin, -1.0), min(difference + margin, 1.0))

    def estimate_event_rate(self) -> Estimate:
        if self.group_ids is None:
            return self.histogram.estimate_event_rate()
        rate = self.histogram.event_rate
        residuals = self._sum_by_group(self.weights * (self.is_event - rate)) / self.weights.sum()
        variance = float(residuals @ residuals)
        return estimate_rate(
            rate, rate * (1 - rate) / variance if variance > 1e-18 else self.effective_row_count
        )
