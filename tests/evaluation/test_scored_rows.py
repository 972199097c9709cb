from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from finmr.evaluation.scored_rows import ScoredRows


def compute_pair_outcomes(rows):
    return (np.sign(rows.scores[rows.is_event][:, None] - rows.scores[~rows.is_event]) + 1) / 2


def compute_delong_error(outcomes):
    return np.hypot(stats.sem(outcomes.mean(0)), stats.sem(outcomes.mean(1)))


@settings(max_examples=15)
@given(st.integers(0, 9999))
def test_auc_errors_match_brute_force_delong(make_scored_rows, seed):
    first = make_scored_rows(seed, is_weighted=False)
    second = replace(first, scores=make_scored_rows(seed + 1).scores + first.scores)
    outcomes = compute_pair_outcomes(first)
    assert first.compute_auc_error() == pytest.approx(compute_delong_error(outcomes))
    assert first.histogram.auc_error == pytest.approx(compute_delong_error(outcomes))
    assert first.compute_auc_error(second) == pytest.approx(
        compute_delong_error(outcomes - compute_pair_outcomes(second))
    )


def test_weighted_auc_error_matches_a_bootstrap(make_scored_rows):
    rows = make_scored_rows(0, row_count=800)
    rng = np.random.default_rng(0)
    expected = np.std([rows.take_rows(rng.integers(0, 800, 800)).auc for _ in range(400)])
    assert rows.histogram.auc_error == pytest.approx(expected, rel=0.12)
    assert rows.compute_auc_error() == pytest.approx(rows.histogram.auc_error)


def test_repeating_rows_within_their_group_does_not_narrow_an_interval(make_scored_rows):
    rows = make_scored_rows(0, is_weighted=False)
    repeated = replace(rows, group_ids=np.arange(200)).take_rows(np.repeat(np.arange(200), 10))
    for estimate in ScoredRows.estimate_auc, ScoredRows.estimate_event_rate:
        assert estimate(repeated).interval == pytest.approx(estimate(rows).interval, abs=1e-3)


def test_one_event_distinguishes_no_models():
    is_event, weights = np.arange(50) == 49, np.ones(50)
    best, worst = (ScoredRows(is_event, sign * np.arange(50.0), weights) for sign in (1, -1))
    assert best.estimate_auc_difference(worst).sign == 0


def test_grouped_intervals_cover_the_true_auc_and_ungrouped_ones_do_not():
    rng, group_ids = np.random.default_rng(0), np.arange(150).repeat(8)
    true_auc, cover_counts = NormalDist().cdf(1 / np.sqrt(2)), np.zeros(2)
    for _ in range(300):
        is_event = (rng.random(150) < 0.25)[group_ids]
        scores = is_event + 0.8 * rng.normal(size=150)[group_ids] + 0.6 * rng.normal(size=1_200)
        for index, ids in enumerate([group_ids, None]):
            auc = ScoredRows(is_event, scores, np.ones(1_200), ids).estimate_auc()
            cover_counts[index] += auc.lower <= true_auc <= auc.upper
    assert cover_counts[0] >= 0.92 * 300
    assert cover_counts[1] < 0.75 * 300
