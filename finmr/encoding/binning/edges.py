"""Choose the edges of a number's fine intervals: quantiles, moved to round figures."""

import numpy as np

MIN_INTERVAL_ROWS = 5

_MIN_QUANTILE_BINS, _MAX_QUANTILE_BINS = 20, 50
_POINT_MASS_FRACTION = 0.02
_MIN_TAIL_FRACTION = 0.0003
_MIN_TAIL_ROWS = 10
# An edge may move this fraction of the way to the next quantile, to reach a rounder figure.
_ROUNDING_TOLERANCE = 0.5
_ROUNDING_DECADES = 16


def convert_edges_to_thresholds(edges: np.ndarray) -> np.ndarray:
    """Lower each edge to its float32 value, so that a number that passed through float32 and
    equalled the edge stays in the interval above it.
    """
    with np.errstate(over="ignore"):
        narrowed = edges.astype(np.float32).astype(float)
    return np.where((narrowed < edges) & (edges % 1 != 0), narrowed, edges)


def convert_threshold_to_edge(threshold: float) -> float:
    """Invert `convert_edges_to_thresholds`."""
    if threshold % 1 and float(narrowed := np.float32(threshold)) == threshold:
        return max(float(str(narrowed)), threshold)
    return threshold


def count_digits(threshold: float) -> float:
    """The significant digits of an edge. A last digit of 5 counts as a half."""
    digits = f"{abs(convert_threshold_to_edge(threshold)):.14e}"[:16].replace(".", "").rstrip("0")
    return len(digits) - digits.endswith("5") / 2


def find_fine_thresholds(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The thresholds for the sorted distinct `values`, which occur `counts` times.

    A frequent value gets an interval of its own. The other rows are divided at their quantiles,
    more finely in both tails.
    """
    total = counts.sum()
    is_point_mass = counts >= max(_POINT_MASS_FRACTION * total, MIN_INTERVAL_ROWS)
    masses = np.flatnonzero(is_point_mass)
    bin_count = np.clip(np.sqrt(total) / 2.5, _MIN_QUANTILE_BINS, _MAX_QUANTILE_BINS)
    lows, highs = _find_quantile_windows(
        np.where(is_point_mass, 0, counts), max(int(bin_count) - len(masses), 10)
    )
    # Each edge must be above values[low] and at most values[high].
    lows, highs = np.r_[masses - 1, masses, lows], np.r_[masses, masses + 1, highs]
    is_inside = (lows >= 0) & (highs < len(values))
    thresholds = _find_roundest_thresholds(values[lows[is_inside]], values[highs[is_inside]])

    starts, first_indices = np.unique(np.searchsorted(values, thresholds), return_index=True)
    kept, previous_count = [], 0.0
    for index, count_below in zip(first_indices, np.cumsum(counts)[starts - 1], strict=True):
        if min(count_below - previous_count, total - count_below) >= MIN_INTERVAL_ROWS:
            kept.append(index)
            previous_count = count_below
    return thresholds[kept]


def _find_quantile_windows(counts: np.ndarray, bin_count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each quantile, the indices of the values between which its edge may lie."""
    total = counts.sum()
    bin_count = min(bin_count, int(total // MIN_INTERVAL_ROWS))
    if bin_count < 2:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    tails = 0.5 ** np.arange(1, 10) / bin_count
    tails = tails[tails >= max(_MIN_TAIL_FRACTION, _MIN_TAIL_ROWS / total)]
    fractions = np.unique(np.r_[tails, np.linspace(0, 1, bin_count + 1), 1 - tails])
    margins, cumulative = _ROUNDING_TOLERANCE * np.diff(fractions), np.cumsum(counts) / total
    lows = np.searchsorted(cumulative, fractions[1:-1] - margins[:-1])
    highs = np.searchsorted(cumulative, fractions[1:-1] + margins[1:])
    # If one value fills the window, the edge goes to the side of it that is nearer the quantile.
    is_nearer_below = fractions[1:-1] < cumulative[lows] - counts[lows] / total / 2
    lows = lows - ((lows == highs) & is_nearer_below)
    return lows, np.maximum(highs, lows + 1)


def _find_roundest_thresholds(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """For each pair, the threshold of the edge with the fewest digits in (low, high]."""
    magnitudes = np.maximum(np.abs(lows), np.abs(highs))
    exponents = np.ceil(np.log10(magnitudes))[:, None] - np.arange(_ROUNDING_DECADES).repeat(2)
    mantissas = np.tile([5.0, 1.0], _ROUNDING_DECADES)
    with np.errstate(all="ignore"):
        # Dividing by an exact power of ten gives the float that the decimal figure parses to.
        factors, divisors = 10.0 ** np.maximum(exponents, 0), 10.0 ** np.maximum(-exponents, 0)
        multiples = np.floor(highs[:, None] * divisors / (mantissas * factors) + 1e-3)
        candidates = convert_edges_to_thresholds(multiples * mantissas * factors / divisors + 0.0)
    candidates = np.column_stack([candidates, highs])
    is_valid = (candidates > lows[:, None]) & (candidates <= highs[:, None])
    return candidates[np.arange(len(lows)), is_valid.argmax(1)]
