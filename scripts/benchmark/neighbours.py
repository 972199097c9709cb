"""Time D1NNClassifier and RatingKNN against scikit-learn, fit and predict together, on all cores.

Run it from the project's root: python -m scripts.benchmark.neighbours
"""

from collections.abc import Callable
from functools import partial
from timeit import repeat
from typing import Any

import click
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from finmr.cli.display import print_table
from finmr.estimators.neighbours.d1nn import D1NNClassifier
from finmr.estimators.neighbours.knn import RatingKNN
from finmr.estimators.neighbours.knn_trees import PARTITIONERS
from scripts.papers.portfolio import load_rated_loans, simulate_loans

Problem = tuple[np.ndarray, np.ndarray, np.ndarray]  # training rows, their labels, queries


def generate_problem(
    row_count: int, feature_count: int, query_count: int, is_binned: bool = False
) -> Problem:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count + query_count, feature_count))
    y = X[:row_count, :3].sum(axis=1) + rng.normal(size=row_count) > 1
    if is_binned:
        X = X.round()
    return X[:row_count], y.astype(int), X[row_count:]


def skew_problem(problem: Problem) -> Problem:
    """Transform the columns into flags, counts and long-tailed amounts, as in a loan table."""

    def skew_columns(X: np.ndarray) -> np.ndarray:
        distributions = X > 0.5, np.exp(X).round(), np.exp(1.5 * X + 8).round(2)
        return np.choose(np.arange(X.shape[1]) % 3, distributions)

    X, y, queries = problem
    return skew_columns(X), y, skew_columns(queries)


def predict_d1nn_with_sklearn(X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Predict classes 0 and 1 by D1-NN, with one scikit-learn 1-NN for each window."""
    scaler = MinMaxScaler().fit(X)
    X, queries = scaler.transform(X), scaler.transform(queries)
    votes = [
        KNeighborsClassifier(1, algorithm="kd_tree" if end - start <= 6 else "brute", n_jobs=-1)
        .fit(X[:, start:end], y)
        .predict(np.ascontiguousarray(queries[:, start:end]))
        for start in range(X.shape[1])
        for end in range(start + 3, X.shape[1] + 1)
    ]
    return np.mean(votes, axis=0) > 0.5


def fit_predict(model: Any, X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return model.fit(X, y).predict(queries)


def time_predictions(
    predict: Callable[..., np.ndarray], problem: Problem, run_count: int
) -> tuple[float, np.ndarray]:
    """Return the minimum seconds and the predictions, after a warm-up that compiles the code."""
    X, y, queries = problem
    predict(X[:200], y[:200], queries[:10])
    predictions: list[np.ndarray] = []
    seconds = repeat(lambda: predictions.append(predict(X, y, queries)), number=1, repeat=run_count)
    return min(seconds), predictions[0]


def compare_with_peer(
    model: Any, peer: Callable[..., np.ndarray], problem: Problem, run_count: int
) -> list[object]:
    model_seconds, model_predictions = time_predictions(
        partial(fit_predict, model), problem, run_count
    )
    peer_seconds, peer_predictions = time_predictions(peer, problem, run_count)
    X, _, queries = problem
    return [
        f"{len(X):,} x {X.shape[1]}",
        f"{len(queries):,}",
        f"{model_seconds:.3f}",
        f"{peer_seconds:.3f}",
        f"{peer_seconds / model_seconds:.1f}x",
        f"{np.mean(model_predictions == peer_predictions):.2%}",
    ]


def benchmark_knn(name: str, k: int, problem: Problem, run_count: int) -> list[object]:
    model = RatingKNN(k)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(k, n_jobs=-1))
    comparison_cells = compare_with_peer(model, partial(fit_predict, peer), problem, run_count)

    def time_search(search: str) -> float:
        predict = partial(fit_predict, RatingKNN(k, search=search))
        return time_predictions(predict, problem, run_count)[0]

    search_seconds = [
        f"{time_search(search):.3f}" if _is_search_feasible(search, problem) else "-"
        for search in PARTITIONERS
    ]
    return [f"{name}, k = {k}", *comparison_cells, model.search_, *search_seconds]


def _is_search_feasible(search: str, problem: Problem) -> bool:
    X, _, queries = problem
    if search == "octree":
        return X.shape[1] == 3
    return search != "scan" or len(X) * len(queries) <= 2e9


@click.command(help=__doc__)
@click.option("--runs", "run_count", default=3, help="Report the minimum time of this many runs.")
@click.option(
    "--shrink", "size_divisor", default=1, help="Divide the row counts by this, for a smoke test."
)
@click.option("--only", type=click.Choice(["d1nn", "knn"]))
def main(run_count: int, size_divisor: int, only: str | None) -> None:
    def generate_case(
        row_count: int, feature_count: int, query_count: int, is_binned: bool = False
    ) -> Problem:
        return generate_problem(
            max(200, row_count // size_divisor),
            feature_count,
            query_count // size_divisor,
            is_binned,
        )

    header = ["Training", "Queries", "finmr s", "scikit-learn s", "Speed-up", "Agree"]
    if only != "knn":
        cases = [
            ("normal", generate_case(8000, 16, 2000)),
            ("normal", generate_case(50_000, 20, 2000)),
            ("binned", generate_case(10_000, 20, 2000, is_binned=True)),
            ("skewed", skew_problem(generate_case(50_000, 20, 2000))),
        ]
        rows = [
            [name, *compare_with_peer(D1NNClassifier(), predict_d1nn_with_sklearn, case, run_count)]
            for name, case in cases
        ]
        print_table(["D1-NN", *header], rows)
    if only != "d1nn":
        X, y = load_rated_loans("train")
        rows = [
            benchmark_knn(
                "paper 3", 1, (X, y, simulate_loans(1_000_000 // size_divisor, seed=1)), run_count
            ),
            benchmark_knn("normal", 1, generate_case(1000, 3, 1_000_000), run_count),
            benchmark_knn("normal", 1, generate_case(100_000, 3, 1_000_000), run_count),
            benchmark_knn("normal", 5, generate_case(10_000, 8, 100_000), run_count),
            benchmark_knn(
                "binned", 50, generate_case(10_000, 20, 100_000, is_binned=True), run_count
            ),
        ]
        print_table(
            ["RatingKNN", *header, "Selected search", *(f"{name} s" for name in PARTITIONERS)], rows
        )


if __name__ == "__main__":
    main()
