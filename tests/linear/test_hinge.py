import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from finmr.linear.hinge import solve_hinge
from tests.hinge_objective import compute_hinge_objective


@given(st.integers(0, 999), st.sampled_from([0.01, 0.1, 1]), st.sampled_from([0, 1]), st.booleans())
def test_objective_and_lower_bound_match_libsvm(make_problem, seed, c, noise, has_initial_theta):
    rows = make_problem(seed, row_count=100, noise=noise)
    vectors, costs = rows.inputs * rows.signs, c * rows.weights
    oracle = SVC(kernel="linear", tol=1e-5).fit(rows.inputs[1:].T, rows.is_event, costs)
    expected = compute_hinge_objective(np.r_[oracle.intercept_, oracle.coef_[0]], vectors, costs)
    initial_theta = np.random.default_rng(seed).normal(0, 3, 5) if has_initial_theta else None
    theta, lower_bound = solve_hinge(vectors, costs, initial_theta=initial_theta)
    actual = compute_hinge_objective(theta, vectors, costs)
    assert lower_bound * (1 - 1e-7) <= actual <= expected * (1 + 1e-6)
    assert lower_bound == pytest.approx(expected, rel=1e-3)
