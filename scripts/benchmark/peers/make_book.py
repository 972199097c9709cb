"""Generate the linear benchmark table: python make_book.py ROW_COUNT OUTPUT.csv [SEED].

Thirty features: x0-x7, cat0 and cat1 are informative, copy0-copy3 repeat
x0-x3 with a little noise, and the rest are independent of `default`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

CHUNK_ROW_COUNT = 500_000


def generate_loans(row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    signal = rng.normal(size=(row_count, 8))
    log_odds = signal @ np.linspace(0.8, 0.2, 8) - 2.5
    columns = {f"x{j}": (signal[:, j] * 10 ** (j % 4) + 50).round(2) for j in range(8)}
    for j in range(4):
        columns[f"copy{j}"] = (signal[:, j] + 0.1 * rng.normal(size=row_count)).round(3)
    for j in range(12):
        columns[f"noise{j}"] = rng.lognormal(3, 1, row_count).round(2)
    for j in range(6):
        level = rng.integers(0, 4 + j, row_count)
        columns[f"cat{j}"] = np.array([f"level_{i}" for i in range(4 + j)])[level]
        if j < 2:
            log_odds += 0.3 * (level % 3 - 1)
    columns["default"] = (rng.random(row_count) < 1 / (1 + np.exp(-log_odds))).astype(int)
    return pd.DataFrame(columns)


if __name__ == "__main__":
    total_row_count, path = int(sys.argv[1]), sys.argv[2]
    rng = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 1)
    with Path(path).open("w", newline="") as output_file:
        for start in range(0, total_row_count, CHUNK_ROW_COUNT):
            generate_loans(min(CHUNK_ROW_COUNT, total_row_count - start), rng).to_csv(
                output_file, index=False, header=start == 0
            )
