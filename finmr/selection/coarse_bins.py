"""A feature's scorecard bins, from its counts by fine bin and the modeller's spec."""

import numpy as np

from finmr.encoding.binning.edges import convert_edges_to_thresholds, count_digits
from finmr.encoding.bins import BinnedFeature
from finmr.encoding.features import FIRST_LEVEL_CODE, MISSING_CODE, OTHER_CODE
from finmr.selection.counts import ContingencyCounts
from finmr.selection.segmentation import find_segment_starts, is_large_bin
from finmr.selection.woe import compute_woe
from finmr.spec.features import FeatureSpec
from finmr.support.errors import FinmrError
from finmr.tables.names import normalize_text


def find_coarse_bins(
    binned: BinnedFeature,
    counts: ContingencyCounts,
    partitions: tuple[int, ...],
    spec: FeatureSpec,
    max_bin_count: int,
) -> BinnedFeature:
    """`binned` must have no rare levels. Missing and special values are separate, and do not count
    towards `max_bin_count`.
    """
    table, weights = counts.compute_effective_counts(partitions), counts.sum_weights(partitions)
    fractions, feature = weights.sum(0) / weights.sum(), binned.feature
    if feature.type == "category" and not feature.has_intervals:
        coarse = BinnedFeature.from_edges(feature, ())
        if spec.groups is None:
            return _group_levels(coarse, table, fractions, spec, max_bin_count)
    elif spec.edges is None and feature.has_intervals:
        codes = slice(feature.first_interval_code, None)
        digits = np.array(list(map(count_digits, feature.fine_edges)))
        digits = np.maximum(digits - 2, 0).tolist()
        starts = find_segment_starts(
            table[:, codes], fractions[codes], max_bin_count, spec.scorecard_direction, digits
        )
        coarse = BinnedFeature.from_edges(feature, [feature.fine_edges[i - 1] for i in starts])
    else:
        thresholds = convert_edges_to_thresholds(np.array(spec.edges or ()))
        coarse = BinnedFeature.from_edges(feature, thresholds.tolist())
    return coarse if spec.groups is None else _apply_groups(coarse, spec)


def _group_levels(
    binned: BinnedFeature,
    table: np.ndarray,
    fractions: np.ndarray,
    spec: FeatureSpec,
    max_bin_count: int,
) -> BinnedFeature:
    """Order the levels by their shrunk event rate, so that a small level is never at an end."""
    special = set(map(normalize_text, spec.special))
    is_grouped = fractions > 0
    is_grouped[MISSING_CODE] = False
    # Unseen levels score as this code does, so a few rare loans must not put it in an extreme bin.
    is_grouped[OTHER_CODE] = is_large_bin(table[1, OTHER_CODE], fractions[OTHER_CODE])
    is_grouped[FIRST_LEVEL_CODE:] &= np.array(
        [normalize_text(x) not in special for x in binned.feature.levels], bool
    )
    codes = np.flatnonzero(is_grouped)
    codes = codes[np.argsort(compute_woe(binned, table)[codes].round(9), kind="stable")]
    starts = find_segment_starts(table[:, codes], fractions[codes], max_bin_count, "increasing")
    labels = np.arange(len(fractions))
    labels[codes] = len(labels) + np.searchsorted(starts, np.arange(len(codes)), "right")
    labels[FIRST_LEVEL_CODE:][fractions[FIRST_LEVEL_CODE:] == 0] = labels[OTHER_CODE]
    return _merge_bins(binned, labels)


def _apply_groups(binned: BinnedFeature, spec: FeatureSpec) -> BinnedFeature:
    members = [normalize_text(labels[0]) for labels in binned.list_bin_members()]
    labels, is_listed = np.arange(binned.bin_count), np.zeros(binned.bin_count, bool)
    for index, group in enumerate(spec.groups or ()):
        for member in group:
            if normalize_text(member) not in members:
                raise FinmrError(
                    f"A group of {binned.name!r} names {member!r}, which is none of its bins: "
                    f"{', '.join(map(repr, binned.format_bin_labels()))}. "
                    "Correct or remove that member."
                )
            labels[members.index(normalize_text(member))] = binned.bin_count + index
            is_listed[members.index(normalize_text(member))] = True
    special = set(map(normalize_text, spec.special))
    for index in range(FIRST_LEVEL_CODE, binned.feature.first_special_code):
        if not is_listed[index] and members[index] not in special:
            labels[index] = labels[OTHER_CODE]
    if len(set(labels[binned.interval_bins])) < len(binned.interval_bins):
        raise FinmrError(f"A group of {binned.name!r} holds two ranges. Remove an edge instead.")
    return _merge_bins(binned, labels)


def _merge_bins(binned: BinnedFeature, labels: np.ndarray) -> BinnedFeature:
    """Merge the bins with equal `labels`, and number the bins in the order of their first codes."""
    _, first_bins, indices = np.unique(labels, return_index=True, return_inverse=True)
    return BinnedFeature(
        binned.feature, first_bins.argsort().argsort()[indices][binned.bin_by_code]
    )
