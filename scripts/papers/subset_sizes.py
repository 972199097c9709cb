"""Paper 4: accuracy and time against the number of features selected."""

from collections.abc import Sequence
from pathlib import Path

from finmr.cli.display import print_line, print_table
from scripts.papers.tables import find_table_paths, run_public_table

TABLE_NAMES = ("lending-club", "credit-card", "bank-full")
SUBSET_SIZES = (1, 2, 3, 5, 10, 20)
_MODELS = ("lr", "svm")
_METRICS = ("accuracy", "auc")


def run_pipeline(name: str, path: Path, max_features: int) -> tuple[list[object], float]:
    """Return the selected feature count with the test metrics, and the run's seconds."""
    summary = run_public_table(name, path, max_features=max_features, models=_MODELS)
    metric_cells = [f"{summary['models'][model][key]:.3f}" for model in _MODELS for key in _METRICS]
    return [len(summary["selected"]), *metric_cells], summary["seconds"]


def reproduce_results(
    directory: Path,
    is_timed: bool,
    table_names: Sequence[str] = TABLE_NAMES,
    subset_sizes: Sequence[int] = SUBSET_SIZES,
) -> None:
    print_line(
        "Paper 4: test rows, with the subset chosen on validation rows for each --max-features"
    )
    rows = []
    for name, path in find_table_paths(directory, table_names).items():
        if is_timed:
            run_pipeline(name, path, subset_sizes[0])  # excludes imports from the first timing
        for max_features in subset_sizes:
            metric_cells, seconds = run_pipeline(name, path, max_features)
            rows.append([name, max_features, *metric_cells, f"{seconds:.2f}" if is_timed else "-"])
    columns = [f"{model} {key}" for model in _MODELS for key in _METRICS]
    print_table(["Table", "Max features", "Selected", *columns, "Seconds"], rows)
