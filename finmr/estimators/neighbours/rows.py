"""What the two searches share: scaling, the tolerance for ties, duplicate rows and threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from finmr.support.threads import map_in_threads

# Beyond this many units from the training rows, squares would overflow in single precision.
_MAX_SCALED_VALUE = 1e15
_MAX_TOLERANCE = 1e-9
# Arithmetic steps per task. Thread overhead dominates smaller tasks; larger ones delay SIGINT.
_MIN_TASK_COST = 4_000_000
_MAX_TASK_COST = 1_000_000_000


class Search(Protocol):
    def compute_probabilities(self, X: np.ndarray, thread_count: int) -> np.ndarray: ...


@dataclass(frozen=True)
class ReferenceRows:
    """Finite training rows with their class indices. A row represents `frequencies` equal ones."""

    values: np.ndarray
    labels: np.ndarray
    frequencies: np.ndarray
    class_count: int

    def replace_frequencies(self, frequencies: np.ndarray) -> ReferenceRows:
        """A copy with new `frequencies`, without the rows whose frequency is zero."""
        indices = np.flatnonzero(frequencies)
        return ReferenceRows(
            self.values[indices], self.labels[indices], frequencies[indices], self.class_count
        )


@dataclass(frozen=True)
class FeatureScaling:
    """`(x - origin) / unit`, and the `tolerance` by which rounding may then change a distance."""

    origin: np.ndarray
    unit: np.ndarray
    tolerance: float

    @staticmethod
    def from_range(
        low: np.ndarray, high: np.ndarray, origin: np.ndarray, unit: np.ndarray
    ) -> FeatureScaling:
        """For columns whose training values lie between `low` and `high`."""
        # A constant column adds the same amount to every distance, so it is scaled to zero.
        unit = np.where(high > low, unit, np.inf)
        rounding = np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high)) / unit
        return FeatureScaling(
            origin, unit, min(4 * float(np.linalg.norm(rounding)), _MAX_TOLERANCE)
        )

    def transform(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scaled = np.subtract(X, self.origin, order="C")
            scaled /= self.unit
        return np.clip(scaled, -_MAX_SCALED_VALUE, _MAX_SCALED_VALUE, out=scaled)


def find_unique_rows(
    rows: np.ndarray, labels: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return `(indices, inverse)` such that `rows[indices][inverse] == rows`, likewise `labels`.

    One sort of a projection is much faster than a sort by every column. If different rows
    have equal projections a duplicate may remain, which costs time and changes no result.
    """
    direction = np.random.default_rng(0).uniform(1, 2, rows.shape[1])
    projection = np.einsum("ij,j->i", rows, direction)
    if labels is not None:
        projection += labels
    order = np.argsort(projection)
    collisions = np.flatnonzero(np.diff(projection[order]) == 0)
    is_new = np.ones(len(rows), bool)
    before, after = order[collisions], order[collisions + 1]
    is_new[collisions + 1] = (rows[before] != rows[after]).any(axis=1)
    if labels is not None:
        is_new[collisions + 1] |= labels[before] != labels[after]
    inverse = np.empty(len(rows), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return order[is_new], inverse


def map_row_slices(
    function: Callable[[slice], np.ndarray], row_count: int, row_cost: int, thread_count: int
) -> np.ndarray:
    """Call `function` on consecutive slices of the rows, and concatenate its results."""
    task_cost = np.clip(row_count * row_cost // (16 * thread_count), _MIN_TASK_COST, _MAX_TASK_COST)
    size = max(1, int(task_cost) // row_cost)
    slices = [slice(start, start + size) for start in range(0, row_count, size)]
    return np.concatenate(list(map_in_threads(function, slices, min(thread_count, len(slices)))))
