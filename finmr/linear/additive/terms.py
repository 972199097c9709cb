"""The terms of the additive model: which cell a row is in, and what shapes a table can take."""

from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist

import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.spec.features import DIRECTION_SIGNS, Direction

# A category with more codes stays out of the dense part of the Hessian.
MAX_DENSE_CODES = 40
MAX_PAIR_COEFFICIENTS = 40

_MAX_SIDE_INTERVALS = 8
_MAX_SIDE_LEVELS = 12
_MIN_SIDE_FRACTION = 0.005


class GroupKind(IntEnum):
    """The coefficients of a group share one prior variance. Groups of a kind have similar ones."""

    LINE = 0
    STEPS = 1
    LEVELS = 2
    PAIR = 3


@dataclass(frozen=True)
class AdditiveTerm:
    """A table of log odds by cell: `basis` (cells, coefficients) times the term's coefficients.

    Attributes
    ----------
    feature_indices : one feature, whose codes are the cells, or a pair.
    bin_by_code : for each feature of a pair, its codes' rows or columns of the table.
    basis : None for a wide category, which has one coefficient for each cell.
    group_sizes, group_kinds : the consecutive groups of the coefficients.
    nonnegative_count : the number of first coefficients that must not be negative.
    """

    feature_indices: tuple[int, ...]
    basis: np.ndarray | None
    group_sizes: list[int]
    group_kinds: list[GroupKind]
    bin_by_code: tuple[np.ndarray, ...] = ()
    nonnegative_count: int = 0

    @property
    def coefficient_count(self) -> int:
        return sum(self.group_sizes)

    @property
    def cell_count(self) -> int:
        return self.coefficient_count if self.basis is None else len(self.basis)

    def compute_table(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients if self.basis is None else self.basis @ coefficients


def find_cells(
    codes: np.ndarray, feature_indices: tuple[int, ...], bin_by_code: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Each row's index into the flattened table of a term. `codes` is (features, rows)."""
    if len(feature_indices) == 1:
        return codes[feature_indices[0]]
    (first, second), (row_bins, column_bins) = feature_indices, bin_by_code
    cells = (row_bins * (column_bins.max() + 1)).take(codes[first])
    return cells + column_bins.take(codes[second])


def build_main_term(
    index: int,
    binned: BinnedFeature,
    fractions: np.ndarray,
    max_step_count: int,
    direction: Direction | None = None,
) -> AdditiveTerm:
    """A line, plus steps, plus a free level for each code that is in no order.

    `fractions` holds the row fraction of each code. The basis is centred, and is 0 for a level
    without rows, which therefore has the average risk.
    """
    feature, sign = binned.feature, DIRECTION_SIGNS[direction]
    if feature.first_interval_code > MAX_DENSE_CODES and not feature.has_intervals:
        return AdditiveTerm((index,), None, [feature.code_count], [GroupKind.LEVELS])
    is_interval = np.arange(feature.code_count) >= feature.first_interval_code
    is_level = ~is_interval
    blocks = []
    if np.count_nonzero(fractions[is_interval]) > 1:
        for kind, shapes in _build_curve_shapes(binned, fractions[is_interval], max_step_count):
            block = np.zeros((feature.code_count, shapes.shape[1]))
            block[is_interval] = (sign or 1) * shapes
            blocks.append((kind, block))
    nonnegative_count = sum(block.shape[1] for _, block in blocks) if sign else 0
    if not sign:
        is_level |= np.isin(binned.bin_by_code, binned.point_mass_bins)
    level_codes = np.flatnonzero(is_level & (fractions > 0))
    if len(level_codes) or not blocks:
        indicators = np.arange(feature.code_count)[:, None] == level_codes
        is_seen = is_interval | (fractions > 0)
        blocks.append((GroupKind.LEVELS, (indicators - fractions[level_codes]) * is_seen[:, None]))
    return AdditiveTerm(
        (index,),
        np.hstack([block for _, block in blocks]),
        [block.shape[1] for _, block in blocks],
        [kind for kind, _ in blocks],
        nonnegative_count=nonnegative_count,
    )


def _build_curve_shapes(
    binned: BinnedFeature, fractions: np.ndarray, max_step_count: int
) -> list[tuple[GroupKind, np.ndarray]]:
    """Increasing functions of the intervals: lines in the normal score and in the number itself,
    and ramps whose coefficients make a random walk.
    """
    fractions = fractions / fractions.sum()
    ranks = np.clip(np.cumsum(fractions) - fractions / 2, 1e-5, 1 - 1e-5)
    normal_scores = np.array(list(map(NormalDist().inv_cdf, ranks)))
    lines = [normal_scores]
    if len(edges := np.array(binned.feature.fine_edges)) > 2:
        edges = edges / np.abs(edges).max()
        edges = np.r_[2 * edges[0] - edges[1], edges, 2 * edges[-1] - edges[-2]]
        lines.append((edges[1:] + edges[:-1]) / 2)
    groups = []
    for line in lines:
        line = line - fractions @ line
        groups.append((GroupKind.LINE, (line / np.sqrt(fractions @ line**2))[:, None]))

    # Unlike the rank, this position leaves room for a tail to differ from the bulk.
    positions = (ranks + normal_scores / 3.5) / 2
    knot_indices = np.linspace(0, len(positions) - 1, min(max_step_count + 1, len(positions)))
    knots = np.unique(positions[knot_indices.round().astype(int)])
    if len(knots) > 2:
        ramps = np.clip(positions[:, None], knots[:-1], knots[1:]) / np.sqrt(np.diff(knots))
        groups.append((GroupKind.STEPS, ramps - fractions @ ramps))
    return groups


@dataclass(frozen=True)
class PairSide:
    """One feature in a pair: a few coarse bins, and the principal shapes of a prior over them.

    `shapes` is (bins, shapes). They are centred, orthonormal over the rows, and in the order of
    their `variances`, which sum to 1.
    """

    bin_by_code: np.ndarray
    shapes: np.ndarray
    variances: np.ndarray

    @staticmethod
    def from_fractions(binned: BinnedFeature, fractions: np.ndarray) -> PairSide:
        """Bin 0 holds the codes that are too rare for a bin, and never has an effect."""
        first_interval = binned.feature.first_interval_code
        named = np.flatnonzero(binned.bin_by_code[:first_interval] == np.arange(first_interval))
        named = np.union1d(named, np.arange(binned.feature.first_special_code, first_interval))
        levels = named[np.argsort(-fractions[named].round(12), kind="stable")[:_MAX_SIDE_LEVELS]]
        levels = np.sort(levels[fractions[levels] >= _MIN_SIDE_FRACTION])
        bin_by_code = np.zeros(len(fractions), np.intp)
        bin_by_code[levels] = 1 + np.arange(len(levels))
        intervals = fractions[first_interval:]
        if intervals.sum() >= _MIN_SIDE_FRACTION:
            ranks = (np.cumsum(intervals) - intervals / 2) / intervals.sum()
            groups = np.minimum(ranks * _MAX_SIDE_INTERVALS, _MAX_SIDE_INTERVALS - 1).astype(int)
            bin_by_code[first_interval:] = 1 + len(levels) + np.unique(groups, False, True)[1]

        weights = np.bincount(bin_by_code, fractions)[1:]
        if len(weights) < 2:
            return PairSide(bin_by_code, np.zeros((len(weights) + 1, 0)), np.empty(0))
        weights /= weights.sum()
        covariance = np.eye(len(weights)) / 4
        ranks = np.cumsum(weights[len(levels) :]) - weights[len(levels) :] / 2
        covariance[len(levels) :, len(levels) :] = np.minimum.outer(ranks, ranks)
        centring, roots = np.eye(len(weights)) - weights, np.sqrt(np.maximum(weights, 1e-12))
        variances, axes = np.linalg.eigh(
            centring @ covariance @ centring.T * np.outer(roots, roots)
        )
        variances, shapes = np.maximum(variances[:0:-1], 0), axes[:, :0:-1] / roots[:, None]
        return PairSide(bin_by_code, np.pad(shapes, ((1, 0), (0, 0))), variances / variances.sum())


def build_pair_term(indices: tuple[int, int], first: PairSide, second: PairSide) -> AdditiveTerm:
    """The products of both sides' shapes that have the largest prior variance."""
    variances = np.outer(first.variances, second.variances).ravel()
    kept = np.argsort(-variances.round(12), kind="stable")[:MAX_PAIR_COEFFICIENTS]
    rows, columns = np.divmod(kept, len(second.variances))
    basis = first.shapes[:, None, rows] * second.shapes[:, columns] * np.sqrt(variances[kept])
    bins = first.bin_by_code, second.bin_by_code
    return AdditiveTerm(indices, basis.reshape(-1, len(kept)), [len(kept)], [GroupKind.PAIR], bins)
