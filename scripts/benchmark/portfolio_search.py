"""Time `Portfolio.add` against scikit-learn's neighbour searches on the same coordinates.

python -m scripts.benchmark.portfolio_search [--loans 100000] [--informative 1,4,8] [--paper]

`add` also parses the file, loads the training loans and stores the results. The search columns
hold only `fit` and `predict_proba`. Every library may use all cores.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from finmr import Portfolio, RatingKNN
from finmr.cli.display import print_table
from finmr.portfolio.model.rating_model import RatingModel
from finmr.portfolio.sources import LoanTable, extract_features

NUMERIC_COLUMN_COUNT = 10


def generate_loans(loan_count: int, informative_count: int, seed: int) -> pd.DataFrame:
    """Seven ratings from the first `informative_count` numbers. The other columns are noise."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(loan_count, NUMERIC_COLUMN_COUNT)).round(4)
    risk = numbers[:, :informative_count].sum(axis=1) / np.sqrt(informative_count)
    risk += rng.normal(scale=0.05, size=loan_count)
    loans = pd.DataFrame(numbers).add_prefix("x")
    loans["purpose"] = rng.choice([f"purpose {letter}" for letter in "abcdefghijkl"], loan_count)
    loans["home"] = rng.choice(["rent", "own", "mortgage"], loan_count)
    loans["rating"] = np.array([*"ABCDEFG"])[np.digitize(risk, [-1, -0.3, 0.4, 1, 1.7, 2.5])]
    return loans.assign(loan_id=np.arange(loan_count) + seed * loan_count)


def measure_seconds(function: Callable[[], object]) -> str:
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return f"{time.perf_counter() - wall_start:.2f} ({time.process_time() - cpu_start:.2f})"


def measure_case(
    directory: Path, loan_count: int, informative_count: int, paper: bool, algorithms: list[str]
) -> list[object]:
    new_path = directory / "new.csv"
    generate_loans(loan_count, informative_count, seed=1).to_csv(new_path, index=False)
    train = generate_loans(loan_count, informative_count, seed=0)
    portfolio = Portfolio.create(directory / "loans.book", train, "rating", paper=paper)
    assert portfolio.training is not None
    settings, training = portfolio.training.settings, portfolio.training.training_set
    model = RatingModel(training, settings.parameters)
    chunks = LoanTable(new_path, None, ()).iterate_chunks("loan_id", settings.schemas)
    values = (extract_features(settings, chunk.columns, str) for chunk in chunks)
    queries = np.vstack([np.hstack(model.encode_values(part)) for part in values])
    points = np.hstack(model.encode_values(training.values))
    if paper:
        points, queries = points / points.std(axis=0), queries / points.std(axis=0)

    def run_search(classifier: Any) -> None:
        classifier.fit(points, training.labels).predict_proba(queries)

    classifiers = [
        RatingKNN(settings.k, standardize=False),
        *(KNeighborsClassifier(settings.k, algorithm=name, n_jobs=-1) for name in algorithms),
    ]
    return [
        informative_count,
        points.shape[1],
        settings.k,
        measure_seconds(partial(portfolio.add, new_path, "loan_id")),
        *(measure_seconds(partial(run_search, classifier)) for classifier in classifiers),
    ]


@click.command()
@click.option("--loans", "loan_count", default=100_000, help="Training loans, and added loans.")
@click.option("--informative", default="1,4,8", help="Numbers of columns that set the rating.")
@click.option("--algorithms", default="kd_tree,brute", help="scikit-learn's searches.")
@click.option("--paper", is_flag=True, help="Use every column, as paper 3 does.")
def main(loan_count: int, informative: str, algorithms: str, paper: bool) -> None:
    rows, names = [], algorithms.split(",")
    for informative_count in map(int, informative.split(",")):
        with tempfile.TemporaryDirectory() as directory:
            rows.append(measure_case(Path(directory), loan_count, informative_count, paper, names))
    print("Seconds of wall time (and of CPU time)")
    print_table(["informative", "coordinates", "k", "add", "finmr search", *names], rows)


if __name__ == "__main__":
    main()
