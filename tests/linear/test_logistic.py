import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from finmr.linear.logistic import LogisticSolver, LogisticState, solve_logistic
from finmr.linear.solver import Fit, solve_in_process


def solve_with_scikit_learn(rows, l2):
    oracle = LogisticRegression(C=1 / l2, solver="newton-cholesky", tol=1e-12)
    oracle.fit(rows.inputs[1:].T, rows.is_event, rows.weights)
    return np.r_[oracle.intercept_, oracle.coef_[0]]


@given(st.integers(0, 999), st.sampled_from([0.01, 1, 100]), st.sampled_from([0, 1]))
def test_newton_matches_scikit_learn(make_problem, seed, l2, noise):
    rows = make_problem(seed, noise=noise)
    assert solve_logistic(rows, l2) == pytest.approx(solve_with_scikit_learn(rows, l2), abs=1e-4)


def test_newton_converges_from_a_distant_initial_theta(make_problem):
    rows = make_problem(0)
    fit = solve_in_process(Fit(LogisticSolver(1.0), LogisticState(np.full(5, 25.0))), rows)
    assert fit.state.theta == pytest.approx(solve_with_scikit_learn(rows, 1.0), abs=1e-4)


def test_gradient_descent_starts_from_zero_and_steps_along_the_gradient(make_problem):
    rows, solver = make_problem(0), LogisticSolver(1.0, uses_gradient_descent=True)
    state = solver.initialize_state(rows)
    assert not state.theta.any()
    temp = solver.summarize_chunk(state, rows)
    assert temp.hessian is None
    expected = state.learning_rate * (rows.inputs @ (rows.weights * (rows.is_event - 0.5)))
    assert solver.update_state(state, temp, len(rows)).theta == pytest.approx(expected)


@pytest.mark.parametrize("rate_factor", [1, 50])
def test_gradient_descent_matches_scikit_learn(make_problem, rate_factor):
    rows, solver = make_problem(0), LogisticSolver(1.0, uses_gradient_descent=True)
    rows.inputs[1] *= 100
    learning_rate = rate_factor * solver.initialize_state(rows).learning_rate
    fit = solve_in_process(Fit(solver, LogisticState(np.zeros(5), learning_rate)), rows, 500)
    assert fit.state.converged
    assert fit.state.theta == pytest.approx(solve_with_scikit_learn(rows, 1.0), abs=2e-3)
