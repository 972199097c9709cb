import numpy as np
import pandas as pd
import pytest


def is_in_bin(label, value):
    """`label` lists the bin's range, levels and special values."""
    if pd.isna(value) or isinstance(value, str):
        return ("(missing)" if pd.isna(value) else value) in label.split("; ")
    match label.split("; ")[0].split():
        case [low, "to", "<", high]:
            return float(low) <= value < float(high)
        case ["<" | ">=" as operator, edge]:
            return (value < float(edge)) == (operator == "<")
    return False


def sum_points(scorecard, loan):
    return scorecard["base_points"] + sum(
        entry["points"]
        for feature in scorecard["features"]
        for entry in feature["bins"]
        if is_in_bin(entry["bin"], loan[feature["name"]])
    )


def test_rescaled_points_add_up_to_the_probability(full_run, new_loans):
    scorecard = full_run.scorecard(base_score=500, base_odds=20, points_to_double=40)
    points = np.array([sum_points(scorecard, loan) for loan in new_loans.to_dict("records")])
    probabilities = full_run.predict(new_loans, "lr")["probability"].to_numpy()
    assert 20 * 2 ** ((points - 500) / 40) == pytest.approx((1 - probabilities) / probabilities)


def test_predict_gives_the_whole_points_of_the_scorecard(full_run, new_loans):
    scorecard = full_run.scorecard()
    expected = [sum_points(scorecard, loan) for loan in new_loans.to_dict("records")]
    actual = full_run.predict(new_loans, "lr", points=True)["points"].tolist()
    assert actual == expected == list(map(round, expected))
