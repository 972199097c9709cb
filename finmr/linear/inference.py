"""The standard error, p-value and variance inflation of each logistic coefficient."""

import math
from typing import TypedDict

import numpy as np

from finmr.linear.logistic import LogisticFit, compute_row_derivatives
from finmr.linear.solver import Chunk


class CoefficientStatistics(TypedDict):
    """`p_value` is that of Wald's two-sided test."""

    coefficient: float
    standard_error: float
    p_value: float
    vif: float


def summarize_coefficients(
    fit: LogisticFit, sample: Chunk, class_scales: tuple[float, float]
) -> list[CoefficientStatistics]:
    """For each input but the intercept. The weights of `sample` must represent the whole table.

    `class_scales` turn each class's weights into effective row counts.
    """
    theta, inputs = fit.state.theta, sample.inputs
    weights = sample.weights * np.take(class_scales, sample.is_event)
    log_odds = theta @ inputs + math.log(class_scales[1] / class_scales[0])
    curvatures = compute_row_derivatives(log_odds, sample.signs, weights)[2]
    errors = np.sqrt(np.diag(np.linalg.pinv(inputs * curvatures @ inputs.T, hermitian=True)))
    covariance = np.atleast_2d(np.cov(inputs[1:], aweights=sample.weights, ddof=0))
    inflations = np.diag(np.linalg.pinv(covariance, hermitian=True)) * np.diag(covariance)
    return [
        {
            "coefficient": float(value),
            "standard_error": float(error),
            "p_value": math.erfc(abs(value) / error / math.sqrt(2)) if error else 1.0,
            "vif": max(float(inflation), 1.0),
        }
        for value, error, inflation in zip(theta[1:], errors[1:], inflations, strict=True)
    ]
