"""The stability statements of a run, on tables whose population is known."""

import numpy as np
import pandas as pd
import pytest

from finmr.driver.summaries.stability import summarize_stability
from finmr.evaluation.scored_rows import ScoredRows
from finmr.report.assessments import list_stability_warnings


def draw_scored_rows(rng, row_count, mean_log_odds=-3.0, outcome_shift=0.0):
    log_odds = rng.normal(mean_log_odds, 1, row_count)
    is_event = rng.logistic(size=row_count) < log_odds + outcome_shift
    return ScoredRows(is_event, 1 / (1 + np.exp(-log_odds)), np.ones(row_count))


@pytest.mark.parametrize(
    ("test_population", "expected_flags"),
    [
        ({}, set()),
        ({"outcome_shift": 1.4}, {"has_event_rate_changed", "is_miscalibrated"}),
        ({"mean_log_odds": -1.6}, {"has_event_rate_changed"}),
    ],
    ids=["same population", "tripled rate at equal scores", "tripled rate that the scores predict"],
)
def test_flags_have_their_level_and_power(test_population, expected_flags):
    rng = np.random.default_rng(0)
    entries = pd.DataFrame(
        summarize_stability(
            draw_scored_rows(rng, 1200), draw_scored_rows(rng, 400, **test_population)
        )
        for _ in range(200)
    )
    for flag in "has_auc_decreased", "has_event_rate_changed", "is_miscalibrated":
        rate = entries[flag].mean()
        assert rate >= 0.95 if flag in expected_flags else rate <= 0.07, flag


def generate_dated_loans(seed, row_count, late_outcome_shift=0.0):
    rng = np.random.default_rng(seed)
    features, days = rng.normal(size=(row_count, 6)), rng.integers(1000, size=row_count)
    log_odds = features[:, :3] @ [0.8, 0.5, 0.3] - 2.8 + late_outcome_shift * (days >= 800)
    return pd.DataFrame(features.round(3), columns=list("abcdef")).assign(
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        default=(rng.logistic(size=row_count) < log_odds).astype(int),
    )


def test_tripled_event_rate_is_reported_in_the_terminal_and_the_report(run_finmr, tmp_path):
    generate_dated_loans(0, 3000, late_outcome_shift=1.5).to_csv(tmp_path / "in.csv", index=False)
    options = "--target", "default", "--time-column", "opened", "--models", "lr"
    output = run_finmr("run", tmp_path / "in.csv", *options, "-o", tmp_path / "run").stdout
    report = (tmp_path / "run" / "report.html").read_text()
    for text in output, report:
        assert "The event rate rose from" in text
        assert "underestimates the event rate" in text
    assert "is stable (PSI" not in report


@pytest.mark.slow
def test_runs_on_one_population_rarely_warn(train_run):
    summaries = [
        train_run(generate_dated_loans(seed, 1500), time_column="opened", models=["lr"]).summary
        for seed in range(40)
    ]
    assert sum(summary["stability"]["has_auc_decreased"] for summary in summaries) <= 3
    assert sum(bool(list_stability_warnings(summary)) for summary in summaries) <= 6
