"""Histograms of scored loans, and their drift from a model's baseline."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from finmr.evaluation.stability import classify_psi, compute_psi, compute_psi_threshold
from finmr.scoring.calibrated_model import CalibratedModel


class Drift(TypedDict):
    """The population stability index (PSI) of the score and of each feature.

    The levels are `DriftLevel` values, which allow for the sampling error of the PSI.
    """

    score: float
    features: dict[str, float]
    score_level: str
    feature_levels: dict[str, str]


def count_bins(
    model: CalibratedModel,
    codes: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray | None = None,
) -> list[np.ndarray]:
    """The loans by bin of each feature and, last, by score band."""
    histograms = [
        binned.sum_by_bin(np.bincount(row, weights, binned.feature.code_count))
        for binned, row in zip(model.binned_features, codes, strict=True)
    ]
    edges = model.baseline.score_edges
    return [
        *histograms,
        np.bincount(np.searchsorted(edges, probabilities), weights, len(edges) + 1),
    ]


def compute_drift(
    model: CalibratedModel,
    histograms: Sequence[np.ndarray],
    row_counts: tuple[float, float] | None = None,
) -> Drift:
    """`row_counts` holds the effective sample sizes of the baseline and of `histograms`.

    By default they are the histograms' totals, which is exact for unweighted rows.
    """
    values, levels = [], []
    for expected, actual in zip(model.baseline.histograms, histograms, strict=True):
        counts = row_counts or (expected.sum(), actual.sum())
        psi = compute_psi(expected, actual, counts)
        values.append(psi)
        levels.append(classify_psi(psi, compute_psi_threshold(expected, actual, counts)).value)
    return {
        "score": values.pop(),
        "features": dict(zip(model.columns, values, strict=True)),
        "score_level": levels.pop(),
        "feature_levels": dict(zip(model.columns, levels, strict=True)),
    }
