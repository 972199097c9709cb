import pytest
from sklearn.linear_model import LogisticRegression

from finmr.evaluation.calibration import Calibration


def test_calibration_matches_logistic_regression(make_scored_rows):
    rows = make_scored_rows(0, row_count=5000)
    inputs = rows.scores[:, None]
    expected = LogisticRegression(C=1e9, tol=1e-10).fit(inputs, rows.is_event, rows.weights)
    actual = Calibration.fit(rows.is_event, rows.scores, rows.weights).compute_probabilities(
        rows.scores
    )
    assert actual == pytest.approx(expected.predict_proba(inputs)[:, 1], abs=1e-3)


def test_calibration_never_reverses_a_ranking(make_scored_rows):
    rows = make_scored_rows(0, row_count=5000)
    assert Calibration.fit(rows.is_event, -rows.scores, rows.weights).slope > 0
