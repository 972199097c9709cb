import numpy as np
import pandas as pd
import pytest

from finmr.encoding.profiling import profile


@pytest.fixture
def make_table():
    def generate_table(row_count, seed=0, intercept=-1.0):
        rng = np.random.default_rng(seed)
        x, z = rng.normal(size=(2, row_count)).round(4)
        is_event = 1.5 * x + intercept + rng.logistic(size=row_count) > 0
        return pd.DataFrame({"x": x, "z": z, "default": is_event.astype(int)})

    return generate_table


@pytest.fixture
def train_lr(train_run):
    return lambda table, **options: train_run(table, **{"models": ["lr"], **options})


@pytest.fixture
def limit_profile_sample(monkeypatch):
    """Make a table of thousands of rows far larger than the profile's sample. Inline only."""
    return lambda size: monkeypatch.setattr(profile, "compute_sample_size", lambda _: size)
