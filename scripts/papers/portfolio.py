"""Paper 3: its Tables 1 to 4, simulated portfolios, and coarse against fine-grained threads."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import permutation_importance
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from finmr.cli.display import print_line, print_table
from finmr.estimators.neighbours.knn import RatingKNN
from finmr.support.threads import get_cpu_count, map_in_threads

FEATURES = ("maturity", "credit_spread", "remaining_credit")
RATINGS = ("A1", "A2", "A3", "B1", "B2", "B3")
PORTFOLIO_SIZES = (10_000, 50_000, 100_000)

# As published. Table 1: each rating's F-score, then accuracy, for k = 1 to 6.
TABLE_1 = [
    [1.00, 0.85, 0.80, 1.00, 1.00, 1.00, 0.94],
    [0.00, 0.25, 0.66, 0.33, 0.00, 0.85, 0.38],
    [0.40, 0.25, 0.40, 0.40, 0.00, 0.66, 0.38],
    [0.28, 0.00, 0.75, 0.57, 0.00, 0.66, 0.44],
    [0.57, 0.33, 0.66, 0.00, 0.00, 0.00, 0.27],
    [0.50, 0.33, 0.40, 0.00, 0.00, 0.50, 0.33],
]
PUBLISHED_ACCURACIES = {"kNN": 0.94, "Random forest": 0.00, "SVM": 0.50, "Neural network": 0.33}
# Table 2: milliseconds to train and to rate one loan, and loans a millisecond in a batch.
TABLE_2 = {
    "kNN": (208, 1.45, 144),
    "Random forest": (224, 3.77, 44.4),
    "SVM": (819, 9.57, 9.09),
    "Neural network": (2460, 2.79, 53.4),
}
# Table 3: accuracy with each feature shuffled.
TABLE_3 = {
    "kNN": (0.51, 0.22, 0.44),
    "SVM": (0.33, 0.21, 0.33),
    "Neural network": (0.36, 0.15, 0.40),
}
# Table 4: the top rating for each spread, at remaining credits of 25 to 100, for any maturity.
TABLE_4 = {
    100: ("A3", "A2", "A2", "A2"),
    200: ("A2", "A2", "A1", "A1"),
    300: ("A1", "A1", "A1", "A1"),
    400: ("A1", "B3", "B3", "B3"),
    500: ("B1", "B2", "B2", "B2"),
}
TABLE_4_MAX_SPREAD = {2.5: 500, 5: 500, 7.5: 400, 10: 100}


def load_rated_loans(*partitions: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and ratings of the "train" or "validation" partition, or both."""
    directory = Path(__file__).parents[2] / "sample_data"
    frame = pd.concat(
        pd.read_csv(directory / f"rated_loans_{partition}.csv") for partition in partitions
    )
    return frame[list(FEATURES)].to_numpy(float), frame["rating"].to_numpy(str)


def simulate_loans(loan_count: int, seed: int) -> np.ndarray:
    """Sample section 4.2's distribution, with numpy's generator in place of Mathematica's."""
    rng = np.random.default_rng(seed)
    spread = rng.integers(50, 650, loan_count, endpoint=True)
    return np.column_stack([rng.uniform(1, 10, loan_count), spread, spread // 3 + 50])


def create_classifiers() -> dict[str, Any]:
    """Create Table 2's models. It gives the network's depth in layers, but no width."""
    network = MLPClassifier((50,) * 3, max_iter=1000, random_state=0)
    return {
        "kNN": RatingKNN(search="octree"),
        "Random forest": RandomForestClassifier(
            50, max_features=0.57, min_samples_leaf=3, random_state=0
        ),
        "SVM": make_pipeline(StandardScaler(), SVC(gamma=0.34)),
        "Neural network": make_pipeline(StandardScaler(), network),
    }


def _compute_leave_pair_out_accuracy(model: Any) -> float:
    """Each validation loan is a near duplicate of one training loan, so leave both out together."""
    X, y = load_rated_loans("train", "validation")
    pair_ids = np.arange(len(y)) % (len(y) // 2)
    return cross_val_score(model, X, y, groups=pair_ids, cv=LeaveOneGroupOut()).mean()


def _format_values(values: Any) -> list[str]:
    return [f"{value:.2f}" for value in values]


def print_f_scores() -> None:
    print_line("Paper 3, Table 1: F-scores on the validation loans")
    print_line(
        "Pairs left out: accuracy on each training loan and its near duplicate, both held out."
    )
    X, y = load_rated_loans("validation")
    rows = []
    for k, published in enumerate(TABLE_1, 1):
        predicted = RatingKNN(k).fit(*load_rated_loans("train")).predict(X)
        reproduced = [*f1_score(y, predicted, average=None), np.mean(predicted == y)]
        rows.append([k, "published", *_format_values(published), "-"])
        rows.append(
            [
                "",
                "reproduced",
                *_format_values([*reproduced, _compute_leave_pair_out_accuracy(RatingKNN(k))]),
            ]
        )
    print_table(["k", "", *RATINGS, "Accuracy", "Pairs left out"], rows, left_column_count=2)


def print_accuracies() -> None:
    print_line(
        "\nPaper 3, Tables 2 and 3: accuracy, and accuracy with one feature shuffled (mean of 20)"
    )
    X, y = load_rated_loans("validation")
    rows = []
    for name, model in create_classifiers().items():
        accuracy = model.fit(*load_rated_loans("train")).score(X, y)
        accuracy_loss = permutation_importance(
            model, X, y, n_repeats=20, random_state=0
        ).importances_mean
        shuffled = _format_values(TABLE_3[name]) if name in TABLE_3 else ["-"] * 3
        rows.append([name, "published", f"{PUBLISHED_ACCURACIES[name]:.2f}", *shuffled, "-"])
        reproduced = [
            accuracy,
            *(accuracy - accuracy_loss),
            _compute_leave_pair_out_accuracy(model),
        ]
        rows.append(["", "reproduced", *_format_values(reproduced)])
    print_table(["Model", "", "Accuracy", *FEATURES, "Pairs left out"], rows, left_column_count=2)


def build_table_4_loans() -> tuple[np.ndarray, np.ndarray]:
    cells = [
        ((maturity, spread, 25 * position), rating)
        for (maturity, max_spread), spread in product(TABLE_4_MAX_SPREAD.items(), TABLE_4)
        for position, rating in enumerate(TABLE_4[spread], 1)
        if spread <= max_spread
    ]
    loans, ratings = zip(*cells, strict=True)
    return np.array(loans), np.array(ratings)


def print_top_ratings() -> None:
    print_line("\nPaper 3, Table 4: the top ratings at remaining credits of 25, 50, 75 and 100")
    loans, published = build_table_4_loans()
    X, y = load_rated_loans("train")
    model = RatingKNN().fit(X, y)
    reproduced = model.predict(loans)
    print_table(
        ["Maturity", "Spread", "Published", "Reproduced"],
        (
            [
                f"{loans[index, 0]:g}",
                f"{loans[index, 1]:g}",
                *(" ".join(ratings[index : index + 4]) for ratings in (published, reproduced)),
            ]
            for index in range(0, len(loans), 4)
        ),
    )
    probabilities = " and ".join(f"{p:.4f}" for p in np.unique(model.predict_proba(loans)))
    print_line(f"Probabilities: {probabilities} (published: 0.055 and 0.722).")
    unscaled = y[np.linalg.norm(loans[:, None] - X, axis=2).argmin(axis=1)]
    print_line(
        f"Of {len(loans)} published ratings, "
        f"Table 1's model gives {(reproduced == published).sum()}, "
        f"and 1-NN on unscaled features gives {(unscaled == published).sum()}."
    )


def print_rating_distributions() -> None:
    print_line("\nPaper 3, sections 4.3 and 4.4: ratings of simulated portfolios, in per cent")
    model = RatingKNN().fit(*load_rated_loans("train"))
    portfolios = {
        f"{size:,}": model.predict(simulate_loans(size, seed=1)) for size in PORTFOLIO_SIZES
    }
    portfolios["10,000 + 100"] = np.append(
        portfolios["10,000"], model.predict(simulate_loans(100, seed=2))
    )
    print_table(
        ["Loans", *RATINGS],
        (
            [name, *(f"{100 * np.mean(ratings == rating):.1f}" for rating in RATINGS)]
            for name, ratings in portfolios.items()
        ),
    )


def reproduce_results() -> None:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        print_f_scores()
        print_accuracies()
    print_top_ratings()
    print_rating_distributions()


def _measure_milliseconds(function: Callable[[], object], run_count: int = 3) -> float:
    return 1000 * min(repeat(function, number=1, repeat=run_count))


def time_models(batch_size: int = 10_000) -> None:
    print_line("\nPaper 3, Table 2: times, the minimum of three runs")
    X, y = load_rated_loans("train")
    loans = simulate_loans(batch_size, seed=1)
    rows: list[list[object]] = []
    for name, model in create_classifiers().items():
        training_time = _measure_milliseconds(partial(model.fit, X, y))
        latency = _measure_milliseconds(partial(model.predict, loans[:1]))
        throughput = batch_size / _measure_milliseconds(partial(model.predict, loans))
        rows += [
            [name, "published", *TABLE_2[name]],
            ["", "here", *_format_values([training_time, latency, throughput])],
        ]
    print_table(["Model", "", "Train ms", "One loan ms", "Loans per ms"], rows, left_column_count=2)


def time_task_granularities(sizes: tuple[int, ...] = PORTFOLIO_SIZES) -> None:
    thread_count = get_cpu_count()
    print_line(
        f"\nPaper 3, Figure 5: milliseconds to rate a portfolio, with {thread_count} threads"
    )
    model = RatingKNN(search="octree", n_jobs=1).fit(*load_rated_loans("train"))

    def predict_in_tasks(loans: np.ndarray, task_count: int) -> list[np.ndarray]:
        return list(map_in_threads(model.predict, np.array_split(loans, task_count), thread_count))

    rows = []
    for size in sizes:
        loans = simulate_loans(size, seed=1)
        serial = _measure_milliseconds(partial(model.predict, loans))
        coarse = _measure_milliseconds(partial(predict_in_tasks, loans, thread_count))
        fine = _measure_milliseconds(partial(predict_in_tasks, loans, size), run_count=1)
        rows.append([f"{size:,}", *_format_values([serial, coarse, fine])])
    print_table(
        ["Loans", "One thread", "Coarsest: one task per thread", "Finest: one task per loan"], rows
    )
