import json

import numpy as np
import pandas as pd
import pytest

import finmr


@pytest.fixture(scope="session")
def compute_summary(tmp_path_factory):
    def run_pipeline(table, target, **options):
        output_directory = tmp_path_factory.mktemp("report") / "run"
        finmr.run(table, target=target, output=output_directory, **options)
        return json.loads((output_directory / "summary.json").read_bytes())

    return run_pipeline


@pytest.fixture
def summary(full_run):
    """A copy of the summary of a run of every model, which the test may modify."""
    return json.loads((full_run.folder / "summary.json").read_bytes())


@pytest.fixture(scope="session")
def markup_summary(compute_summary):
    """A run with markup in all user-supplied text, long names, 100 levels, weights and periods."""
    rng, row_count = np.random.default_rng(0), 4000
    level, amount = rng.integers(100, size=row_count), rng.normal(size=row_count)
    is_event = rng.random(row_count) < 1 / (1 + np.exp(2 - 6 * amount - 3 * (level % 2)))
    table = {
        "<script>alert('column')</script>": amount,
        "</svg><img src=x>" + "long_name_" * 30: [f"<script>alert({n})</script>" for n in level],
        "<script>alert('constant')</script>": 1,
        "<script>when": pd.Timestamp("2020-01-01")
        + pd.to_timedelta(rng.integers(900, size=row_count), "D"),
        "<script>weight": rng.random(row_count) + 0.5,
        "</title><script>target": np.where(is_event, "<script>alert('label')</script>", "good"),
    }
    return compute_summary(
        pd.DataFrame(table),
        "</title><script>target",
        time_column="<script>when",
        weight="<script>weight",
        models=["lr", "svm"],
        transform="linear",
    )
