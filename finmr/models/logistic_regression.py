"""Logistic regression (paper 4). By default it is a scorecard."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from finmr.evaluation.calibration import Calibration
from finmr.linear.design import Design
from finmr.linear.inference import summarize_coefficients
from finmr.linear.logistic import LogisticFit, LogisticSolver, solve_nested_subsets
from finmr.linear.solver import Fit
from finmr.models.feature_pool import FeaturePool
from finmr.models.linear import LinearPredictor
from finmr.models.scorecard import ScorecardData, select_scorecard_data
from finmr.models.training_data import TrainingData


class LogisticRegressionPredictor(LinearPredictor):
    IS_REFITTED_ON_ALL_FEATURES = True
    SCORES_LOG_ODDS = True

    @classmethod
    def select_data(cls, pool: FeaturePool) -> TrainingData:
        options = pool.data.options
        if options.transform == "woe" and not options.paper:
            return select_scorecard_data(pool)
        return pool.selected_data

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        return cls.fit_nested_subsets(data, [len(data.features)])[0]

    @classmethod
    def fit_nested_subsets(cls, data: TrainingData, sizes: Sequence[int]) -> list[Self]:
        """As `fit`, for the first features, as many as each of the increasing `sizes`."""
        design = cls.build_design(data)
        input_counts = [design.count_inputs(size) for size in sizes]
        thetas = solve_nested_subsets(
            design.build_chunk(data.rows), input_counts, _build_solver(data)
        )
        return [cls.from_theta(design, theta) for theta in thetas]

    @classmethod
    def start_fit(cls, data: TrainingData, design: Design) -> LogisticFit:
        return cls.start_nested_fits(data, design, [len(data.features)])[0]

    @classmethod
    def start_nested_fits(
        cls, data: TrainingData, design: Design, sizes: Sequence[int]
    ) -> list[LogisticFit]:
        solver, input_counts = _build_solver(data), [design.count_inputs(size) for size in sizes]
        states = solver.initialize_nested_states(design.build_chunk(data.rows), input_counts)
        return [Fit(solver, state) for state in states]

    @classmethod
    def summarize_fit(cls, data: TrainingData, design: Design, fit: LogisticFit) -> dict[str, Any]:
        summary = super().summarize_fit(data, design, fit)
        if data.options.transform == "woe":
            statistics = summarize_coefficients(
                fit, design.build_chunk(data.rows), data.class_scales
            )
            names = [term.name for term in design.terms]
            summary["coefficient_statistics"] = dict(zip(names, statistics, strict=True))
        if isinstance(data, ScorecardData):
            summary["excluded"] = {name: str(reason) for name, reason in data.exclusions.items()}
        return summary

    def round_scores(
        self, data: TrainingData, calibration: Calibration
    ) -> tuple[Self, Calibration]:
        """A scorecard's score becomes minus its whole points, so that sums are exact."""
        if not isinstance(data, ScorecardData):
            return self, calibration
        scaling = data.options.scaling
        factor = scaling.points_per_log_odds * calibration.slope
        effects = [np.round(factor * effects) + 0.0 for effects in self.effects]
        # The base points absorb the mean rounding error, which is weighted as the events are.
        intercept = -scaling.convert_to_points(calibration.offset) + factor * self.intercept
        for feature, exact, rounded in zip(data.features, self.effects, effects, strict=True):
            event_weights = feature.counts.sum_weights(data.partitions)[1]
            intercept += np.average(factor * exact - rounded, weights=event_weights)
        slope = 1 / scaling.points_per_log_odds
        return (
            replace(self, intercept=float(round(intercept)), effects=effects),
            replace(calibration, offset=scaling.even_odds_points * slope, slope=slope),
        )


def _build_solver(data: TrainingData) -> LogisticSolver:
    """The penalty is scaled by the mean weight, so that the unit of the weights does not matter."""
    return LogisticSolver(
        float(data.options.l2 * data.bin_tables[0].sum() / data.table_row_count),
        uses_gradient_descent=data.options.solver == "gd",
        is_nonnegative=isinstance(data, ScorecardData),
    )
