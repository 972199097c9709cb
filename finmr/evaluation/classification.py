"""Metrics of predicted classes, computed from a confusion matrix. Matrices merge with `+`."""

from typing import Any, NamedTuple

import numpy as np


class ClassMetrics(NamedTuple):
    """One value for each class, or NaN where its denominator is zero."""

    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray


def divide_or_fill(numerator: np.ndarray, denominator: np.ndarray, fill: float = 0) -> np.ndarray:
    output = np.full(np.shape(numerator), fill, float)
    return np.divide(numerator, denominator, out=output, where=denominator > 0)


def compute_confusion_matrix(
    actual: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None = None,
    class_count: int = 2,
) -> np.ndarray:
    """Rows are the `actual` class indices and columns the `predicted` ones."""
    cells = class_count * actual.astype(np.intp) + predicted
    return np.bincount(cells, weights, class_count**2).reshape(class_count, class_count)


def compute_class_metrics(matrix: np.ndarray) -> ClassMetrics:
    correct, actual, predicted = np.diag(matrix), matrix.sum(1), matrix.sum(0)
    return ClassMetrics(
        precision=divide_or_fill(correct, predicted, np.nan),
        recall=divide_or_fill(correct, actual, np.nan),
        f1=divide_or_fill(2 * correct, actual + predicted, np.nan),
    )


def compute_decision_metrics(matrix: np.ndarray) -> dict[str, float]:
    """Accuracy, and macro averages over the classes that are present or predicted."""
    by_class = compute_class_metrics(matrix)
    is_used = ~np.isnan(by_class.f1)
    return {
        "accuracy": float(np.trace(matrix) / matrix.sum()),
        "balanced_accuracy": float(np.nanmean(by_class.recall)),
        **{
            name: float(np.nan_to_num(values[is_used]).mean())
            for name, values in by_class._asdict().items()
        },
    }


def summarize_decisions(
    is_event: np.ndarray, is_predicted_event: np.ndarray, weights: np.ndarray
) -> dict[str, Any]:
    """The decision metrics and the confusion matrix, as summary.json stores them."""
    matrix = compute_confusion_matrix(is_event, is_predicted_event, weights)
    has_counts = np.allclose(matrix, matrix.round(), rtol=0, atol=1e-6)
    return {
        **compute_decision_metrics(matrix),
        "confusion": (matrix.round().astype(int) if has_counts else matrix).tolist(),
    }
