import itertools

import numpy as np
import pandas as pd
import pytest

from finmr import Portfolio


@pytest.fixture
def rated_loans(sample_data):
    return pd.read_csv(sample_data / "rated_loans_train.csv")


@pytest.fixture
def portfolio(tmp_path, rated_loans):
    return Portfolio.create(tmp_path / "loans.book", rated_loans, "rating")


@pytest.fixture(scope="session")
def simulate_loans():
    """Paper 3's simulated loans, with consecutive ids from `first`."""

    def generate_loans(count, first=0, seed=0):
        rng = np.random.default_rng(seed)
        spread = rng.integers(50, 651, count)
        return pd.DataFrame(
            {
                "id": [f"{number:07d}" for number in range(first, first + count)],
                "maturity": rng.uniform(1, 10, count).round(4),
                "credit_spread": spread,
                "remaining_credit": spread // 3 + 50,
            }
        )

    return generate_loans


@pytest.fixture
def create_portfolio(tmp_path):
    paths = (tmp_path / f"{index}.book" for index in itertools.count())
    return lambda table, **options: Portfolio.create(next(paths), table, "rating", **options)
