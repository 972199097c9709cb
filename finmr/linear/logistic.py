"""L2-penalized logistic regression, as sums over chunks and a step from their total.

The objective is sum_i w_i log(1 + exp(-y_i theta.x_i)) + l2 / 2 |theta|², with no penalty on the
intercept theta[0]. That is scikit-learn's objective with C = 1 / l2.
"""

from collections.abc import Sequence
from copy import replace

import msgspec
import numpy as np

from finmr.linear.bounded import minimize_quadratic
from finmr.linear.solver import Chunk, Fit, solve_in_process

# Approximate root mean square changes of the log odds at which to stop. After a Newton step, the
# remaining error is about the square of the step.
_NEWTON_TOLERANCE = 3e-3
_DESCENT_TOLERANCE = 3e-4


class GradientStatistics(msgspec.Struct, frozen=True, tag=True):
    """Paper 4's `temp`. Gradient descent omits `hessian`."""

    loss: float
    gradient: np.ndarray
    hessian: np.ndarray | None

    def __add__(self, other: GradientStatistics) -> GradientStatistics:
        hessian = None if self.hessian is None else self.hessian + other.hessian
        return GradientStatistics(self.loss + other.loss, self.gradient + other.gradient, hessian)


class LogisticState(msgspec.Struct, frozen=True, tag=True):
    """`learning_rate` has one element for each input, or is None for Newton's method.

    `accepted_theta` is the last theta that lowered the objective, to `objective`, and `hessian` is
    the objective's there.
    """

    theta: np.ndarray
    learning_rate: np.ndarray | None = None
    accepted_theta: np.ndarray | None = None
    objective: float | None = None
    hessian: np.ndarray | None = None
    converged: bool = False


class LogisticSolver(msgspec.Struct, frozen=True, tag=True):
    """A fit uses as many of a chunk's leading inputs as its theta has elements.

    If `is_nonnegative`, no coefficient but the intercept may be negative.
    """

    l2: float
    uses_gradient_descent: bool = False
    is_nonnegative: bool = False

    def initialize_state(self, sample: Chunk) -> LogisticState:
        return self.initialize_nested_states(sample, [len(sample.inputs)])[0]

    def initialize_nested_states(
        self, sample: Chunk, input_counts: Sequence[int]
    ) -> list[LogisticState]:
        """A state for each of the increasing `input_counts`.

        Newton's method starts from the optimum of `sample`, and gradient descent from zero.
        """
        if not self.uses_gradient_descent:
            return [
                LogisticState(theta) for theta in solve_nested_subsets(sample, input_counts, self)
            ]
        hessian = self.summarize_chunk(LogisticState(np.zeros(input_counts[-1])), sample).hessian
        assert hessian is not None
        hessian = hessian + self.l2 * np.eye(len(hessian))
        return [
            LogisticState(np.zeros(count), _compute_learning_rate(hessian[:count, :count]))
            for count in input_counts
        ]

    def summarize_chunk(self, state: LogisticState, chunk: Chunk) -> GradientStatistics:
        inputs = chunk.inputs[: len(state.theta)]
        log_odds = np.dot(state.theta, inputs)  # unlike @, dot releases the GIL
        losses, residuals, curvatures = compute_row_derivatives(
            log_odds, chunk.signs, chunk.sample_weight
        )
        hessian = None
        if state.learning_rate is None:
            scaled_inputs = inputs * np.sqrt(curvatures)
            hessian = np.dot(scaled_inputs, scaled_inputs.T)
        return GradientStatistics(float(losses.sum()), np.dot(inputs, residuals), hessian)

    def update_state(
        self, state: LogisticState, total: GradientStatistics, row_count: int
    ) -> LogisticState:
        penalty = np.r_[0.0, np.full(len(state.theta) - 1, self.l2)]
        objective = total.loss + penalty @ state.theta**2 / 2
        if state.objective is not None and objective > state.objective * (1 + 1e-12):
            # The last step raised the objective, so halve it.
            learning_rate = None if state.learning_rate is None else state.learning_rate / 2
            theta = (state.theta + state.accepted_theta) / 2
            return replace(state, theta=theta, learning_rate=learning_rate)

        gradient, hessian = total.gradient + penalty * state.theta, None
        if state.learning_rate is not None:
            curvature, max_decrease = (
                np.diag(1 / state.learning_rate),
                _DESCENT_TOLERANCE**2 * objective,
            )
        else:
            assert total.hessian is not None
            curvature = hessian = total.hessian + np.diag(penalty + 1e-10)
            max_decrease = _NEWTON_TOLERANCE**2 * total.hessian[0, 0]
        is_nonnegative = self.is_nonnegative & (np.arange(len(gradient)) > 0)
        theta = minimize_quadratic(curvature, curvature @ state.theta - gradient, is_nonnegative)
        converged = bool((state.theta - theta) @ gradient < max_decrease)
        return LogisticState(
            theta, state.learning_rate, state.theta, float(objective), hessian, converged
        )


type LogisticFit = Fit[LogisticSolver, LogisticState]


def compute_row_derivatives(
    log_odds: np.ndarray, signs: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's weighted log loss, and its first two derivatives by the log odds."""
    margins = log_odds * signs
    clipped_margins = np.maximum(margins, -300)  # so that the odds cannot overflow
    error_odds = np.exp(-clipped_margins)
    likelihoods = 1 / (1 + error_odds)
    losses = clipped_margins - margins - np.log(likelihoods)
    errors = error_odds * likelihoods
    if weights is not None:
        losses *= weights
        errors *= weights
    return losses, -signs * errors, errors * likelihoods


def _compute_learning_rate(hessian: np.ndarray) -> np.ndarray:
    """One constant rate on inputs scaled to equal mean squares, in the units of each input.

    `hessian` is at zero, where the curvature is largest, so any rate below 2 / its largest
    eigenvalue lowers the objective at every step.
    """
    diagonal = np.diag(hessian)
    return 1.9 / np.linalg.eigvalsh(hessian / np.sqrt(np.outer(diagonal, diagonal)))[-1] / diagonal


def solve_nested_subsets(
    rows: Chunk, input_counts: Sequence[int], solver: LogisticSolver
) -> list[np.ndarray]:
    """The optimal theta for each of the increasing `input_counts`, by Newton's method in process.

    Each solution is the starting point of the next.
    """
    weights = rows.weights
    theta = np.log([(weights @ rows.is_event + 1e-9) / (weights @ ~rows.is_event + 1e-9)])
    thetas = []
    for input_count in input_counts:
        state = LogisticState(np.pad(theta, (0, input_count - len(theta))))
        theta = solve_in_process(Fit(solver, state), rows).state.theta
        thetas.append(theta)
    return thetas


def solve_logistic(rows: Chunk, l2: float) -> np.ndarray:
    return solve_nested_subsets(rows, [len(rows.inputs)], LogisticSolver(l2))[0]
