"""The terms of a model that raise a loan's risk most."""

from collections.abc import Sequence

import numpy as np

from finmr.scoring.calibrated_model import CalibratedModel

MIN_REASON_CONTRIBUTION = 1e-12


def rank_reasons(contributions: np.ndarray, reason_count: int) -> np.ndarray:
    """(reasons, rows): the terms with the largest positive `contributions`, then -1.

    A term at or below the average risk is never a reason. `contributions` is overwritten.
    """
    rows = np.arange(contributions.shape[1])
    ranked = np.empty((reason_count, len(rows)), np.intp)
    for terms in ranked:
        largest = contributions.argmax(0)
        terms[:] = np.where(contributions[largest, rows] > MIN_REASON_CONTRIBUTION, largest, -1)
        contributions[largest, rows] = 0
    return ranked


def list_term_names(model: CalibratedModel) -> list[str]:
    columns = model.columns
    return [" & ".join(columns[index] for index in term) for term in model.term_features]


def format_reason(model: CalibratedModel, term: int, bins: Sequence[int | np.integer]) -> str:
    """Such as "age: < 25". `bins` holds the loan's bin in each feature of the term."""
    assert model.reason_names is not None
    pairs = zip(model.term_features[term], bins, strict=False)
    return " & ".join(f"{model.reason_names[i]}: {model.bin_labels[i][b]}" for i, b in pairs)


def describe_reasons(
    model: CalibratedModel, codes: np.ndarray, terms: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The distinct texts of one row of `rank_reasons`, and each loan's index among them."""
    texts, indices = [""], np.zeros(len(terms), np.intp)
    for term, features in enumerate(model.term_features):
        rows = np.flatnonzero(terms == term)
        binned = [model.binned_features[index] for index in features]
        bins = [
            b.bin_by_code.take(codes[i].take(rows)) for b, i in zip(binned, features, strict=True)
        ]
        shape = [feature.bin_count for feature in binned]
        cells, cell_indices = np.unique(np.ravel_multi_index(bins, shape), return_inverse=True)
        indices[rows] = len(texts) + cell_indices
        texts += [format_reason(model, term, np.unravel_index(cell, shape)) for cell in cells]
    return texts, indices
