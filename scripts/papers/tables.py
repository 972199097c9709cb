"""Find, load and train on the public tables that an experiment needs."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import finmr
from finmr.cli.display import print_line
from finmr.support.errors import FinmrError
from finmr.tables.options import ReadOptions
from scripts.public_tables import PUBLIC_TABLES, load_tables

FOLD_COUNT = 10


def find_table_paths(directory: Path, names: Collection[str]) -> dict[str, Path]:
    paths = {name: path for name in names if (path := PUBLIC_TABLES[name].find_path(directory))}
    if not paths:
        raise FinmrError(
            f"{directory} contains none of the tables. "
            f"Run `python -m scripts.download_data {directory}` first."
        )
    if missing_file_names := [
        PUBLIC_TABLES[name].file_names[0] for name in names if name not in paths
    ]:
        print_line(f"Skipping tables not in {directory}: {', '.join(missing_file_names)}")
    return paths


def run_public_table(name: str, path: Path, **options: Any) -> Any:
    """Return the summary of `finmr.run` with `options`, and delete its outputs."""
    table = PUBLIC_TABLES[name]
    with TemporaryDirectory() as temporary_directory:
        return finmr.run(
            path,
            target=table.target,
            positive=table.positive_labels,
            drop=table.dropped_columns,
            reading=ReadOptions(header=table.has_header),
            output=Path(temporary_directory) / "run",
            database=Path(temporary_directory) / "runs.db",
            **options,
        ).summary


def load_available_tables(
    directory: Path, names: Collection[str]
) -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    return load_tables(directory, find_table_paths(directory, names))
