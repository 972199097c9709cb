"""Newton's method for the additive model, with a Gaussian prior on each group of coefficients.

A chunk's `inputs` hold each term's cell for each row, so a mapper only adds into tables. The part
of the Hessian between two terms costs a pass over the rows for each pair of terms, and changes
little with theta. It is therefore computed only on request, and otherwise the last one serves.
"""

from collections.abc import Sequence
from copy import replace
from itertools import accumulate

import msgspec
import numpy as np

from finmr.linear.additive.priors import get_typical_variances, update_variances
from finmr.linear.additive.state import AdditiveState, CellStatistics, NewtonStep
from finmr.linear.additive.terms import AdditiveTerm
from finmr.linear.bounded import minimize_quadratic
from finmr.linear.logistic import compute_row_derivatives
from finmr.linear.solver import Chunk

# The root mean square change of the log odds at which to stop, and above which the Hessian is
# out of date. The error that remains after a step is several times smaller than the step.
_TOLERANCE = 0.03
_MAX_CHANGE_FOR_SAME_HESSIAN = 0.4
_MAX_ROUNDS_FOR_SAME_HESSIAN = 4
_VARIANCE_UPDATES = 2
# A cell's curvature may exceed that in the Hessian by this factor before the step is damped.
_CURVATURE_MARGIN = 1.5


class AdditiveSolver(msgspec.Struct, frozen=True, tag=True):
    """`class_scales` multiply the weights of non-events and events, so that each class counts as
    its effective number of rows. The intercept stays that of the original weights.
    """

    terms: list[AdditiveTerm]
    class_scales: tuple[float, float]

    def initialize_state(self, sample: Chunk) -> AdditiveState:
        theta = np.zeros(1 + sum(term.coefficient_count for term in self.terms))
        theta[0] = np.log(sample.weights @ sample.is_event / (sample.weights @ ~sample.is_event))
        return AdditiveState(theta, get_typical_variances(self._get_group_kinds()))

    def attach_hessian(self, state: AdditiveState, sample: Chunk) -> AdditiveState:
        """The start of a fit on all rows, with the Hessian estimated from `sample`."""
        total = self.summarize_chunk(AdditiveState(state.theta, state.variances), sample)
        return AdditiveState(
            state.theta,
            state.variances,
            total.hessian,
            total.curvatures,
            _MAX_ROUNDS_FOR_SAME_HESSIAN,
        )

    def split_coefficients(self, theta: np.ndarray) -> list[np.ndarray]:
        return _split_array(theta[1:], [term.coefficient_count for term in self.terms])

    def split_cells(self, values: np.ndarray) -> list[np.ndarray]:
        return _split_array(values, [term.cell_count for term in self.terms])

    def compute_tables(self, theta: np.ndarray) -> list[np.ndarray]:
        return list(
            map(AdditiveTerm.compute_table, self.terms, self.split_coefficients(theta), strict=True)
        )

    def compute_derivatives(self, theta: np.ndarray, chunk: Chunk) -> tuple[np.ndarray, ...]:
        """Each row's loss, and its first two derivatives by the log odds."""
        offset = np.log(self.class_scales[1] / self.class_scales[0])
        log_odds = np.full(len(chunk), theta[0] + offset)
        for table, cells in zip(self.compute_tables(theta), chunk.inputs, strict=True):
            log_odds += table.take(cells)
        weights = chunk.weights * np.take(self.class_scales, chunk.is_event)
        return compute_row_derivatives(log_odds, chunk.signs, weights)

    def summarize_chunk(self, state: AdditiveState, chunk: Chunk) -> CellStatistics:
        losses, residuals, row_curvatures = self.compute_derivatives(state.theta, chunk)
        gradients, curvatures = (
            [
                np.bincount(cells, values, term.cell_count)
                for term, cells in zip(self.terms, chunk.inputs, strict=True)
            ]
            for values in (residuals, row_curvatures)
        )
        hessian = None
        if not state.hessian_rounds_left:
            hessian = self._compute_hessian(chunk.inputs, row_curvatures, curvatures)
        return CellStatistics(
            float(losses.sum()), np.concatenate(gradients), np.concatenate(curvatures), hessian
        )

    def _compute_hessian(
        self, cells: np.ndarray, row_curvatures: np.ndarray, curvatures: list[np.ndarray]
    ) -> np.ndarray:
        dense = [(i, term.basis) for i, term in enumerate(self.terms) if term.basis is not None]
        starts = list(accumulate((basis.shape[1] for _, basis in dense), initial=1))
        hessian, joint_cells = np.zeros((starts[-1], starts[-1])), np.empty_like(cells[0])
        hessian[0, 0] = row_curvatures.sum()
        width = max((len(basis) for _, basis in dense), default=0)
        for position, (index, basis) in enumerate(dense):
            term_slice = slice(starts[position], starts[position + 1])
            hessian[0, term_slice] = curvatures[index] @ basis
            blocks, offsets = [curvatures[index][:, None] * basis], cells[index] * width
            for other, other_basis in dense[position + 1 :]:
                np.add(offsets, cells[other], out=joint_cells)
                table = np.bincount(joint_cells, row_curvatures, len(basis) * width)
                blocks.append(table.reshape(-1, width)[:, : len(other_basis)] @ other_basis)
            hessian[term_slice, term_slice.start :] = basis.T @ np.hstack(blocks)
        return np.triu(hessian) + np.triu(hessian, 1).T

    def update_state(
        self, state: AdditiveState, total: CellStatistics, row_count: int
    ) -> AdditiveState:
        if total.hessian is not None:
            state = replace(
                state,
                hessian=total.hessian,
                hessian_curvatures=total.curvatures,
                hessian_rounds_left=_MAX_ROUNDS_FOR_SAME_HESSIAN,
            )
        gradient = self._project_gradients(total.gradients)
        precisions, step_size = self._expand_precisions(state.variances), 1.0
        objective = float(total.loss + precisions @ state.theta**2 / 2)
        if last := state.last_step:
            step = state.theta - last.theta
            if objective > (last.loss + precisions @ last.theta**2 / 2) * (1 + 1e-6):
                halved = replace(last, slope=last.slope / 2)
                return replace(state, theta=last.theta + step / 2, last_step=halved)
            # Each wide term steps independently, so terms that overlap overshoot together. The
            # slopes at both ends of the last step show by how much (Barzilai and Borwein).
            start_slope = last.slope + (precisions * last.theta) @ step
            end_slope = (gradient + precisions * state.theta) @ step
            if start_slope < 0 and start_slope < end_slope:
                step_size = min(state.step_size * start_slope / (start_slope - end_slope), 1.0)

        optimum, variances, errors = self._solve_quadratic(state, total, gradient)
        step = step_size * (optimum - state.theta)
        change = self._measure_change(optimum - state.theta, total.curvatures)
        assert state.hessian is not None
        is_hessian_valid = change < _MAX_CHANGE_FOR_SAME_HESSIAN or total.hessian is None
        return replace(
            state,
            theta=state.theta + step,
            variances=variances,
            hessian_rounds_left=(state.hessian_rounds_left - 1) * is_hessian_valid,
            last_step=NewtonStep(state.theta, total.loss, float(gradient @ step)),
            step_size=step_size,
            errors=errors,
            objective=objective,
            converged=change < _TOLERANCE,
        )

    def _solve_quadratic(
        self, state: AdditiveState, total: CellStatistics, gradient: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The optimal theta and variances of the quadratic model, and the cells' errors."""
        sizes = [term.coefficient_count for term in self.terms]
        is_dense = np.r_[True, np.repeat([term.basis is not None for term in self.terms], sizes)]
        is_nonnegative = np.concatenate(
            [[False], *(np.arange(t.coefficient_count) < t.nonnegative_count for t in self.terms)]
        )
        hessian = self._correct_hessian(state, total.curvatures)
        linear = hessian @ state.theta[is_dense] - gradient[is_dense]
        group_indices = np.repeat(np.arange(len(state.variances)), self._get_group_sizes())
        variances = state.variances
        for update in range(_VARIANCE_UPDATES + 1):
            precisions = self._expand_precisions(variances)
            theta, posterior_variances = np.empty((2, len(precisions)))
            posterior_precision = hessian + np.diag(precisions[is_dense])
            covariance = np.linalg.inv(posterior_precision)
            theta[is_dense], posterior_variances[is_dense] = (
                covariance @ linear,
                np.diag(covariance),
            )
            if is_nonnegative.any():
                bounds = is_nonnegative[is_dense]
                theta[is_dense] = minimize_quadratic(posterior_precision, linear, bounds)
            self._solve_wide_terms(state.theta, total, precisions, theta, posterior_variances)
            if update < _VARIANCE_UPDATES:
                degrees = np.maximum(1 - posterior_variances * precisions, 0)
                degrees[is_nonnegative & (theta == 0)] = 0
                variances = update_variances(
                    variances,
                    self._get_group_kinds(),
                    np.bincount(group_indices, theta[1:] ** 2, len(variances)),
                    np.bincount(group_indices, degrees[1:], len(variances)),
                )
        return theta, variances, self._compute_errors(covariance, posterior_variances)

    def _solve_wide_terms(
        self,
        start: np.ndarray,
        total: CellStatistics,
        precisions: np.ndarray,
        theta: np.ndarray,
        posterior_variances: np.ndarray,
    ) -> None:
        """Fill in `theta` and `posterior_variances`. The dense step corrects the mean log odds, so
        the intercept offsets what each wide term adds to that mean.
        """
        by_coefficient = map(
            self.split_coefficients, (start, precisions, theta, posterior_variances)
        )
        by_cell = map(self.split_cells, (total.gradients, total.curvatures))
        for term, *arrays in zip(self.terms, *by_coefficient, *by_cell, strict=True):
            if term.basis is None:
                old, precision, new, variance, gradient, curvature = arrays
                linear = curvature * (old + gradient.sum() / curvature.sum()) - gradient
                variance[:] = 1 / (curvature + precision)
                shift = (curvature @ old - (curvature * variance) @ linear) / (
                    curvature @ (precision * variance)
                )
                new[:] = (linear - curvature * shift) * variance
                theta[0] += shift

    def _correct_hessian(self, state: AdditiveState, curvatures: np.ndarray) -> np.ndarray:
        """Add the curvature of cells that a sample's Hessian missed, so that no step overshoots."""
        assert state.hessian is not None and state.hessian_curvatures is not None
        excess = np.maximum(curvatures - _CURVATURE_MARGIN * state.hessian_curvatures, 0)
        hessian, start = state.hessian.copy(), 1
        for term, term_excess in zip(self.terms, self.split_cells(excess), strict=True):
            if term.basis is not None:
                term_slice = slice(start, start := start + term.coefficient_count)
                hessian[term_slice, term_slice] += term.basis.T * term_excess @ term.basis
        return hessian

    def _compute_errors(self, covariance: np.ndarray, variances: np.ndarray) -> np.ndarray:
        cell_variances, start = [], 1
        for term, term_variances in zip(
            self.terms, self.split_coefficients(variances), strict=True
        ):
            if term.basis is not None:
                term_slice = slice(start, start := start + term.coefficient_count)
                term_covariance = covariance[term_slice, term_slice]
                term_variances = (term.basis @ term_covariance * term.basis).sum(1)
            cell_variances.append(term_variances)
        return np.sqrt(np.maximum(np.concatenate(cell_variances), 0))

    def _measure_change(self, step: np.ndarray, curvatures: np.ndarray) -> float:
        """The root mean square change of the log odds, as if the terms were independent."""
        total = curvatures[: self.terms[0].cell_count].sum()
        variance, mean = 0.0, step[0]
        for table, weights in zip(
            self.compute_tables(step), self.split_cells(curvatures), strict=True
        ):
            table_mean = weights @ table / total
            variance, mean = (
                variance + weights @ (table - table_mean) ** 2 / total,
                mean + table_mean,
            )
        return float(np.sqrt(variance + mean**2))

    def _project_gradients(self, cell_gradients: np.ndarray) -> np.ndarray:
        by_term = self.split_cells(cell_gradients)
        pairs = zip(self.terms, by_term, strict=True)
        return np.concatenate(
            [[by_term[0].sum()], *(g if t.basis is None else g @ t.basis for t, g in pairs)]
        )

    def _expand_precisions(self, variances: np.ndarray) -> np.ndarray:
        return np.r_[1e-9, np.repeat(1 / variances, self._get_group_sizes())]

    def _get_group_sizes(self) -> list[int]:
        return [size for term in self.terms for size in term.group_sizes]

    def _get_group_kinds(self) -> np.ndarray:
        return np.array([kind for term in self.terms for kind in term.group_kinds])


def _split_array(values: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    return [values[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]
