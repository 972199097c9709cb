"""Learn a feature's levels, fine intervals and initial coarse bins, without the labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from finmr.encoding.binning.edges import convert_edges_to_thresholds, find_fine_thresholds
from finmr.encoding.binning.special_values import find_special_values
from finmr.encoding.bins import BinnedFeature
from finmr.encoding.features import (
    MISSING_LABEL,
    OTHER_LABEL,
    Duration,
    Feature,
    StandardizationParameters,
)
from finmr.encoding.levels import count_strings, merge_canonical_forms
from finmr.spec.features import DEFAULT_FEATURE_SPEC, DIRECTION_SIGNS, FeatureSpec
from finmr.support.errors import FinmrError
from finmr.tables.column import Column
from finmr.tables.names import format_number, normalize_text
from finmr.tables.schema import ColumnSchema

MAX_LEVEL_BINS = 100
MIN_LEVEL_ROWS = 5
MAX_INTERVAL_BINS = 20
POINT_MASS_FRACTION = 0.1

_MIN_INITIAL_BIN_ROWS = 30
_MIN_NAMED_LEVEL_ROWS = 10


def learn_feature(
    schema: ColumnSchema,
    column: Column,
    frequencies: np.ndarray | None = None,
    vocabulary: Mapping[str, int] | None = None,
    spec: FeatureSpec = DEFAULT_FEATURE_SPEC,
) -> BinnedFeature:
    """Learn from training rows, of which each cell of `column` stands for `frequencies`.

    `vocabulary` counts the column's strings over the whole table. Its strings get codes too, but
    only the most frequent strings of the training rows get bins of their own.
    """
    if schema.type == "category" and (spec.edges or DIRECTION_SIGNS[spec.scorecard_direction]):
        raise FinmrError(
            f"{schema.name!r} is a category, so it has no edges and no direction. Give it groups "
            "instead, or name it in --numeric."
        )
    column = schema.convert_column(column)
    frequencies = np.ones(len(column)) if frequencies is None else frequencies
    string_counts = count_strings(column, frequencies) if schema.type != "date" else {}
    # The report prints these levels, so each must describe more than a few customers.
    min_row_count = int(np.clip(frequencies.sum() // 100, MIN_LEVEL_ROWS, _MIN_NAMED_LEVEL_ROWS))
    frequent_levels = _find_levels(string_counts, min_row_count)[:MAX_LEVEL_BINS]
    named_levels = [*frequent_levels, *_list_spec_levels(schema, spec)]
    levels: dict[str, str] = {}
    for level in sorted(named_levels, key=normalize_text):
        levels.setdefault(normalize_text(level), level)
    named_count = len(levels)
    if vocabulary and schema.type == "category":
        for level in _find_levels(merge_canonical_forms(vocabulary), MIN_LEVEL_ROWS):
            levels.setdefault(normalize_text(level), level)
    feature = Feature(schema, tuple(levels.values()))

    has_number = ~np.isnan(column.numbers)
    values, value_indices = np.unique(column.numbers[has_number], return_inverse=True)
    counts = np.bincount(value_indices, frequencies[has_number])
    special = [float(text) for text in spec.special if _is_number(text)]
    if schema.type == "number":
        if spec.edges is None:
            special += values[find_special_values(values, counts)].tolist()
        feature = replace(feature, special_values=tuple(map(format_number, sorted(set(special)))))
    is_ordinary = np.isfinite(values) & ~np.isin(values, special)
    values, counts, rare_count = values[is_ordinary], counts[is_ordinary], len(levels) - named_count
    if not len(values):
        return BinnedFeature.from_edges(feature, (), rare_count)
    return _learn_intervals(feature, values, counts, spec.edges or (), rare_count)


def learn_duration(
    duration: Duration,
    columns: Mapping[str, Column],
    frequencies: np.ndarray | None = None,
    spec: FeatureSpec = DEFAULT_FEATURE_SPEC,
) -> BinnedFeature:
    """`learn_feature` for a duration, which takes the name of its start date."""
    schema = ColumnSchema(duration.start.name, "number")
    binned = learn_feature(schema, duration.count_days(columns), frequencies, spec=spec)
    return replace(binned, feature=replace(binned.feature, duration=duration))


def _learn_intervals(
    feature: Feature,
    values: np.ndarray,
    counts: np.ndarray,
    required_edges: Sequence[float],
    rare_level_count: int,
) -> BinnedFeature:
    thresholds = find_fine_thresholds(values, counts)
    interval_counts = np.bincount(np.searchsorted(thresholds, values, "right"), counts)
    bin_count = int(np.clip(np.sqrt(counts.sum()) / 2.5, 5, MAX_INTERVAL_BINS))
    coarse_thresholds = thresholds[_find_bin_starts(interval_counts, bin_count) - 1]
    thresholds = np.union1d(thresholds, convert_edges_to_thresholds(np.array(required_edges)))
    feature = replace(
        feature,
        fine_edges=tuple(thresholds.tolist()),
        standardization=_compute_standardization(values, counts),
    )
    binned = BinnedFeature.from_edges(feature, coarse_thresholds.tolist(), rare_level_count)
    is_point_mass = (counts >= POINT_MASS_FRACTION * counts.sum()) & (len(values) > bin_count)
    point_mass_bins = binned.bin_by_code[feature.encode_column(Column(values[is_point_mass]))]
    return replace(binned, point_mass_bins=tuple(point_mass_bins.tolist()))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(inf|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)", text, re.IGNORECASE))


def _list_spec_levels(schema: ColumnSchema, spec: FeatureSpec) -> list[str]:
    """The strings that `spec` names, which need a code however rare they are."""
    if schema.type != "category":
        return [text for text in spec.special if not _is_number(text)]
    members = [member for group in spec.groups or () for member in group]
    return [text for text in (*spec.special, *members) if text not in (MISSING_LABEL, OTHER_LABEL)]


def _find_levels(string_counts: Mapping[str, int], min_row_count: int) -> list[str]:
    return [text for text, count in string_counts.items() if count >= min_row_count]


def _find_quantile_starts(counts: np.ndarray, group_count: int) -> np.ndarray:
    """The index at which each group but the first starts, for groups of about equal size."""
    if len(counts) <= group_count:
        return np.arange(1, len(counts))
    midpoints = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
    return np.flatnonzero(np.diff(np.floor(midpoints * group_count))) + 1


def _find_bin_starts(counts: np.ndarray, bin_count: int) -> np.ndarray:
    """A value frequent enough to fill a bin gets its own. The others share the remaining bins."""
    if len(counts) <= bin_count:
        return np.arange(1, len(counts))
    is_frequent = counts >= min(POINT_MASS_FRACTION, 2 / bin_count) * counts.sum()
    frequent = np.flatnonzero(is_frequent)
    other_counts = np.where(is_frequent, 0, counts)
    other_bin_count = min(
        bin_count - len(frequent), int(np.ceil(3 * bin_count * other_counts.sum() / counts.sum()))
    )
    # Few rows beside a dominant value, such as the overdue amounts, often carry the whole signal.
    min_bin_count = np.clip(other_counts.sum() // _MIN_INITIAL_BIN_ROWS, 1, 5)
    other_starts = _find_quantile_starts(other_counts, int(max(other_bin_count, min_bin_count)))
    starts = np.concatenate([frequent, frequent + 1, other_starts])
    return np.unique(starts[(starts > 0) & (starts < len(counts))])


def _compute_standardization(values: np.ndarray, counts: np.ndarray) -> StandardizationParameters:
    fractions = counts / counts.sum()
    magnitude = float(np.abs(values).max()) or 1.0  # squares of huge numbers must not overflow
    mean = float(fractions @ values)
    deviation = magnitude * float(np.sqrt(fractions @ ((values - mean) / magnitude) ** 2))
    return StandardizationParameters(*_round_range(values[0], values[-1]), mean, deviation or 1.0)


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Widen the range to round figures, because an exact extreme is one customer's value."""
    with np.errstate(all="ignore"):
        step = 10 ** np.floor(np.log10(np.float64(high) - low))
        bounds = np.floor(low / step) * step, np.ceil(high / step) * step
    return float(np.fmin(bounds[0], low)), float(np.fmax(bounds[1], high))
