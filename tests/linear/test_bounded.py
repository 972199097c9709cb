import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from finmr.linear.bounded import minimize_quadratic


@given(st.integers(0, 9_999), st.integers(1, 15))
def test_minimum_equals_bounded_least_squares(seed, size):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(size + 3, size)) + 2 * rng.normal(size=(size + 3, 1))
    target, is_nonnegative = rng.normal(size=size + 3), rng.random(size) < 0.7
    bounds = np.where(is_nonnegative, 0, -np.inf), np.inf
    expected = lsq_linear(matrix, target, bounds, method="bvls").x
    actual = minimize_quadratic(matrix.T @ matrix, matrix.T @ target, is_nonnegative)
    np.testing.assert_allclose(actual, expected, atol=1e-7)
