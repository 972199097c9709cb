"""Newton's step when some coefficients must not be negative."""

import numpy as np

_MAX_BLOCK_EXCHANGES = 3


def minimize_quadratic(
    hessian: np.ndarray, linear: np.ndarray, is_nonnegative: np.ndarray
) -> np.ndarray:
    """Minimize theta.hessian.theta / 2 - linear.theta subject to theta[is_nonnegative] >= 0.

    This is block principal pivoting (Júdice and Pires): exchange all infeasible variables while
    that makes progress, and otherwise only the last, which guarantees termination.
    """
    is_free = np.ones(len(linear), bool)
    tolerance = 1e-10 * np.abs(linear).max()
    min_count, exchanges_left = len(linear) + 1, 0
    while True:
        theta = np.zeros(len(linear))
        theta[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], linear[is_free])
        is_infeasible = np.where(is_free, theta < 0, hessian @ theta - linear < -tolerance)
        infeasible = np.flatnonzero(is_infeasible & is_nonnegative)
        if not len(infeasible):
            return theta
        exchanges_left = _MAX_BLOCK_EXCHANGES if len(infeasible) < min_count else exchanges_left - 1
        min_count = min(min_count, len(infeasible))
        is_free[infeasible if exchanges_left > 0 else infeasible[-1]] ^= True
