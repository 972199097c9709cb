import subprocess
import sys
from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as oracle

from finmr.evaluation.histogram import (
    ScoreHistogram,
    compute_one_vs_rest_histograms,
    quantize_probabilities,
)

seeds = st.integers(0, 9999)
METRIC_NAMES = ["auc", "auc_error", "ks", "average_precision", "brier", "mean_score", "event_rate"]


def get_metrics(histogram):
    return {name: getattr(histogram, name) for name in METRIC_NAMES}


@settings(max_examples=15)
@given(seeds)
def test_metrics_match_scikit_learn(make_scored_rows, seed):
    rows = make_scored_rows(seed)
    histogram, pair = rows.histogram, (rows.is_event, rows.scores)
    weights = {"sample_weight": rows.weights}
    assert histogram.auc == pytest.approx(oracle.roc_auc_score(*pair, **weights))
    assert histogram.brier == pytest.approx(oracle.brier_score_loss(*pair, **weights))
    assert histogram.average_precision == pytest.approx(
        oracle.average_precision_score(*pair, **weights)
    )
    assert histogram.mean_score == pytest.approx(np.average(rows.scores, weights=rows.weights))
    fpr, tpr, _ = oracle.roc_curve(*pair, drop_intermediate=False, **weights)
    precision, recall, _ = oracle.precision_recall_curve(*pair, **weights)
    for name, expected in ("roc", np.c_[fpr, tpr]), ("precision_recall", np.c_[recall, precision]):
        actual = np.array(histogram.compute_curves()[name])
        assert np.abs(actual[:, None] - expected).max(2).min(1).max() < 1e-4
    predicted = rows.scores >= histogram.best_cutoff
    assert oracle.balanced_accuracy_score(rows.is_event, predicted, **weights) == pytest.approx(
        (1 + (tpr - fpr).max()) / 2
    )


@settings(max_examples=15)
@given(seeds)
def test_ks_matches_scipy(make_scored_rows, seed):
    rows = make_scored_rows(seed, is_weighted=False)
    expected = stats.ks_2samp(rows.scores[rows.is_event], rows.scores[~rows.is_event]).statistic
    assert rows.histogram.ks == pytest.approx(expected)


@settings(max_examples=15)
@given(seeds, st.integers(2, 300))
def test_merged_chunks_equal_the_whole_table(make_scored_rows, seed, chunk_count):
    rows = make_scored_rows(seed)
    chunks = np.array_split(np.random.default_rng(seed).permutation(200), chunk_count)
    merged = reduce(add, (rows.take_rows(indices).histogram for indices in chunks))
    assert get_metrics(merged) == pytest.approx(get_metrics(rows.histogram))


def test_rows_of_weight_zero_have_no_effect(make_scored_rows):
    rows = make_scored_rows(0)
    padded = ScoreHistogram.from_rows(
        np.r_[rows.is_event, False], np.r_[rows.scores, 2], np.r_[rows.weights, 0]
    )
    assert get_metrics(padded) == get_metrics(rows.histogram)
    assert padded.best_cutoff == rows.histogram.best_cutoff


def test_quantized_histogram_is_bounded_and_close_to_exact():
    rng = np.random.default_rng(0)
    scores = np.r_[0, 1, rng.beta(1, 20, 100_000)]
    is_event = rng.random(len(scores)) < scores
    exact = ScoreHistogram.from_rows(is_event, scores)
    binned = ScoreHistogram.from_rows(is_event, scores, bin_scores=quantize_probabilities(scores))
    assert len(binned.scores) <= 10_241
    assert get_metrics(binned) == pytest.approx(get_metrics(exact), abs=1e-3)
    assert binned.auc == pytest.approx(exact.auc, abs=1e-4)
    assert (binned.brier, binned.mean_score) == pytest.approx((exact.brier, exact.mean_score))


def test_deciles_match_brute_force():
    rng = np.random.default_rng(0)
    scores = np.sort(rng.random(1000))[::-1]
    is_event = rng.random(1000) < scores
    events = is_event.reshape(10, -1)
    expected = np.c_[
        scores.reshape(10, -1).mean(1), events.mean(1), events.sum(1).cumsum() / events.sum()
    ]
    deciles = ScoreHistogram.from_rows(is_event, scores).compute_deciles()
    np.testing.assert_allclose([list(decile.values()) for decile in deciles], expected)


def test_one_vs_rest_auc_matches_scikit_learn():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(0, 3, 200), rng.dirichlet([1, 1, 1], 200)
    weights = rng.random(200)
    expected = oracle.roc_auc_score(
        labels, scores, multi_class="ovr", average=None, sample_weight=weights
    )
    histograms = compute_one_vs_rest_histograms(labels, scores, weights)
    assert [histogram.auc for histogram in histograms] == pytest.approx(expected)


def test_metrics_import_neither_scipy_nor_scikit_learn():
    modules = ", ".join(f"finmr.evaluation.{m}" for m in ("scored_rows", "stability", "importance"))
    code = f"import sys, {modules}; assert not {{'scipy', 'sklearn'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
