"""Paper 4's SVM, read as a cascade SVM with feedback (Graf et al., NIPS 2004).

Each round, a mapper trains an SVM on its chunk plus the global support vectors, and the reducer
trains the global SVM on the union of the local support vectors. That union contains the previous
global support vectors, so its optimum is an increasing lower bound on the table's. The fit ends
when the objective over all rows meets the bound, so the result does not depend on the chunks.

With overlapping classes most rows are support vectors, and every task holds them all.
"""

from copy import replace
from dataclasses import dataclass

import msgspec
import numpy as np

from finmr.linear.hinge import compute_costs, compute_gap, solve_hinge
from finmr.linear.solver import Chunk
from finmr.support.errors import FinmrError

MAX_ROW_COUNT = 500_000

_GAP_TOLERANCE = 1e-6
# The interior-point method leaves the vectors on the margin slightly outside it.
_MAX_SUPPORT_MARGIN = 1.001


@dataclass(frozen=True)
class VectorSet:
    """Distinct `vectors` (inputs, count) of inputs times label, and the summed cost of each."""

    vectors: np.ndarray
    costs: np.ndarray

    @staticmethod
    def from_rows(vectors: np.ndarray, costs: np.ndarray) -> VectorSet:
        distinct, indices = _find_distinct_vectors(vectors[:, costs > 0])
        return VectorSet(distinct, np.bincount(indices, costs[costs > 0]))

    def __add__(self, other: VectorSet) -> VectorSet:
        vectors = np.hstack([self.vectors, other.vectors])
        return VectorSet.from_rows(vectors, np.r_[self.costs, other.costs])

    def take_vectors(self, mask: np.ndarray) -> VectorSet:
        return VectorSet(self.vectors[:, mask], self.costs[mask])


class CascadeState(msgspec.Struct, frozen=True, tag=True):
    """The global {W, SV}. Until convergence, `objective` belongs to the previous `theta`."""

    theta: np.ndarray
    support_vectors: VectorSet
    objective: float | None = None
    lower_bound: float = 0.0
    converged: bool = False

    @property
    def gap(self) -> float:
        return compute_gap(self.objective, self.lower_bound)

    @property
    def support_vector_count(self) -> int:
        return len(self.support_vectors.costs)


class LocalCascadeSvms(msgspec.Struct, frozen=True, tag=True):
    """The local {W, SV} of `chunk_count` chunks, and their hinge loss at the global W."""

    theta_sum: np.ndarray
    support_vectors: VectorSet
    loss: float
    chunk_count: int = 1

    def __add__(self, other: LocalCascadeSvms) -> LocalCascadeSvms:
        return LocalCascadeSvms(
            self.theta_sum + other.theta_sum,
            self.support_vectors + other.support_vectors,
            self.loss + other.loss,
            self.chunk_count + other.chunk_count,
        )


class CascadeSolver(msgspec.Struct, frozen=True, tag=True):
    """`class_costs` is the paper's C for a unit weight of non-events and of events."""

    class_costs: tuple[float, float]

    def initialize_state(self, sample: Chunk) -> CascadeState:
        """Zero weights and no support vectors. `sample` gives only the number of inputs."""
        input_count = len(sample.inputs)
        return CascadeState(
            np.zeros(input_count), VectorSet(np.empty((input_count, 0)), np.empty(0))
        )

    def summarize_chunk(self, state: CascadeState, chunk: Chunk) -> LocalCascadeSvms:
        """Emit only the chunk's own costs, so that the reducer counts each row once."""
        local = VectorSet.from_rows(
            chunk.inputs * chunk.signs, compute_costs(self.class_costs, chunk)
        )
        vectors, indices = _find_distinct_vectors(
            np.hstack([local.vectors, state.support_vectors.vectors])
        )
        local_indices, global_indices = np.split(indices, [len(local.costs)])
        # A global support vector's cost may already include this chunk's rows.
        costs = np.zeros(vectors.shape[1])
        np.maximum.at(costs, indices, np.r_[local.costs, state.support_vectors.costs])

        has_both_classes = len(np.unique(vectors[0])) == 2
        theta = solve_hinge(vectors, costs)[0] if has_both_classes else state.theta
        is_support = theta @ local.vectors <= _MAX_SUPPORT_MARGIN
        return LocalCascadeSvms(
            theta,
            local.take_vectors(is_support | np.isin(local_indices, global_indices)),
            float(local.costs @ np.maximum(1 - state.theta @ local.vectors, 0)),
        )

    def update_state(
        self, state: CascadeState, total: LocalCascadeSvms, row_count: int
    ) -> CascadeState:
        """Train the global SVM on the local support vectors, starting from the mean local W."""
        objective = float(state.theta[1:] @ state.theta[1:] / 2 + total.loss)
        if compute_gap(objective, state.lower_bound) <= _GAP_TOLERANCE:
            return replace(state, objective=objective, converged=True)
        union, mean_theta = total.support_vectors, total.theta_sum / total.chunk_count
        theta, lower_bound = solve_hinge(union.vectors, union.costs, initial_theta=mean_theta)
        support_vectors = union.take_vectors(theta @ union.vectors <= _MAX_SUPPORT_MARGIN)
        return CascadeState(theta, support_vectors, objective, lower_bound)


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROW_COUNT:
        raise FinmrError(
            f"The table has {row_count:,} rows, and the SVM of --paper takes at most "
            f"{MAX_ROW_COUNT:,}, as every task holds all support vectors. Remove --paper, or "
            "remove svm from --models."
        )


def _find_distinct_vectors(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns of `vectors`, and each column's index among them."""
    # Comparing columns as byte strings is much faster than `np.unique(axis=1)`.
    records = np.ascontiguousarray(vectors.T).view(f"V{vectors.itemsize * len(vectors)}").ravel()
    _, first_indices, indices = np.unique(records, return_index=True, return_inverse=True)
    return vectors[:, first_indices], indices
