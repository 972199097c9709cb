"""Platt's calibration: a straight line from a model's score to the log odds of the event."""

from dataclasses import dataclass, replace

import numpy as np

from finmr.linear.logistic import solve_logistic
from finmr.linear.solver import Chunk

_MIN_SLOPE = 0.01


@dataclass(frozen=True)
class Calibration:
    offset: float
    slope: float
    min_probability: float = 0.0

    @staticmethod
    def fit(is_event: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Calibration:
        """The slope stays positive, so that calibration never changes a model's ranking."""
        mean, deviation = scores.mean(), scores.std() or 1.0
        inputs = np.array([np.ones(len(scores)), (scores - mean) / deviation])
        offset, slope = solve_logistic(Chunk(inputs, is_event, weights / weights.mean()), l2=0.05)
        if slope < _MIN_SLOPE:
            offset, slope = np.log(weights @ is_event / (weights @ ~is_event)), _MIN_SLOPE
        return Calibration(float(offset - slope * mean / deviation), float(slope / deviation))

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        odds_against = np.exp(np.minimum(-(self.offset + self.slope * scores), 700))
        return np.maximum(1 / (1 + odds_against), self.min_probability)

    def shift_to_rate(self, scores: np.ndarray, weights: np.ndarray, rate: float) -> Calibration:
        """The same slope, with the offset at which the mean probability of `scores` is `rate`."""
        calibration = replace(self, min_probability=0.0)
        for _ in range(200):
            probabilities = calibration.compute_probabilities(scores)
            excess = weights @ (probabilities - rate)
            step = np.clip(
                excess / max(weights @ (probabilities * (1 - probabilities)), 1e-300), -1, 1
            )
            calibration = replace(calibration, offset=float(calibration.offset - step))
            if abs(step) < 1e-10:
                break
        return replace(self, offset=calibration.offset)
