"""The papers' own algorithms (`--paper`) beside the defaults: jobs, seconds, objective and AUC."""

from collections.abc import Sequence
from pathlib import Path

from finmr.cli.display import print_line, print_table
from scripts.papers.tables import find_table_paths, run_public_table

TABLE_NAMES = ("german", "credit-card", "bank-full")
MODEL_NAMES = ("lr", "svm", "jungle")
# Enough for gradient descent to converge.
_MAX_ROUNDS = 1_000


def compare_algorithms(
    directory: Path,
    is_timed: bool,
    table_names: Sequence[str] = TABLE_NAMES,
    model_names: Sequence[str] = MODEL_NAMES,
) -> None:
    print_line(
        "The papers' algorithms and the defaults. Rounds are the jobs of the model's final fit; "
        "jobs and seconds cover a whole run of that model alone."
    )
    rows = []
    for name, path in find_table_paths(directory, table_names).items():
        if is_timed:
            run_public_table(name, path, models=model_names)  # excludes imports and compilation
        for model_name in model_names:
            for is_paper in False, True:
                summary = run_public_table(
                    name, path, models=[model_name], paper=is_paper, max_rounds=_MAX_ROUNDS
                )
                model = summary["models"][model_name]
                rows.append(
                    [
                        name,
                        model_name,
                        "paper" if is_paper else "default",
                        len(summary["selected"]),
                        model.get("rounds", "-"),
                        summary["jobs"],
                        f"{summary['seconds']:.2f}" if is_timed else "-",
                        f"{model['objective']:.2f}" if "objective" in model else "-",
                        f"{model['auc']:.4f}",
                    ]
                )
    columns = ["Features", "Rounds", "Jobs", "Seconds", "Objective", "Test AUC"]
    print_table(["Table", "Model", "Algorithm", *columns], rows, left_column_count=3)
