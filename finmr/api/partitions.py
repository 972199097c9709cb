"""A run's partitions as a data frame."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from finmr.api.inputs import convert_table_argument
from finmr.driver.options import ExecutionOptions
from finmr.driver.partitions import write_partitions

_DTYPES = {"partition": "str", "fold": "Int8", "reason": "str", "is_event": "boolean"}


def list_partitions(run_directory: Path, data: Any, test: Any, **execution: Any) -> pd.DataFrame:
    data, test = [
        None if table is None else convert_table_argument(table, name)
        for name, table in {"data": data, "test": test}.items()
    ]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "partitions.csv")
        write_partitions(run_directory, data, test, str(path), ExecutionOptions(**execution))
        partitions = pd.read_csv(path, dtype=_DTYPES | {"evaluation_weight": float})
    indices = [table.index for table in (data, test) if isinstance(table, pd.DataFrame)]
    if sum(map(len, indices)) == len(partitions):
        partitions.index = indices[0].append(indices[1:])
    return partitions
