"""The SVM objective, computed from its definition to check the solvers."""

import numpy as np


def compute_hinge_objective(theta: np.ndarray, vectors: np.ndarray, costs: np.ndarray) -> float:
    return float(theta[1:] @ theta[1:] / 2 + costs @ np.maximum(1 - theta @ vectors, 0))
