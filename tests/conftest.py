import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import finmr
from scripts.benchmark.peers.make_book import generate_loans

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: needs YARN, a browser or large tables")


@pytest.hookimpl(tryfirst=True)  # pytest-xdist reads the group markers in the same hook.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "hdfs" in item.fixturenames:
            # Parallel YARN tests would compete for the trial cluster's few containers.
            item.add_marker(pytest.mark.xdist_group("yarn"))
    if not config.getoption("--slow"):
        slow_items = [item for item in items if is_slow(item)]
        config.hook.pytest_deselected(items=slow_items)
        items[:] = [item for item in items if not is_slow(item)]


def is_slow(item):
    return item.get_closest_marker("slow") is not None or "public_data" in item.fixturenames


@pytest.fixture(scope="session", autouse=True)
def subprocess_warning_filters(pytestconfig):
    """Apply the `filterwarnings` of pyproject.toml in the Python processes that tests start."""
    filters = ",".join(map(format_warning_option, pytestconfig.getini("filterwarnings")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONWARNINGS", filters)
        yield


def format_warning_option(pytest_filter):
    """Convert to the syntax of `python -W`, where a regular expression is enclosed in slashes."""
    action, message, category, module = (pytest_filter + ":::").split(":")[:4]
    return ":".join([action, message and f"/{message}/", category, module and f"/{module}/"])


@pytest.fixture(scope="session", autouse=True)
def private_results_database(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FINMR_DATABASE", str(tmp_path_factory.mktemp("database") / "results.db"))
        yield


@pytest.fixture(scope="session")
def sample_data():
    return ROOT / "sample_data"


@pytest.fixture(scope="session")
def public_data():
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public tables are not in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def run_finmr():
    """Run `finmr ARGUMENTS` as a user would, and check its exit code."""

    def run_command(*arguments, fails=False, **subprocess_options):
        command_line = [sys.executable, "-m", "finmr", *map(str, arguments)]
        result = subprocess.run(command_line, capture_output=True, text=True, **subprocess_options)
        assert bool(result.returncode) == fails, result.stderr
        # A warning in a finalizer, such as ResourceWarning, does not change the exit code.
        assert "Exception ignored" not in result.stderr, result.stderr
        return result

    return run_command


@pytest.fixture
def train_run(tmp_path):
    """`finmr.run` into a new directory, with `models=["lr", "svm"]` by default."""

    def run_training(data, target="default", **options):
        output = tmp_path / f"run-{len(list(tmp_path.glob('run-*')))}"
        return finmr.run(data, target, **{"output": output, "models": ["lr", "svm"], **options})

    return run_training


@pytest.fixture(scope="session")
def benchmark_loans():
    """40,000 rows of the benchmark's table."""
    return generate_loans(40_000, np.random.default_rng(1))


@pytest.fixture(scope="session")
def make_loans():
    def generate_table(row_count, seed=0):
        rng = np.random.default_rng(seed)
        debt, age = rng.normal(size=row_count), rng.integers(18, 80, row_count)
        purpose = rng.choice(["car", "Home", 'o\'hare "inc"', "Übung"], row_count)
        arrears = np.where(rng.random(row_count) < 0.2, np.nan, rng.poisson(1, row_count))
        log_odds = (
            debt - (age - 45) / 25 + 0.9 * (purpose == "car") + np.nan_to_num(arrears) / 2 - 2
        )
        return pd.DataFrame(
            {
                "loan_id": [f"{n:06}" for n in range(row_count)],
                "debt": (debt * 1000 + 5000).round(2),
                "age": age,
                "purpose": purpose,
                "arrears": arrears,
                "noise": rng.normal(size=row_count).round(3),
                "default": np.where(
                    rng.random(row_count) < 1 / (1 + np.exp(-log_odds)), "yes", "no"
                ),
            }
        )

    return generate_table


@pytest.fixture(scope="session")
def loans(make_loans):
    return make_loans(3_000)


@pytest.fixture
def new_loans(make_loans):
    return make_loans(500, seed=5).drop(columns="default")


@pytest.fixture(scope="session")
def loans_csv(loans, tmp_path_factory):
    path = tmp_path_factory.mktemp("loans") / "loans.csv"
    loans.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def full_run(loans_csv):
    """A run with every model. Tests must not modify it."""
    return finmr.run(loans_csv, "default", output=loans_csv.parent / "run")


@pytest.fixture(scope="session")
def assert_same_results():
    def assert_equal_summaries(actual, expected):
        for key in "rows", "positive", "selected", "dropped", "best_model":
            assert actual[key] == expected[key]
        for name, model in actual["models"].items():
            other = expected["models"][name]
            if name == "svm":
                assert model["objective"] == pytest.approx(other["objective"], rel=1e-3)
            else:
                assert model["auc"] == pytest.approx(other["auc"], abs=1e-9)
            if name == "lr":
                assert model["coefficients"] == pytest.approx(other["coefficients"], abs=1e-9)

    return assert_equal_summaries
