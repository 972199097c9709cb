from functools import reduce
from operator import add

import numpy as np
import pytest

from finmr.linear.solver import Chunk


@pytest.fixture(scope="session")
def make_problem():
    """Four inputs and the intercept, with sample weights. `noise=0` makes the classes separable."""

    def build_chunk(seed, row_count=400, noise=1.0, decimals=8):
        rng = np.random.default_rng(seed)
        inputs = rng.normal(size=(4, row_count)).round(decimals)
        is_event = rng.normal(size=4) @ inputs + noise * rng.logistic(size=row_count) > 0.3
        is_event[:2] = True, False
        weights = rng.uniform(0.2, 3, row_count)
        return Chunk(np.r_[np.ones((1, row_count)), inputs], is_event, weights)

    return build_chunk


@pytest.fixture(scope="session")
def iterate_rounds():
    """Yield each round's total summary and new state. `order` is split into `chunk_count`."""

    def generate_rounds(solver, state, rows, order, chunk_count):
        chunks = [rows.slice_rows(indices) for indices in np.array_split(order, chunk_count)]
        for _ in range(30):
            total = reduce(add, (solver.summarize_chunk(state, chunk) for chunk in chunks))
            state = solver.update_state(state, total, len(rows))
            yield total, state
            if state.converged:
                return
        pytest.fail("The solver did not converge in 30 rounds.")

    return generate_rounds
