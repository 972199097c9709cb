from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy

from finmr.selection import segmentation
from finmr.selection.segmentation import find_segment_starts


def compute_objective(counts, starts, direction):
    """The penalized log likelihood, or minus infinity if a constraint is violated."""
    bins = np.array([counts[:, i:j].sum(1) for i, j in pairwise([0, *starts, counts.shape[1]])])
    totals = bins.sum(1)
    if not ((totals >= 0.05 * counts.sum()) | (bins[:, 1] >= 30)).all():
        return -np.inf
    signs = np.sign(np.diff((bins[:, 1] / totals).round(12)))
    turn_count = np.count_nonzero(np.diff(signs))
    is_allowed = {
        None: turn_count <= 1 and signs.all(),
        "increasing": (signs > 0).all(),
        "decreasing": (signs < 0).all(),
        "none": True,
    }[direction]
    cost = segmentation.BIN_COST * len(bins) + segmentation.TURN_COST * turn_count * (not direction)
    return xlogy(bins, bins / totals[:, None]).sum() - cost if is_allowed else -np.inf


@given(
    st.integers(0, 9_999),
    st.integers(1, 9),
    st.integers(2, 5),
    st.sampled_from([None, "increasing", "decreasing", "none"]),
)
def test_segments_equal_an_exhaustive_search(seed, fine_count, max_count, direction):
    rng = np.random.default_rng(seed)
    totals = (rng.lognormal(4, 1.5, fine_count) + 1).astype(int)
    events = rng.binomial(totals, rng.uniform(0, 0.6, fine_count))
    counts = np.array([totals - events, events], float)
    starts = find_segment_starts(counts, totals / totals.sum(), max_count, direction)
    expected = max(
        compute_objective(counts, candidate, direction)
        for size in range(max_count)
        for candidate in combinations(range(1, fine_count), size)
    )
    assert len(starts) < max_count
    assert compute_objective(counts, starts, direction) == pytest.approx(expected)
