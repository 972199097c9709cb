"""Write one of the benchmark's tables.

python -m scripts.benchmark.tables SHAPE ROW_COUNT SEED FILE

SHAPE is linear, nonlinear, text, sparse, columns-N or levels-N.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from scripts.benchmark.peers import make_hard_book
from scripts.benchmark.peers.make_book import CHUNK_ROW_COUNT, generate_loans


def generate_wide_table(
    row_count: int, rng: np.random.Generator, feature_count: int
) -> pd.DataFrame:
    """Generate the linear table, with noise columns up to `feature_count` features."""
    table = generate_loans(row_count, rng)
    noise = rng.lognormal(3, 1, (row_count, feature_count + 1 - table.shape[1])).round(2)
    return pd.concat([table, pd.DataFrame(noise).add_prefix("extra")], axis=1)


def generate_high_cardinality_table(
    row_count: int, rng: np.random.Generator, level_count: int
) -> pd.DataFrame:
    """Generate the linear table, with an informative column of `level_count` levels."""
    table = generate_loans(row_count, rng)
    # Events have an odd level with probability 0.7, and non-events with probability 0.5.
    is_odd = rng.random(row_count) < 0.5 + 0.2 * table["default"].to_numpy()
    codes = 2 * rng.integers(0, level_count // 2, row_count) + is_odd
    return table.assign(dealer=np.array([f"D{code}" for code in range(level_count)])[codes])


def generate_text_table(row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Generate a table that is mostly text: categories, percentages, dates and an id."""
    table = generate_loans(row_count, rng)
    for j in range(12):
        names = np.array([f"Branch {n} of region {j}" for n in range(5 * (j + 1))])
        table[f"noise{j}"] = names[rng.integers(0, len(names), row_count)]
    for j in range(4):
        table[f"copy{j}"] = table[f"copy{j}"].astype(str) + "%"
    table["opened"] = np.datetime_as_string(
        np.datetime64("2015-01-01") + rng.integers(0, 3000, row_count)
    )
    table["reference"] = [f"L{n:x}" for n in rng.integers(0, 2**40, row_count)]
    return table


def generate_sparse_table(row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Generate the linear table, with 40% of the cells missing."""
    table = generate_loans(row_count, rng)
    return table.mask((rng.random(table.shape) < 0.4) & (table.columns != "default"))


def write_table(shape: str, row_count: int, seed: int, path: str) -> None:
    shape_name, *parameters = shape.split("-")
    generators: dict[str, Callable[..., pd.DataFrame]] = {
        "linear": generate_loans,
        "nonlinear": lambda row_count, rng: make_hard_book.generate_loans(row_count, rng)[0],
        "columns": generate_wide_table,
        "levels": generate_high_cardinality_table,
        "text": generate_text_table,
        "sparse": generate_sparse_table,
    }
    generate, rng = generators[shape_name], np.random.default_rng(seed)
    chunk_sizes = np.diff([*range(0, row_count, CHUNK_ROW_COUNT), row_count])
    tables = (
        pa.Table.from_pandas(generate(size, rng, *map(int, parameters)), preserve_index=False)
        for size in chunk_sizes
    )
    first_table = next(tables)
    with pa.output_stream(path) as file:  # A .gz suffix selects gzip.
        if path.endswith(".parquet"):
            writer = pyarrow.parquet.ParquetWriter(file, first_table.schema)
        else:
            unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
            writer = pyarrow.csv.CSVWriter(file, first_table.schema, write_options=unquoted)
        with writer:
            writer.write_table(first_table)
            for table in tables:
                writer.write_table(table)


if __name__ == "__main__":
    write_table(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
