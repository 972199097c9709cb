"""Compare WeightedDecisionJungle with a random forest on speed, and with LightGBM on accuracy.

Run it from the project's root: python -m scripts.benchmark.jungle [DIRECTORY]

DIRECTORY holds the public tables. Without it, only speed is measured, on generated tables.
"""

from pathlib import Path
from timeit import repeat
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
lazy from lightgbm import LGBMClassifier

from finmr.cli.display import print_table
from finmr.estimators.jungle.classifier import WeightedDecisionJungle
from scripts.public_tables import load_tables

Tables = dict[str, tuple[pd.DataFrame, np.ndarray]]

GENERATED_SHAPES = [(30_000, 20), (30_000, 64), (200_000, 30)]
MIN_TIMED_ROW_COUNT = 30_000
MIN_IMBALANCE_RATIO = 1.5


def convert_text_to_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert text columns to categories and number the column names, as LightGBM requires."""
    text_columns = frame.select_dtypes(exclude="number").columns
    converted = frame.astype(dict.fromkeys(text_columns, "category"))
    return converted.set_axis([f"x{index}" for index in range(frame.shape[1])], axis=1)


def convert_to_matrix(frame: pd.DataFrame) -> np.ndarray:
    columns = [
        column.cat.codes if column.dtype == "category" else column for _, column in frame.items()
    ]
    return np.column_stack(columns).astype(np.float64)


def time_fit_and_predict(model: Any, X: np.ndarray, y: np.ndarray, run_count: int) -> np.ndarray:
    """Return the minimum fit and predict seconds, after a warm-up that compiles the code."""
    model.fit(X[:200], y[:200]).predict_proba(X[:10])
    steps = (lambda: model.fit(X, y), lambda: model.predict_proba(X))
    return np.array([min(repeat(step, number=1, repeat=run_count)) for step in steps])


def measure_speed(name: str, X: np.ndarray, y: np.ndarray, run_count: int) -> list[str]:
    jungle = WeightedDecisionJungle(random_state=0)
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    jungle_seconds, forest_seconds = (
        time_fit_and_predict(model, X, y, run_count) for model in (jungle, forest)
    )
    forest_node_count = sum(tree.tree_.node_count for tree in forest.estimators_)
    node_ratio = forest_node_count / jungle.node_count_
    return [
        f"{name} {len(X):,} x {X.shape[1]}",
        *(
            f"{a:.3f} / {b:.3f} ({b / a:.1f}x)"
            for a, b in zip(jungle_seconds, forest_seconds, strict=True)
        ),
        f"{jungle.node_count_:,} / {forest_node_count:,} ({node_ratio:.1f}x)",
    ]


def print_speed_table(tables: Tables, run_count: int, size_divisor: int) -> None:
    cases: list[tuple[Any, ...]] = [
        ("generated", *make_classification(*shape, n_informative=10, flip_y=0.05, random_state=0))
        for shape in GENERATED_SHAPES
    ]
    cases += [
        (name, convert_to_matrix(X), y)
        for name, (X, y) in tables.items()
        if len(y) >= MIN_TIMED_ROW_COUNT
    ]
    rows = [
        measure_speed(name, X[::size_divisor], y[::size_divisor], run_count) for name, X, y in cases
    ]
    print_table(["Jungle / forest", "Fit s", "Predict s", "Nodes"], rows)


def evaluate_fold(
    X: pd.DataFrame, y: np.ndarray, train_indices: np.ndarray, test_indices: np.ndarray, seed: int
) -> dict[str, float]:
    models: dict[str, Any] = {
        "jungle": WeightedDecisionJungle(random_state=seed),
        "paper": WeightedDecisionJungle.paper(random_state=seed),
        "LightGBM": LGBMClassifier(verbose=-1, n_jobs=1),
    }
    X_test, scores = X.iloc[test_indices], {}
    for name, model in models.items():
        probabilities = model.fit(X.iloc[train_indices], y[train_indices]).predict_proba(X_test)[
            :, 1
        ]
        scores[f"AUC {name}"] = roc_auc_score(y[test_indices], probabilities)
    unweighted_predictions = models["jungle"].unweighted_proba(X_test).argmax(axis=1)
    return scores | {
        "Recall unweighted": balanced_accuracy_score(y[test_indices], unweighted_predictions),
        "Recall weighted": balanced_accuracy_score(
            y[test_indices], models["jungle"].predict(X_test)
        ),
    }


def print_accuracy_table(tables: Tables, repeat_count: int, seed: int, size_divisor: int) -> None:
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeat_count, random_state=seed)
    means = {}
    for name, (X, y) in tables.items():
        step = max(1, min(size_divisor, len(y) // 250))
        X, y = X[::step], y[::step]
        scores = [
            evaluate_fold(X, y, train_indices, test_indices, seed + index)
            for index, (train_indices, test_indices) in enumerate(folds.split(X, y))
        ]
        class_counts = np.bincount(y)
        means[name] = {
            "Imbalance": class_counts.max() / class_counts.min(),
            **pd.DataFrame(scores).mean(),
        }
    table = pd.DataFrame(means).T
    imbalanced = table[table.pop("Imbalance") > MIN_IMBALANCE_RATIO]
    table.loc["Mean"], table.loc["Mean of the imbalanced"] = table.mean(), imbalanced.mean()
    rows = [[name, *(f"{score:.4f}" for score in row)] for name, row in table.iterrows()]
    print_table(["Table", *table.columns], rows)


@click.command(help=__doc__)
@click.argument("directory", required=False, type=click.Path(True, False, path_type=Path))
@click.option("--only", type=click.Choice(["speed", "accuracy"]))
@click.option("--runs", "run_count", default=3, help="Report the minimum time of this many runs.")
@click.option("--repeats", "repeat_count", default=2, help="Repeats of five-fold cross-validation.")
@click.option("--seed", default=100, help="Seed of the folds and the jungles.")
@click.option(
    "--shrink", "size_divisor", default=1, help="Divide the row counts by this, for a smoke test."
)
def main(
    directory: Path | None,
    only: str | None,
    run_count: int,
    repeat_count: int,
    seed: int,
    size_divisor: int,
) -> None:
    datasets = load_tables(directory) if directory else {}
    datasets.pop("german-numeric", None)  # The same loans as "german".
    tables = {name: (convert_text_to_categories(X), y) for name, (X, y) in datasets.items()}
    if not tables and (directory or only == "accuracy"):
        raise click.UsageError("Give a DIRECTORY that contains the public tables.")
    if only != "accuracy":
        print_speed_table(tables, run_count, size_divisor)
    if only != "speed" and tables:
        print_accuracy_table(tables, repeat_count, seed, size_divisor)


if __name__ == "__main__":
    main()
