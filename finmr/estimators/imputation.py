"""Finite inputs for the models that measure distances or sum their inputs."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Imputer:
    """Each column's finite training minimum, median and maximum, or zeros if it has none.

    scikit-learn's `SimpleImputer` rejects infinities, which ratios in loan tables often are.
    """

    minimums: np.ndarray
    medians: np.ndarray
    maximums: np.ndarray

    @staticmethod
    def from_matrix(X: np.ndarray) -> Imputer:
        is_finite = np.isfinite(X)
        columns = np.ascontiguousarray(np.where(is_finite, X, np.inf).T)
        columns.sort()
        last = np.maximum(is_finite.sum(axis=0) - 1, 0)
        indices = np.array([0 * last, last // 2, (last + 1) // 2, last])
        low, below, above, high = np.nan_to_num(columns[np.arange(len(last)), indices], posinf=0)
        return Imputer(low, below / 2 + above / 2, high)

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Replace NaN by the median, and an infinity by the extreme of its sign."""
        is_finite = np.isfinite(X)
        if is_finite.all():
            return X
        substitutes = np.where(np.isnan(X), self.medians, X.clip(self.minimums, self.maximums))
        return np.where(is_finite, X, substitutes)
