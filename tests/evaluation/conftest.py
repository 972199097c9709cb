import numpy as np
import pytest

from finmr.evaluation.scored_rows import ScoredRows


@pytest.fixture(scope="session")
def make_scored_rows():
    def generate_rows(seed, is_weighted=True, row_count=200):
        rng = np.random.default_rng(seed)
        scores = rng.random(row_count).round(rng.integers(1, 4))  # rounding creates ties
        is_event = np.r_[True, True, False, False, rng.random(row_count - 4) < scores[4:]]
        weights = rng.uniform(0.1, 5, row_count) if is_weighted else np.ones(row_count)
        return ScoredRows(is_event, scores, weights)

    return generate_rows
