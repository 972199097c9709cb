"""Seeded simulations of coverage. Each bound is the stated 5% plus two simulation errors."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats

from finmr.evaluation.histogram import ScoreHistogram
from finmr.evaluation.intervals import compute_t_quantile, estimate_rate
from finmr.evaluation.scored_rows import ScoredRows

REPEAT_COUNT = 400
MAX_ERROR_RATE = 0.072


def compute_true_auc(shift, detectable_fraction=1.0):
    return (1 - detectable_fraction) / 2 + detectable_fraction * NormalDist().cdf(shift / 2**0.5)


def compute_miss_rate(estimates, true_value):
    return np.mean([not one.lower <= true_value <= one.upper for one in estimates])


@pytest.mark.parametrize("event_count", [2, 6, 20, 100])
@pytest.mark.parametrize(("shift", "detectable_fraction"), [(0, 1), (1.2, 1), (2.5, 1), (4, 0.8)])
def test_auc_interval_covers_the_true_auc(event_count, shift, detectable_fraction):
    rng = np.random.default_rng(0)
    is_event = np.arange(200 + event_count) < event_count

    def estimate_auc():
        is_shifted = is_event & (rng.random(len(is_event)) < detectable_fraction)
        scores = rng.normal(shift * is_shifted)
        return ScoreHistogram.from_rows(is_event, scores).estimate_auc()

    estimates = [estimate_auc() for _ in range(REPEAT_COUNT)]
    miss_rate = compute_miss_rate(estimates, compute_true_auc(shift, detectable_fraction))
    assert miss_rate <= MAX_ERROR_RATE
    if event_count == 100:
        assert miss_rate >= 0.015  # the interval is not needlessly wide


def test_intervals_cover_with_weights_and_correlated_groups():
    rng = np.random.default_rng(0)
    group_ids = np.repeat(np.arange(150), 4)

    def draw_rows():
        is_event = (rng.random(150) < 0.15)[group_ids]
        scores = 1.2 * is_event + 0.8 * rng.normal(size=150)[group_ids] + rng.normal(0, 0.6, 600)
        return ScoredRows(is_event, scores, rng.lognormal(0, 0.7, 600), group_ids)

    samples = [draw_rows() for _ in range(REPEAT_COUNT)]
    aucs = map(ScoredRows.estimate_auc, samples)
    assert compute_miss_rate(aucs, compute_true_auc(1.2)) <= MAX_ERROR_RATE
    assert compute_miss_rate(map(ScoredRows.estimate_event_rate, samples), 0.15) <= MAX_ERROR_RATE


def test_event_rate_interval_covers_after_undersampling():
    rng = np.random.default_rng(0)

    def estimate_event_rate():
        is_event = rng.random(4000) < 0.02
        is_event = is_event[is_event | (rng.random(4000) < 0.05)]
        weights = np.where(is_event, 1, 20)
        return ScoreHistogram.from_rows(is_event, 0 * weights, weights).estimate_event_rate()

    miss_rate = compute_miss_rate([estimate_event_rate() for _ in range(REPEAT_COUNT)], 0.02)
    assert 0.015 <= miss_rate <= MAX_ERROR_RATE


@pytest.mark.parametrize(
    ("event_count", "second_noise", "min_rate", "max_rate"),
    [
        (3, 0.5, 0, MAX_ERROR_RATE),
        (6, 0.5, 0, MAX_ERROR_RATE),
        (100, 0.5, 0.015, MAX_ERROR_RATE),
        (100, 2, 0.9, 1),
    ],
)
def test_paired_auc_test_has_its_level_and_power(event_count, second_noise, min_rate, max_rate):
    rng = np.random.default_rng(0)
    is_event, weights = np.arange(300) < event_count, np.ones(300)

    def compare_models():
        signal = rng.normal(1.5 * is_event)
        first, second = (
            ScoredRows(is_event, rng.normal(signal, noise), weights)
            for noise in (0.5, second_noise)
        )
        return first.estimate_auc_difference(second).sign != 0

    assert min_rate <= np.mean([compare_models() for _ in range(REPEAT_COUNT)]) <= max_rate


@pytest.mark.parametrize(("event_count", "row_count"), [(0, 10), (3, 50), (50, 50)])
def test_rate_interval_matches_scipy_wilson(event_count, row_count):
    expected = stats.binomtest(event_count, row_count).proportion_ci(method="wilson")
    actual = estimate_rate(event_count / row_count, row_count).interval
    assert actual == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("degrees", [2, 3, 7.5, 1000])
def test_t_quantile_matches_scipy(degrees):
    assert compute_t_quantile(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.01)
