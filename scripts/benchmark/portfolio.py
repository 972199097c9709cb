"""Time a bulk load, and the addition of 100 loans to a small and to a large portfolio.

python -m scripts.benchmark.portfolio [--small 1000] [--large 1000000] [--repeats 15]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd

from finmr import Portfolio

TRAINING_PATH = Path(__file__).parents[2] / "sample_data" / "rated_loans_train.csv"


def write_loans(path: Path, loan_count: int, rng: np.random.Generator) -> Path:
    """Write paper 3's simulated loans. Random ids are the worst case for the B-tree index."""
    spread = rng.integers(50, 651, loan_count)
    loans = {
        "id": rng.integers(10**17, 10**18, loan_count),
        "maturity": rng.uniform(1, 10, loan_count).round(4),
        "credit_spread": spread,
        "remaining_credit": spread // 3 + 50,
    }
    pd.DataFrame(loans).to_csv(path, index=False)
    return path


def add_in_python(portfolio_path: Path, loans_path: Path) -> None:
    Portfolio(portfolio_path).add(loans_path, "id")


def add_by_command(portfolio_path: Path, loans_path: Path) -> None:
    command = [
        sys.executable,
        "-m",
        "finmr",
        "portfolio",
        "add",
        str(portfolio_path),
        str(loans_path),
    ]
    subprocess.run([*command, "--id", "id"], check=True, stdout=subprocess.DEVNULL)


def measure_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


@click.command()
@click.option("--small", "small_size", default=1_000)
@click.option("--large", "large_size", default=1_000_000)
@click.option("--repeats", "repeat_count", default=15)
def main(small_size: int, large_size: int, repeat_count: int) -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        portfolio_paths = {size: directory / f"{size}.book" for size in (small_size, large_size)}
        for size, portfolio_path in portfolio_paths.items():
            Portfolio.create(portfolio_path, TRAINING_PATH, "rating")
            seconds = measure_seconds(
                add_by_command, portfolio_path, write_loans(directory / "all.csv", size, rng)
            )
            print(
                f"load {size:,} loans: {seconds:.2f} s, "
                f"{portfolio_path.stat().st_size / 1e6:.1f} MB"
            )
        seconds = measure_seconds(
            add_by_command, portfolio_paths[large_size], directory / "all.csv"
        )
        print(f"add the same {large_size:,} again: {seconds:.2f} s")
        seconds = measure_seconds(
            Portfolio(portfolio_paths[large_size]).export, directory / "export.csv"
        )
        print(f"export {large_size:,} loans: {seconds:.2f} s")

        for add_loans in (add_in_python, add_by_command):
            timings: dict[int, list[float]] = {size: [] for size in portfolio_paths}
            for _ in range(repeat_count + 1):
                loans = write_loans(directory / "new.csv", 100, rng)
                for size, portfolio_path in portfolio_paths.items():
                    timings[size].append(measure_seconds(add_loans, portfolio_path, loans))
                    Portfolio(portfolio_path).remove(loans, "id")
            # Skip the first timing, which includes imports.
            small_median, large_median = (
                statistics.median(timings[size][1:]) for size in portfolio_paths
            )
            print(
                f"{add_loans.__name__}, 100 loans: "
                f"{small_median * 1e3:.1f} ms into {small_size:,}, "
                f"{large_median * 1e3:.1f} ms into {large_size:,}, "
                f"ratio {large_median / small_median:.2f}"
            )


if __name__ == "__main__":
    main()
