"""The records that the additive solver's mapper and reducer exchange."""

from collections.abc import Sequence

import msgspec
import numpy as np

from finmr.encoding.blocks import BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.linear.additive.terms import AdditiveTerm, find_cells
from finmr.linear.solver import Chunk


class CellDesign(msgspec.Struct, frozen=True, tag=True):
    """For each term, its `feature_indices` and `bin_by_code`."""

    lookups: list[tuple[tuple[int, ...], tuple[np.ndarray, ...]]]
    projection: BlockProjection

    @staticmethod
    def from_terms(terms: Sequence[AdditiveTerm], projection: BlockProjection) -> CellDesign:
        return CellDesign([(term.feature_indices, term.bin_by_code) for term in terms], projection)

    def build_chunk(self, batch: EncodedBatch) -> Chunk:
        cells = np.empty((len(self.lookups), len(batch)), np.intp)
        for row, lookup in zip(cells, self.lookups, strict=True):
            row[:] = find_cells(batch.codes, *lookup)
        return Chunk(cells, batch.is_event, batch.sample_weight)


class CellStatistics(msgspec.Struct, frozen=True, tag=True):
    """Paper 4's `temp`: the loss, and its first two derivatives in each cell of each term."""

    loss: float
    gradients: np.ndarray
    curvatures: np.ndarray
    hessian: np.ndarray | None

    def __add__(self, other: CellStatistics) -> CellStatistics:
        return CellStatistics(
            self.loss + other.loss,
            self.gradients + other.gradients,
            self.curvatures + other.curvatures,
            None if self.hessian is None else self.hessian + other.hessian,
        )


class NewtonStep(msgspec.Struct, frozen=True):
    """Where the last step started, and the loss and its slope along the step there."""

    theta: np.ndarray
    loss: float
    slope: float


class AdditiveState(msgspec.Struct, frozen=True, tag=True):
    """Attributes
    ----------
    theta : the intercept, then the coefficients of each term.
    variances : the prior variance of each group.
    hessian : of the intercept and the dense terms, when the cells had `hessian_curvatures`.
    hessian_rounds_left : at 0, the next round computes `hessian`.
    errors : the posterior standard deviation of each cell.
    """

    theta: np.ndarray
    variances: np.ndarray
    hessian: np.ndarray | None = None
    hessian_curvatures: np.ndarray | None = None
    hessian_rounds_left: int = 0
    last_step: NewtonStep | None = None
    step_size: float = 1.0
    errors: np.ndarray | None = None
    objective: float | None = None
    converged: bool = False
