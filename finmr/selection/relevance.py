"""The threshold delta: which features are relevant enough to the class to be candidates."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import chdtrc

from finmr.encoding.bins import BinnedFeature
from finmr.selection.information import InformationMeasures, rank_by_su
from finmr.spec.exclusions import DropReason, Exclusion
from finmr.support.errors import FinmrError

# The pair tables grow with the square of this, and not with the table's width.
MAX_CANDIDATES = 64

_FAMILYWISE_ERROR_RATE = 0.02
_MAX_FALSE_DISCOVERY_RATE = 0.5
_SMALL_TABLE_ROWS = 1_500


def filter_relevant_features(
    features: Sequence[BinnedFeature], measures: Sequence[InformationMeasures], delta: float | None
) -> tuple[list[int], dict[str, Exclusion]]:
    """The indices of the candidates, and why each other feature is excluded.

    If `delta` is None, a feature must be significant in a test of independence from the class.
    If none is, the most significant stays, so that the run can show that there is no signal.
    """
    if delta is None:
        p_values = _compute_p_values(features, measures)
        row_count = measures[0].counts.compute_effective_counts().sum()
        is_relevant = _find_significant_features(p_values, row_count)
        shortfall = "no more than chance"
    else:
        is_relevant = np.array([measure.su > delta for measure in measures])
        shortfall = f"not above delta {delta:g}"
        if not is_relevant.any():
            max_su = max(measure.su for measure in measures)
            raise FinmrError(f"No feature's SU is above delta {delta:g}. The best is {max_su:.4g}.")

    ranked = rank_by_su(measures)
    candidates = [index for index in ranked if is_relevant[index]][:MAX_CANDIDATES]
    exclusions = {
        features[index].name: Exclusion(DropReason.NOT_A_CANDIDATE, f"{MAX_CANDIDATES} rank higher")
        if is_relevant[index]
        else Exclusion(DropReason.IRRELEVANT, f"SU {measures[index].su:.2g} is {shortfall}")
        for index in ranked
        if index not in candidates
    }
    return sorted(candidates), exclusions


def find_likely_candidates(
    features: Sequence[BinnedFeature], measures: Sequence[InformationMeasures], is_whole_table: bool
) -> list[int]:
    """Estimate the candidates from a sample's `measures`. The full table may have more."""
    if not measures[0].counts.sum_weights().sum(1).all():
        return []
    if is_whole_table:
        return filter_relevant_features(features, measures, delta=None)[0]
    p_values = _compute_p_values(features, measures)
    likeliest = np.argsort(p_values, kind="stable")[:MAX_CANDIDATES]
    return np.sort(likeliest[p_values[likeliest] < 1 / len(features)]).tolist()


def _compute_p_values(
    features: Sequence[BinnedFeature], measures: Sequence[InformationMeasures]
) -> np.ndarray:
    p_values = []
    for binned, measure in zip(features, measures, strict=True):
        table = measure.counts.compute_effective_counts()
        p_value = _compute_p_value(binned, binned.sum_by_bin(table))
        p_values.append(
            2 * min(p_value, _compute_level_p_value(table)) if binned.rare_level_count else p_value
        )
    return np.array(p_values)


def _find_significant_features(p_values: np.ndarray, row_count: float) -> np.ndarray:
    """Bonferroni's bound, or Benjamini and Hochberg's at a rate that falls as `row_count` grows.

    In a small table a useful feature is rarely significant, and losing it costs more than keeping
    some noise. `scipy.stats` has the procedure, but takes longer to import than a small run.
    """
    rate = min(_MAX_FALSE_DISCOVERY_RATE, (_SMALL_TABLE_ROWS / row_count) ** 3)
    ordered = np.sort(p_values)
    discoveries = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / len(ordered)]
    return p_values <= max(_FAMILYWISE_ERROR_RATE / len(ordered), ordered[0], *discoveries[-1:])


def _compute_level_p_value(table: np.ndarray) -> float:
    """Pearson's test of the first class on thousands of small levels, with its exact variance."""
    table = table[:, table.sum(0) > 0]
    totals, rate = table.sum(0), table[0].sum() / table.sum()
    variance = max(rate * (1 - rate), 1e-12)
    pearson = ((table[0] - rate * totals) ** 2 / (variance * totals)).sum()
    scale = max(np.mean(2 + (1 / variance - 6) / np.maximum(totals, 1)) / 2, 0.1)
    return float(chdtrc(len(totals) / scale, pearson / scale))


def _compute_p_value(binned: BinnedFeature, table: np.ndarray) -> float:
    """The p-value of independence from the class, given (classes, bins) counts.

    Pearson's test detects any pattern, and a trend test detects a weak monotone one in fewer rows.
    """
    table = table[table.sum(1) > 0]
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    # The chi-squared approximation fails in bins that expect less than one row, so pool those.
    is_sparse = expected.min(0) < 1
    observed = np.column_stack([table[:, ~is_sparse], table[:, is_sparse].sum(1)])
    expected = np.column_stack([expected[:, ~is_sparse], expected[:, is_sparse].sum(1)])
    is_used = expected[0] > 0
    pearson = ((observed - expected)[:, is_used] ** 2 / np.maximum(expected[:, is_used], 0.5)).sum()
    tests = [((len(table) - 1) * (is_used.sum() - 1), pearson)]

    ordered = table[:, binned.ordered_bins]
    if (ordered.sum(0) > 0).sum() > 2:
        ranks = np.cumsum(ordered.sum(0)) - ordered.sum(0) / 2
        ranks -= np.average(ranks, weights=ordered.sum(0))
        between_classes = ((ordered @ ranks) ** 2 / np.maximum(ordered.sum(1), 1e-12)).sum()
        tests.append(
            (len(table) - 1, between_classes / np.average(ranks**2, weights=ordered.sum(0)))
        )
    p_values = [chdtrc(degrees, statistic) if degrees else 1.0 for degrees, statistic in tests]
    return len(tests) * float(min(p_values))
