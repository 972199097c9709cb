"""Integers that are codes, such as sectors or products, and not quantities."""

import math

import numpy as np

from finmr.encoding.screening.candidate import Candidate
from finmr.encoding.screening.names import GROUPING, QUANTITY, Terms
from finmr.encoding.screening.training_rows import TrainingRows, compute_separation

_MIN_LEVEL_COUNT = 4
_MIN_ROUGH_LEVEL_COUNT = 5
_MAX_SHAPE_LEVEL_COUNT = 30
_MIN_UNEXPLAINED_FRACTION = 0.1
_MIN_NAMED_LEVEL_COUNT = 20
_MIN_WIDE_LEVEL_COUNT = 200
_MIN_SPARSE_LEVEL_COUNT = 1_000
# The order of postcodes follows regions, so it can have an AUC up to about this.
_MAX_REGIONAL_SEPARATION = 0.6
_MIN_Z_SCORE = 3.5
# Unordered levels have a ratio near 1, and a smooth curve near 0.
_MIN_ROUGHNESS_RATIO = 0.3
# Limits the influence of one level, which can be a special value of a quantity.
_MAX_SQUARED_CONTRAST = 12.0
# 1 + twice the squared correlations between a second difference and the next two.
_OVERLAP_FACTOR = 1 + 2 * ((2 / 3) ** 2 + (1 / 6) ** 2)

_CODE = Terms("id code cd cod codigo codice kod код", "schlussel 代码 编码")


def is_code(candidate: Candidate, rows: TrainingRows) -> bool:
    """Whether the column should be a category."""
    if not candidate.is_integer or len(candidate.numbers) < _MIN_LEVEL_COUNT:
        return False
    name = candidate.name
    has_code_name = _CODE.match_suffix(name) or (
        GROUPING.match_suffix(name) and not QUANTITY.occur_in(name)
    )
    if not has_code_name and (QUANTITY.occur_in(name) or candidate.rows_per_value < 2):
        return False
    counts = rows.count_values(candidate)[:, 1 : len(candidate.numbers) + 1]
    if not counts.sum(1).all():
        return False
    # Zero and negative numbers are often special values.
    is_present = counts.sum(0) > 0
    if _has_rough_event_rate(counts[:, is_present & (candidate.numbers > 0)]):
        return True
    if _has_several_turning_points(counts[:, is_present & (candidate.numbers >= 0)]):
        return True
    # With few rows for each level the test has no power, so the name or the gaps decide.
    separation = compute_separation(counts)
    has_many_levels = len(candidate.numbers) > _MIN_WIDE_LEVEL_COUNT
    if has_code_name and has_many_levels and separation < _MAX_REGIONAL_SEPARATION:
        return True
    is_likely_code = _has_sparse_levels(candidate) or (
        has_code_name and len(candidate.numbers) > _MIN_NAMED_LEVEL_COUNT
    )
    standard_error = np.sqrt((1 / counts.sum(1)).sum() / 12)
    return is_likely_code and separation < 0.5 + _MIN_Z_SCORE * standard_error


def _has_sparse_levels(candidate: Candidate) -> bool:
    """Whether many fixed-width integers repeat, while others among them never occur."""
    numbers = candidate.numbers
    if len(numbers) < _MIN_SPARSE_LEVEL_COUNT or not candidate.fixed_digit_count:
        return False
    step = np.gcd.reduce(np.minimum(np.diff(numbers), 2.0**62).astype(np.int64))
    is_sparse = candidate.table_distinct_count < 0.7 * (numbers[-1] - numbers[0]) / step
    return bool(is_sparse and candidate.is_evenly_spread)


def _has_several_turning_points(counts: np.ndarray) -> bool:
    """Whether few levels fit clearly better in any order than by a curve with one turning point."""
    level_count = counts.shape[1]
    if not _MIN_LEVEL_COUNT <= level_count <= _MAX_SHAPE_LEVEL_COUNT:
        return False
    free_likelihood = sum(map(_compute_log_likelihood, *counts.tolist(), strict=True))
    total_gain = free_likelihood - _compute_log_likelihood(*counts.sum(1).tolist())
    # Twice a chance gain is at most chi-squared with `level_count` - 2 degrees of freedom.
    chance_gain = (np.sqrt(level_count - 2) + _MIN_Z_SCORE) ** 2 / 2
    if total_gain <= chance_gain:
        return False
    curve_likelihood = max(
        np.max(_fit_increasing_prefixes(c) + _fit_increasing_prefixes(c[:, ::-1])[::-1])
        for c in (counts, counts[::-1])
    )
    min_gain = max(chance_gain, _MIN_UNEXPLAINED_FRACTION * total_gain)
    return bool(free_likelihood - curve_likelihood > min_gain) and not _is_smooth_curve(counts)


def _fit_increasing_prefixes(counts: np.ndarray) -> np.ndarray:
    """The log likelihood of the best increasing rate on the first 0, 1 ... levels (by PAVA)."""
    blocks: list[tuple[float, float, float]] = []
    likelihoods = [0.0]
    for non_events, events in counts.T.tolist():
        while blocks and blocks[-1][1] * non_events >= events * blocks[-1][0]:
            block = blocks.pop()
            non_events, events = non_events + block[0], events + block[1]
        earlier_likelihood = blocks[-1][2] if blocks else 0.0
        likelihoods.append(earlier_likelihood + _compute_log_likelihood(non_events, events))
        blocks.append((non_events, events, likelihoods[-1]))
    return np.array(likelihoods)


def _compute_log_likelihood(non_events: float, events: float) -> float:
    return sum(n * math.log(n / (non_events + events)) for n in (non_events, events) if n > 0)


def _has_rough_event_rate(counts: np.ndarray) -> bool:
    """Whether adjacent levels of (2, levels) `counts` differ about as much as any two levels."""
    # A special value or a step distorts a few adjacent contrasts, so the worst levels are removed.
    for _ in range(min(counts.shape[1] // 8, 2)):
        counts = np.delete(counts, 1 + _compute_contrasts(counts)[0].argmax(), axis=1)
    if counts.shape[1] < _MIN_ROUGH_LEVEL_COUNT or not counts.sum(1).all():
        return False
    squares, precisions, variances = _compute_contrasts(counts)
    is_informative = precisions > 0
    excess = (np.minimum(squares, _MAX_SQUARED_CONTRAST) - 1)[is_informative].sum()
    min_excess = _MIN_Z_SCORE * np.sqrt(_OVERLAP_FACTOR * variances[is_informative].sum())
    return bool(excess > min_excess) and not _is_smooth_curve(counts)


def _is_smooth_curve(counts: np.ndarray) -> bool:
    squares, precisions, _ = _compute_contrasts(counts)
    # Both are moment estimates of the variance of the levels' true event rates.
    rough_variance = (squares - 1)[precisions > 0].sum() / (1.5 * precisions.sum())
    sizes = counts.sum(0)
    rate = counts[1].sum() / sizes.sum()
    total_variance = (
        sizes @ (counts[1] / sizes - rate) ** 2 - (len(sizes) - 1) * rate * (1 - rate)
    ) / sizes.sum()
    return bool(rough_variance < _MIN_ROUGHNESS_RATIO * total_variance)


def _compute_contrasts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each inner level, its event rate less the mean of its two neighbours' rates.

    Returns the squared z-scores, the contrasts' precisions, and the variances of the squares, all
    under the hypothesis that the three levels share one rate.
    """
    windows = np.lib.stride_tricks.sliding_window_view(counts, 3, axis=1)
    sizes, coefficients = windows.sum(0), np.array([-0.5, 1, -0.5])
    totals = sizes.sum(1)
    rates = windows[1].sum(1) / totals
    row_variances = rates * (1 - rates) * totals / np.maximum(totals - 1, 1e-9)
    is_informative = row_variances > 1e-12
    row_variances[~is_informative] = 1
    scales = (1 / sizes) @ coefficients**2
    precisions = is_informative / (row_variances * scales)
    squares = ((windows[1] / sizes) @ coefficients) ** 2 * precisions
    kurtoses = (sizes**-3.0 @ coefficients**4) / scales**2 * (1 / row_variances - 6)
    return squares, precisions, 2 + np.clip(kurtoses, 0, _MAX_SQUARED_CONTRAST)
