"""Groups: the rows that share a value of an identifier, such as one customer's loans."""

import re
from collections.abc import Mapping

import numpy as np

from finmr.encoding.hashing import hash_cells
from finmr.tables.column import Column

# Fewer groups cannot fill the partitions evenly, so such a column is never chosen automatically.
MIN_GROUP_COUNT = 30
_MIN_REPEATED_FRACTION = 0.001
# A value such as 0 or "unknown" is far more frequent than any customer.
_MIN_PLACEHOLDER_FRACTION = 0.02
_MIN_PLACEHOLDER_RATIO = 20
_CUSTOMER_NAME = re.compile(r"cust|client|borrower|obligor|debtor|member|party|person", re.I)


def count_values(column: Column, frequencies: np.ndarray | None = None) -> np.ndarray:
    """The row count of each distinct value of `column`, without missing cells."""
    is_present = ~column.is_missing
    indices = np.unique(hash_cells(column)[is_present], return_inverse=True)[1]
    return np.bincount(indices, None if frequencies is None else frequencies[is_present])


def find_placeholders(value_counts: np.ndarray, row_count: float) -> np.ndarray:
    """Whether each value stands for an unknown identifier, so that its rows are unrelated."""
    typical_count = np.median(value_counts) if len(value_counts) else 1
    return (value_counts >= _MIN_PLACEHOLDER_FRACTION * row_count) & (
        value_counts >= _MIN_PLACEHOLDER_RATIO * typical_count
    )


def choose_group_column(value_counts: Mapping[str, np.ndarray]) -> str | None:
    """The identifier whose rows must stay together, or None if no identifier repeats.

    `value_counts` holds, for each identifier, the row counts of all its values or of a uniform
    sample of them. Of several that repeat, a customer's is preferred, then the coarsest.
    """
    ranks = {}
    for name, all_counts in value_counts.items():
        counts = all_counts[~find_placeholders(all_counts, all_counts.sum())]
        repeated_row_count = counts[counts > 1].sum()
        if len(counts) >= MIN_GROUP_COUNT and (
            repeated_row_count > _MIN_REPEATED_FRACTION * counts.sum()
        ):
            ranks[name] = bool(_CUSTOMER_NAME.search(name)), counts.mean(), name
    return max(ranks, key=ranks.__getitem__, default=None)


def find_group_column(identifiers: Mapping[str, Column]) -> str | None:
    """`choose_group_column` for a table in memory, given its identifier columns."""
    return choose_group_column({name: count_values(column) for name, column in identifiers.items()})


def compute_group_ids(column: Column) -> np.ndarray:
    """Group ids from 0. A row with a missing or placeholder value is a group of its own."""
    _, indices, counts = np.unique(hash_cells(column), return_inverse=True, return_counts=True)
    is_single = column.is_missing | find_placeholders(counts, len(column))[indices]
    indices[is_single] = len(counts) + np.arange(is_single.sum())
    return np.unique(indices, return_inverse=True)[1]
