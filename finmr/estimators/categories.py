"""Ordinal encoding of a categorical column by its class distribution."""

import numpy as np

# Rarer categories are pooled, or an identifier or free text would encode the labels.
_MIN_CATEGORY_ROWS = 10
# A category's class fractions shrink towards the table's, as if by this many rows.
_PRIOR_ROWS = 10


def rank_categories(
    codes: np.ndarray,
    labels: np.ndarray,
    category_count: int,
    *,
    weights: np.ndarray | None = None,
    frequencies: np.ndarray | None = None,
    max_category_count: int | None = None,
) -> np.ndarray:
    """Return an integer rank for each category code in `range(category_count)`.

    The categories are sorted along the first principal component of their class fractions. With
    two classes that is the order of the event rate, in which the best binary partition is a
    threshold. Ties keep the order of the codes. Rare and absent categories share one rank.

    Parameters
    ----------
    codes, labels : each training row's category code and class index.
    weights : each row's relative weight, on any scale.
    frequencies : the number of observations that each row represents.
    max_category_count : only this many of the most frequent categories get their own rank.
    """
    frequencies = np.ones(len(codes)) if frequencies is None else frequencies
    observation_count = frequencies.sum()
    row_weights = frequencies if weights is None else frequencies * weights
    row_weights = row_weights * (observation_count / row_weights.sum())

    sizes = np.bincount(codes, frequencies, category_count)
    frequent = np.argsort(-sizes, kind="stable")[:max_category_count]
    min_size = min(_MIN_CATEGORY_ROWS, max(2, observation_count // 20))
    frequent = np.sort(frequent[sizes[frequent] >= min_size])
    group_indices = np.full(category_count, len(frequent))
    group_indices[frequent] = np.arange(len(frequent))

    shape = len(frequent) + 1, labels.max() + 1
    cells = np.ravel_multi_index((group_indices[codes], labels), shape)
    counts = np.bincount(cells, row_weights, shape[0] * shape[1]).reshape(shape)
    totals = counts.sum(axis=1, keepdims=True)
    residuals = (counts - totals * counts.sum(axis=0) / totals.sum()) / (totals + _PRIOR_ROWS)
    direction = np.linalg.svd(residuals * np.sqrt(totals), full_matrices=False).Vh[0]
    # Fix the sign and discard rounding error, which would both depend on the order of the rows.
    scores = (residuals @ direction * np.copysign(1, direction[0])).round(12)
    return np.argsort(np.argsort(scores, kind="stable"))[group_indices]
