import numpy as np
import pytest
from scipy import stats

from finmr.evaluation.histogram import ScoreHistogram
from finmr.evaluation.intervals import estimate_rate
from finmr.evaluation.stability import (
    classify_psi,
    compute_psi,
    compute_psi_threshold,
    has_auc_decreased,
    has_rate_changed,
)


def test_psi_is_the_symmetric_kl_divergence():
    before, after = np.array([10, 20, 70]), np.array([300, 200, 100])
    expected = stats.entropy(before, after) + stats.entropy(after, before)
    assert compute_psi(before, after) == pytest.approx(expected)


@pytest.mark.parametrize("bin_count", [2, 10, 40])
def test_psi_threshold_is_the_scaled_chi_squared_quantile(bin_count):
    counts = np.r_[np.ones(bin_count), 0]
    expected = stats.chi2.ppf(0.99, bin_count - 1) * (1 / 100 + 1 / 400)
    assert compute_psi_threshold(counts, counts, (100, 400)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("row_counts", [(800, 20), (100, 100), (800, 200), (50_000, 5000)])
@pytest.mark.parametrize("fractions", [[0.1] * 10, [0.9, 0.08, 0.015, 0.004, 0.001]])
def test_psi_rarely_exceeds_its_threshold_on_one_population(row_counts, fractions):
    rng = np.random.default_rng(0)
    samples = zip(*(rng.multinomial(count, fractions, 1000) for count in row_counts), strict=True)
    is_exceeded = [
        compute_psi(*pair, row_counts) > compute_psi_threshold(*pair, row_counts)
        for pair in samples
    ]
    assert np.mean(is_exceeded) <= 0.025


@pytest.mark.parametrize(
    ("psi", "threshold", "expected"),
    [
        (0.05, 0.01, "stable"),
        (0.3, 0.4, "inconclusive"),
        (0.2, 0.1, "moderate shift"),
        (0.3, 0, "large shift"),
    ],
)
def test_psi_levels(psi, threshold, expected):
    assert classify_psi(psi, threshold) == expected


@pytest.mark.parametrize(
    ("row_counts", "test_shift", "min_rate", "max_rate"),
    [
        ((60, 3000), 1.2, 0, 0.04),
        ((300, 3000), 1.2, 0, 0.04),
        ((1000, 60), 1.2, 0, 0.04),
        ((1000, 1000), 0.4, 0.9, 1),
    ],
)
def test_auc_decrease_has_its_level_and_power(row_counts, test_shift, min_rate, max_rate):
    rng = np.random.default_rng(0)

    def estimate_auc(row_count, shift):
        is_event = np.arange(row_count) % 10 == 0
        return ScoreHistogram.from_rows(is_event, rng.normal(shift * is_event)).estimate_auc()

    results = [
        has_auc_decreased(*map(estimate_auc, row_counts, (1.2, test_shift), strict=True))
        for _ in range(400)
    ]
    assert min_rate <= np.mean(results) <= max_rate


@pytest.mark.parametrize(
    ("later_rate", "min_rate", "max_rate"), [(0.04, 0, 0.065), (0.12, 0.95, 1)]
)
def test_rate_change_has_its_level_and_power(later_rate, min_rate, max_rate):
    rng = np.random.default_rng(0)

    def draw_estimate(row_count, rate):
        return estimate_rate(rng.binomial(row_count, rate) / row_count, row_count)

    results = [
        has_rate_changed(draw_estimate(1200, 0.04), draw_estimate(300, later_rate))
        for _ in range(1000)
    ]
    assert min_rate <= np.mean(results) <= max_rate


def test_negligible_change_is_not_reported_however_significant():
    before, after = estimate_rate(0.800, 1e9), estimate_rate(0.799, 1e9)
    assert (after - before).sign == -1
    assert not has_rate_changed(before, after)
    assert not has_auc_decreased(before, after)
