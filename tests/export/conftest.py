import numpy as np
import pandas as pd
import pytest

import finmr


@pytest.fixture(scope="session")
def make_mixed_loans():
    """Every type of column, names that need quoting, and an interaction of `debt` and `select`."""

    def generate_table(row_count, seed):
        rng = np.random.default_rng(seed)
        debt, age = rng.normal(size=row_count), rng.integers(18, 80, row_count)
        purpose = rng.choice(["car", 'o\'hare "inc"', "Übung", "Жильё"], row_count)
        rate, term = rng.normal(10, 2, row_count), rng.choice([36, 60], row_count)
        is_secured, inquiries = (
            rng.random(row_count) < 0.5,
            rng.choice([-8, 0, 1, 2, 3, 5], row_count),
        )
        issued = np.datetime64("2020-01-01") + rng.integers(0, 700, row_count)
        tenure = rng.integers(1, 3_000, row_count)
        log_odds = (
            2 * debt * np.sign(age - 45) + 0.7 * debt - (age - 45) / 25 + (purpose == "Übung")
        )
        log_odds += (rate - 10) / 3 + (term == 60) - is_secured + abs(inquiries) / 5 - tenure / 2e3
        columns = {
            "loan id": [f"L{index:06}" for index in range(row_count)],
            'debt "net" --': np.where(rng.random(row_count) < 0.05, np.nan, debt.round(2)),
            "select": age,
            "o'purpose é": purpose,
            "rate": [f"{value:.2f}%" for value in rate],
            "term": [f" {value} months" for value in term],
            "secured": is_secured,
            "inquiries": inquiries,
            "opened": np.datetime_as_string(issued - tenure.astype("timedelta64[D]")),
            "issued": np.datetime_as_string(issued),
            "bad": (log_odds + rng.logistic(size=row_count) > 1).astype(int),
        }
        return pd.DataFrame(columns)

    return generate_table


@pytest.fixture(scope="session")
def mixed_runs(make_mixed_loans, tmp_path_factory):
    """A run for each transform."""
    directory, loans = tmp_path_factory.mktemp("export"), make_mixed_loans(6_000, 0)
    models = {"woe": ["lr", "additive", "svm"], "linear": ["lr"]}
    options = {"time_column": "issued", "special": ["inquiries=-8"], "min_probability": 0.03}
    return {
        transform: finmr.run(
            loans, "bad", output=directory / transform, transform=transform, models=names, **options
        )
        for transform, names in models.items()
    }


@pytest.fixture(params=["woe lr", "woe additive", "woe svm", "linear lr"])
def run_and_model(request, mixed_runs):
    transform, model_name = request.param.split()
    return mixed_runs[transform], model_name


@pytest.fixture(scope="session")
def irregular_loans(make_mixed_loans):
    """New loans with missing, unseen, respelled and extreme values."""
    loans = make_mixed_loans(300, 1).drop(columns="bad")
    loans.loc[:5, "o'purpose é"] = [" CAR\t", "U\u0308BUNG", "ЖИЛЬЁ", "'; --", None, "n/a"]
    loans.loc[6:8, "rate"] = ["unknown", None, "11"]
    loans.loc[9:11, 'debt "net" --'] = [np.nan, 1e300, -np.inf]
    loans.loc[12:13, "term"] = ["3 years", None]
    loans.loc[14, "opened"] = loans.loc[15, "issued"] = None
    return loans


@pytest.fixture(scope="session")
def assert_same_scores():
    def compare_scores(actual, expected):
        assert list(actual) == list(expected)
        for name in expected:
            if name in ("probability", "points"):
                np.testing.assert_allclose(
                    actual[name].astype(float), expected[name], atol=1e-9, rtol=0
                )
            else:
                assert list(map(str, actual[name])) == list(map(str, expected[name])), name

    return compare_scores
