"""The public tables that the experiments use, and how to read each."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from finmr.tables.formats.frames import read_table
from finmr.tables.names import find_column, normalize_text
from finmr.tables.options import ReadOptions


@dataclass(frozen=True)
class PublicTable:
    file_names: tuple[str, ...]  # alternative names; the first one that exists is read
    positive_labels: tuple[str, ...]
    has_header: bool
    target: str = "last"
    dropped_columns: tuple[str, ...] = ()  # ids, free text, and columns that leak the outcome

    def find_path(self, directory: Path) -> Path | None:
        return next(
            (
                directory / file_name
                for file_name in self.file_names
                if (directory / file_name).is_file()
            ),
            None,
        )

    def read_dataset(self, path: Path) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the features, and labels that are 1 for `positive_labels` and otherwise 0."""
        frame = read_table([str(path)], ReadOptions(header=self.has_header))
        target = find_column(list(frame.columns), self.target)
        frame = frame[frame[target].notna()].reset_index(drop=True)
        labels = frame.pop(target)
        is_numeric = pd.api.types.is_numeric_dtype(labels)
        y = labels.isin(
            [
                float(label) if is_numeric else normalize_text(label)
                for label in self.positive_labels
            ]
        )
        return frame.drop(columns=list(self.dropped_columns)), y.to_numpy(np.int64)


_LENDING_CLUB_DROPPED_COLUMNS = (
    *("id", "member_id", "emp_title", "title", "zip_code", "earliest_cr_line"),
    *("out_prncp", "out_prncp_inv", "total_pymnt", "total_pymnt_inv", "total_rec_prncp"),
    *("total_rec_int", "total_rec_late_fee", "recoveries", "collection_recovery_fee"),
    *("last_pymnt_d", "last_pymnt_amnt", "last_credit_pull_d"),
)

# The bank tables keep `duration`, as the papers do, though it is known only after the call.
PUBLIC_TABLES = {
    "australian": PublicTable(("australian.dat",), ("0",), has_header=False),
    "bank": PublicTable(("bank.csv",), ("yes",), has_header=True),
    "bank-full": PublicTable(("bank-full.csv",), ("yes",), has_header=True),
    "bank-additional": PublicTable(("bank-additional.csv",), ("yes",), has_header=True),
    "banknote": PublicTable(("data_banknote_authentication.txt",), ("1",), has_header=False),
    "credit-approval": PublicTable(("crx.data",), ("-",), has_header=False),
    "german": PublicTable(("german.data",), ("2",), has_header=False),
    "german-numeric": PublicTable(("german.data-numeric",), ("2",), has_header=False),
    "qualitative-bankruptcy": PublicTable(
        ("Qualitative_Bankruptcy.data.txt",), ("B",), has_header=False
    ),
    "credit-card": PublicTable(
        (
            "UCI_Credit_Card.csv",
            "default of credit card clients.csv",
            "default of credit card clients.xls",
        ),
        ("1",),
        has_header=True,
        dropped_columns=("ID",),
    ),
    "polish-bankruptcy": PublicTable(("5year.arff",), ("1",), has_header=True),
    "lending-club": PublicTable(
        ("LoanStats_2016Q2.csv",),
        ("Charged Off", "In Grace Period", "Late (16-30 days)", "Late (31-120 days)"),
        has_header=True,
        dropped_columns=_LENDING_CLUB_DROPPED_COLUMNS,
    ),
}


def load_tables(
    directory: str | Path, names: Iterable[str] = PUBLIC_TABLES
) -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    """Return the features and 0/1 labels of each table in `names` that exists in `directory`."""
    paths = {name: PUBLIC_TABLES[name].find_path(Path(directory)) for name in names}
    return {name: PUBLIC_TABLES[name].read_dataset(path) for name, path in paths.items() if path}
