"""Rank pairs of features by what they add to a fitted model, from sums of its residuals."""

from collections.abc import Mapping

import numpy as np

from finmr.linear.additive.terms import AdditiveTerm, PairSide, build_pair_term, find_cells

MAX_PAIRS = 20

_SHORTLIST_SIZE = 60
# The screening matrix has at most this many shapes, or else one for each feature.
_MAX_SCREENED_SHAPES = 600
_MAX_SHAPES_PER_FEATURE = 4
_SCREENING_CHUNK_ROWS = 4_096
_CANDIDATE_VARIANCES = np.geomspace(1e-4, 1, 25)[:, None]


def find_pairs(
    sides: Mapping[int, PairSide], codes: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray
) -> list[tuple[AdditiveTerm, float]]:
    """The pairs whose gain in log marginal likelihood is beyond chance, with it, best first.

    `sides` is by index into `codes`. The other arrays are the loss's derivatives in each row.
    """
    sides = {index: side for index, side in sides.items() if len(side.variances)}
    if len(sides) < 2:
        return []
    min_gain = max(np.log(len(sides) * (len(sides) - 1) / 2), 3)
    ranked = []
    for first, second in _screen_pairs(sides, codes, residuals):
        term = build_pair_term((first, second), sides[first], sides[second])
        cells = find_cells(codes, term.feature_indices, term.bin_by_code)
        sums = [np.bincount(cells, values, term.cell_count) for values in (residuals, curvatures)]
        if (gain := compute_pair_gain(term, *sums)) > min_gain:
            ranked.append((term, gain))
    return sorted(ranked, key=lambda item: -round(item[1], 6))[:MAX_PAIRS]


def _screen_pairs(
    sides: Mapping[int, PairSide], codes: np.ndarray, residuals: np.ndarray
) -> list[tuple[int, int]]:
    """A shortlist, by the residuals' products with the principal shapes of both features.

    One matrix product covers all pairs, whether or not a feature predicts anything alone.
    """
    indices = list(sides)
    count = int(np.clip(_MAX_SCREENED_SHAPES // len(sides), 1, _MAX_SHAPES_PER_FEATURE))
    variances, shapes_by_code = np.zeros((len(sides), count)), []
    for row, side in zip(variances, sides.values(), strict=True):
        row[: len(side.variances)] = side.variances[:count]
        shapes = np.pad(side.shapes, ((0, 0), (0, count)))[side.bin_by_code, :count]
        shapes_by_code.append(shapes.T.astype(np.float32))

    products = np.zeros((variances.size, variances.size))
    for sign in 1, -1:  # a matrix times its own transpose takes half the time
        signed_rows = np.flatnonzero(sign * residuals > 0)
        for start in range(0, len(signed_rows), _SCREENING_CHUNK_ROWS):
            rows = signed_rows[start : start + _SCREENING_CHUNK_ROWS]
            pairs = zip(shapes_by_code, codes.take(rows, 1)[indices], strict=True)
            matrix = np.vstack([shapes.take(row_codes, 1) for shapes, row_codes in pairs])
            matrix *= np.sqrt(sign * residuals[rows], dtype=np.float32)
            products += sign * (matrix @ matrix.T)

    excess = (products**2 / (residuals @ residuals) - 1) * np.outer(variances, variances)
    norms = np.sqrt((variances**2).sum(1))
    statistics = excess.reshape(len(sides), count, -1, count).sum((1, 3)) / np.outer(norms, norms)
    firsts, seconds = np.triu_indices(len(sides), 1)
    best = np.argsort(-statistics[firsts, seconds].round(3), kind="stable")[:_SHORTLIST_SIZE]
    return [(indices[firsts[pair]], indices[seconds[pair]]) for pair in best]


def compute_pair_gain(
    term: AdditiveTerm, residual_sums: np.ndarray, curvature_sums: np.ndarray
) -> float:
    """The largest gain over the prior's variance, once both margins of the table are removed."""
    assert term.basis is not None
    row_count, column_count = (bins.max() + 1 for bins in term.bin_by_code)
    margins = np.hstack(
        [np.eye(row_count).repeat(column_count, 0), np.tile(np.eye(column_count), (row_count, 1))]
    )
    weighted_margins = margins.T * curvature_sums
    gram = weighted_margins @ margins + 1e-6 * np.eye(len(weighted_margins))
    basis = term.basis - margins @ np.linalg.solve(gram, weighted_margins @ term.basis)
    information, axes = np.linalg.eigh(basis.T * curvature_sums @ basis)
    signal_to_noise = _CANDIDATE_VARIANCES * np.maximum(information, 0)
    fits = _CANDIDATE_VARIANCES * (residual_sums @ basis @ axes) ** 2 / (1 + signal_to_noise)
    return float((fits - np.log1p(signal_to_noise)).sum(1).max() / 2)
