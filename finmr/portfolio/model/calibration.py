"""Convert the neighbours' votes to probabilities that add up to the observed counts."""

from dataclasses import dataclass

import numpy as np

_SMOOTHING_GRID = np.geomspace(1e-3, 10, 33)
_FITTING_ITERATIONS = 30


@dataclass(frozen=True)
class VoteCalibration:
    """A rating's probability is proportional to `slope * vote_fraction + intercept`."""

    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]

    @staticmethod
    def from_smoothing(smoothing: float, priors: np.ndarray) -> VoteCalibration:
        """Shrink the vote fractions towards `priors`, which have `smoothing` times their weight."""
        return VoteCalibration((1.0,) * len(priors), tuple((smoothing * priors).tolist()))

    def compute_probabilities(self, vote_fractions: np.ndarray) -> np.ndarray:
        scores = vote_fractions * self.slopes + self.intercepts
        probabilities = scores / scores.sum(axis=1, keepdims=True)
        # `RatingKNN` lowers the losers of a tied vote by one ulp, which rounding can undo.
        winners = np.arange(len(scores)), vote_fractions.argmax(axis=1)
        is_tied = probabilities == probabilities[winners][:, None]
        is_tied &= vote_fractions < vote_fractions[winners][:, None]
        return np.nextafter(probabilities, 0, out=probabilities, where=is_tied)


def fit_calibration(
    vote_fractions: np.ndarray, labels: np.ndarray, priors: np.ndarray
) -> VoteCalibration:
    """Fit to out-of-fold `vote_fractions`, of shape (loans, ratings), by maximum likelihood.

    First the smoothing is chosen. Then each rating gets a factor, by iterative proportional
    fitting, so that its probabilities add up to its count in `labels`.
    """
    true_votes = vote_fractions[np.arange(len(labels)), labels]
    # One fictitious loan with no vote keeps the smoothing positive when every vote was right.
    true_votes, true_priors = np.append(true_votes, 0), np.append(priors[labels], priors.mean())
    smoothing = max(
        _SMOOTHING_GRID, key=lambda s: np.log((true_votes + s * true_priors) / (1 + s)).sum()
    )
    scores = vote_fractions + smoothing * priors
    observed = np.bincount(labels, minlength=len(priors))
    factors = np.ones(len(priors))
    for _ in range(_FITTING_ITERATIONS):
        expected = factors * (1 / (scores @ factors) @ scores)
        # A Gamma(1, 1) prior keeps the factor of a rating with very few loans near 1.
        factors *= (observed + 1) / (expected + factors)
    return VoteCalibration(tuple(factors.tolist()), tuple((factors * smoothing * priors).tolist()))
