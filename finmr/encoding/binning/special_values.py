"""Find the numbers that are codes, such as -8 for "no record", without the labels."""

import re

import numpy as np

from finmr.encoding.binning.edges import MIN_INTERVAL_ROWS
from finmr.tables.names import format_number

_MAX_CODES_AT_ONE_END = 5
# With fewer ordinary values each has its own bin, and gaps between them are uninformative.
_MIN_ORDINARY_VALUES = 6
_NINES = re.compile(r"-?9+[0-9]")
_MIN_NINES_FRACTION = 0.02


def find_special_values(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A mask over the sorted distinct `values`, which occur `counts` times.

    A special value repeats, and is an infinity, one of a few negative integers in a column that
    is otherwise not negative, an integer far beyond the other values, or a frequent 999.
    """
    is_special = np.isinf(values)
    finite = np.flatnonzero(~is_special)
    for indices, sign in (finite, 1), (finite[::-1], -1):
        indices = indices[~is_special[indices]]
        code_count = _count_codes_at_end(sign * values[indices], counts[indices], sign > 0)
        is_special[indices[:code_count]] = True
    if len(finite) > _MIN_ORDINARY_VALUES:
        for index in np.flatnonzero(counts >= _MIN_NINES_FRACTION * counts.sum()):
            is_special[index] |= bool(re.fullmatch(r"-?9{3,}", format_number(values[index])))
    return is_special & (counts >= MIN_INTERVAL_ROWS)


def _count_codes_at_end(values: np.ndarray, counts: np.ndarray, is_lower_end: bool) -> int:
    """How many of the first of the increasing `values` are codes."""
    for count in range(min(_MAX_CODES_AT_ONE_END, len(values) - _MIN_ORDINARY_VALUES), 0, -1):
        codes, others = values[:count], values[count:]
        # Outliers of a long tail are far from the other values too, but are rare or unique.
        is_repeated = counts[:count].sum() >= MIN_INTERVAL_ROWS * count
        if not is_repeated or (codes % 1).any():
            continue
        is_negative = is_lower_end and codes[-1] < 0 <= others[0]
        if is_negative and (codes[-1] < -1 or others[-1] > -2 * codes[0]):
            return count
        gap, spread = others[0] / 2 - codes[-1] / 2, others[-1] / 2 - others[0] / 2
        are_nines = all(_NINES.fullmatch(format_number(code)) for code in codes)
        is_isolated = gap > 4 * np.diff(others[:_MIN_ORDINARY_VALUES] / 2).max()
        if is_isolated and (are_nines or gap > spread / 3):
            return count
    return 0
