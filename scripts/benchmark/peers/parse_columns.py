"""Only parse the columns that a model reads, with polars on all cores.

python parse_columns.py DATA.csv SUMMARY.json MODEL [EXTRA_COLUMN]...
"""

import json
import sys
from pathlib import Path

import polars as pl

data_path, summary_path, model, *extra_columns = sys.argv[1:]
features = json.loads(Path(summary_path).read_bytes())["models"][model]["features"]
print(pl.read_csv(data_path, columns=[*features, *extra_columns]).shape)
