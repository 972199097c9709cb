"""Ranking and calibration metrics of a binary score, computed from a mergeable histogram."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from finmr.evaluation.classification import divide_or_fill
from finmr.evaluation.intervals import Estimate, estimate_auc, estimate_rate

_CURVE_POINT_COUNT = 60
# `quantize_probabilities` gives at most 2 * _MAX_LOG_ODDS * _BINS_PER_LOG_ODDS + 1 values.
_MAX_LOG_ODDS = 20
_BINS_PER_LOG_ODDS = 256


def quantize_probabilities(
    probabilities: np.ndarray, resolution: int = _BINS_PER_LOG_ODDS
) -> np.ndarray:
    """Round to a fixed grid of log odds, which by default bounds a histogram at 10,241 bins."""
    with np.errstate(divide="ignore"):
        log_odds = np.log(probabilities) - np.log1p(-probabilities)
    steps = np.round(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS) * resolution)
    return 1 / (1 + np.exp(-steps / resolution))


@dataclass(frozen=True)
class ScoreHistogram:
    """Sums over the rows in each score bin. The histograms of disjoint rows merge with `+`.

    `scores` labels the bins, in descending order. The other arrays have shape (2, bin_count),
    with the non-events in row 0 and the events in row 1. Ranking metrics need both classes, and
    treat the rows of one bin as tied, so they are exact with one bin for each distinct score.
    """

    scores: np.ndarray
    weights: np.ndarray
    squared_weights: np.ndarray
    score_sums: np.ndarray  # of weight * score
    squared_error_sums: np.ndarray  # of weight * (score - is_event) ** 2

    @classmethod
    def from_rows(
        cls,
        is_event: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        bin_scores: np.ndarray | None = None,
    ) -> Self:
        """Bin the rows by `bin_scores`, which defaults to `scores`. Rows of weight 0 are ignored.

        Pass `quantize_probabilities(scores)` to make the size independent of the row count.
        """
        weights = np.ones(len(scores)) if weights is None else np.asarray(weights, float)
        is_used = weights > 0
        keys = (scores if bin_scores is None else bin_scores)[is_used].astype(float)
        is_event, scores, weights = is_event[is_used], scores[is_used], weights[is_used]
        negated, bin_indices = np.unique(-keys, return_inverse=True)
        cells = bin_indices + len(negated) * is_event.astype(np.intp)
        terms = weights, weights**2, weights * scores, weights * (scores - is_event) ** 2
        sums = (np.bincount(cells, term, 2 * len(negated)).reshape(2, -1) for term in terms)
        return cls(-negated, *sums)

    def __add__(self, other: Self) -> Self:
        negated = np.union1d(-self.scores, -other.scores)
        sums = np.zeros((4, 2, len(negated)))
        for one in self, other:
            terms = one.weights, one.squared_weights, one.score_sums, one.squared_error_sums
            sums[:, :, np.searchsorted(negated, -one.scores)] += terms
        return type(self)(-negated, *sums)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.weights.any(axis=1).all())

    @property
    def effective_class_counts(self) -> np.ndarray:
        """Kish's effective numbers of non-events and events. Without weights, the row counts."""
        return divide_or_fill(self.weights.sum(1) ** 2, self.squared_weights.sum(1))

    @property
    def effective_row_count(self) -> float:
        return float(self.weights.sum() ** 2 / self.squared_weights.sum())

    @property
    def event_rate(self) -> float:
        return float(self.weights[1].sum() / self.weights.sum())

    @property
    def mean_score(self) -> float:
        return float(self.score_sums.sum() / self.weights.sum())

    @property
    def brier(self) -> float:
        return float(self.squared_error_sums.sum() / self.weights.sum())

    @cached_property
    def _roc(self) -> np.ndarray:
        """The false and true positive rates at each bin, preceded by (0, 0)."""
        cumulative = np.pad(self.weights.cumsum(1), ((0, 0), (1, 0)))
        return cumulative / cumulative[:, -1:]

    @cached_property
    def _precisions(self) -> np.ndarray:
        cumulative = self.weights.cumsum(1)
        return cumulative[1] / cumulative.sum(0)

    @cached_property
    def auc(self) -> float:
        return float(np.trapezoid(self._roc[1], self._roc[0]))

    @property
    def ks(self) -> float:
        return float(np.abs(self._roc[1] - self._roc[0]).max())

    @property
    def average_precision(self) -> float:
        return float(np.diff(self._roc[1]) @ self._precisions)

    @property
    def best_cutoff(self) -> float:
        """The cut-off with the highest balanced accuracy, midway between two bins."""
        if len(self.scores) == 1:
            return 0.5
        index = int((self._roc[1] - self._roc[0])[1:-1].argmax())
        return float(self.scores[index] + self.scores[index + 1]) / 2

    @cached_property
    def auc_influence(self) -> np.ndarray:
        """The influence on the AUC of one unit of weight, by class and bin (DeLong)."""
        non_events_above, events_above = (self._roc[:, 1:] + self._roc[:, :-1]) / 2
        placements = np.array([events_above, 1 - non_events_above])
        counts = self.effective_class_counts
        bias_correction = np.sqrt(counts / np.maximum(counts - 1, 1))
        return (placements - self.auc) * (bias_correction / self.weights.sum(1))[:, None]

    @property
    def auc_error(self) -> float:
        """DeLong's standard error of the AUC."""
        return float(np.sqrt((self.auc_influence**2 * self.squared_weights).sum()))

    def estimate_auc(self) -> Estimate:
        return estimate_auc(self.auc, self.auc_error**2, float(self.effective_class_counts.min()))

    def estimate_event_rate(self) -> Estimate:
        rate, row_count = self.event_rate, self.effective_row_count
        if self.has_both_classes:
            # Weights that differ by class, as after undersampling, make Kish's count too low.
            variance = self.squared_weights.sum(1) @ [rate**2, (1 - rate) ** 2]
            row_count = rate * (1 - rate) * self.weights.sum() ** 2 / variance
        return estimate_rate(rate, float(row_count))

    def compute_curves(self) -> dict[str, list[list[float]]]:
        """Points for charts: (false, true positive rate) and (recall, precision)."""
        path_lengths = self._roc.sum(0)[1:]
        targets = np.linspace(0, 2, _CURVE_POINT_COUNT + 1)[1:] - 1e-9
        indices = np.unique(np.searchsorted(path_lengths, targets))
        roc = self._roc[:, np.r_[0, indices + 1]]
        precision_recall = np.array([self._roc[1, indices + 1], self._precisions[indices]])
        return {
            "roc": roc.T.round(4).tolist(),
            "precision_recall": precision_recall.T.round(4).tolist(),
        }

    def compute_deciles(self) -> list[dict[str, float]]:
        """Deciles by descending score. A bin that spans a boundary is divided pro rata."""
        cumulative = np.r_[0, self.weights.sum(0).cumsum()]
        bounds = np.linspace(0, cumulative[-1], 11)
        observed = np.interp(bounds, cumulative, np.r_[0, self.weights[1].cumsum()])
        predicted = np.interp(bounds, cumulative, np.r_[0, self.score_sums.sum(0).cumsum()])
        columns = {
            "predicted": np.diff(predicted) / bounds[1],
            "observed": np.diff(observed) / bounds[1],
            "risks_caught": observed[1:] / observed[-1],
        }
        return [{key: float(column[i]) for key, column in columns.items()} for i in range(10)]


def compute_one_vs_rest_histograms(
    labels: np.ndarray, class_scores: np.ndarray, weights: np.ndarray | None = None
) -> list[ScoreHistogram]:
    """One histogram for each column of `class_scores`, in which that class is the event."""
    return [
        ScoreHistogram.from_rows(labels == class_index, scores, weights)
        for class_index, scores in enumerate(class_scores.T)
    ]
