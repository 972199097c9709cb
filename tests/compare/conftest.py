import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_noise():
    def generate_table(row_count, seed=0):
        return pd.DataFrame(np.random.default_rng(seed).normal(size=(row_count, 4)))

    return generate_table
