"""The linear support vector machine (paper 4)."""

from typing import Any, Self

from finmr.linear.cascade import CascadeSolver
from finmr.linear.design import Design
from finmr.linear.solver import AnyFit, Fit
from finmr.linear.svm import SvmSolver
from finmr.models.linear import LinearPredictor
from finmr.models.training_data import TrainingData


class SvmPredictor(LinearPredictor):
    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        design = cls.build_design(data)
        theta = _build_solver(data).solve_sample(design.build_chunk(data.rows))
        return cls.from_theta(design, theta)

    @classmethod
    def start_fit(cls, data: TrainingData, design: Design) -> AnyFit:
        default_solver = _build_solver(data)
        solver = CascadeSolver(default_solver.class_costs) if data.options.paper else default_solver
        return Fit(solver, solver.initialize_state(design.build_chunk(data.rows)))

    @classmethod
    def summarize_fit(cls, data: TrainingData, design: Design, fit: AnyFit) -> dict[str, Any]:
        return super().summarize_fit(data, design, fit) | {"gap": fit.state.gap}


def _build_solver(data: TrainingData) -> SvmSolver:
    """The costs give both classes the same total weight."""
    costs = data.options.svm_c * data.table_row_count / (2 * data.bin_tables[0].sum(1))
    # A sample's optimum only approximates the table's, so a loose tolerance is sufficient.
    tolerance = 1e-8 if data.is_fully_sampled else 1e-4
    return SvmSolver((float(costs[0]), float(costs[1])), tolerance)
