"""Find the loans that must stay in one fold, so that a held-out loan is independent of the rest."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from finmr.encoding.partitioning.groups import compute_group_ids, find_group_column
from finmr.portfolio.features import FeatureValues
from finmr.tables.column import Column
from finmr.tables.names import find_column

# More identical rows than this are different customers, such as those with no bureau record.
_MAX_DUPLICATES = 20


def assign_groups(
    columns: Mapping[str, Column],
    values: FeatureValues,
    group: str | None,
    identifiers: Mapping[str, Column],
) -> tuple[str | None, np.ndarray]:
    """Return the column that groups the loans, if any, and each loan's group id.

    The column is `group`, or else one of `identifiers` that repeats. Without one, duplicated rows
    form the groups.
    """
    if group is not None:
        return group, compute_group_ids(columns[find_column(list(columns), group)])
    if (group := find_group_column(identifiers)) is not None:
        return group, compute_group_ids(identifiers[group])
    return None, _group_duplicates(values)


def _group_duplicates(values: FeatureValues) -> np.ndarray:
    """Group identical rows, unless the features have so few values that rows match by chance."""
    records = np.array(values.pack_records(), object)
    _, group_ids, sizes = np.unique(records, return_inverse=True, return_counts=True)
    max_size = _MAX_DUPLICATES if sizes.max() > 1 and _estimate_chance_matches(values) < 0.1 else 1
    is_single = sizes[group_ids] > max_size
    group_ids[is_single] = len(sizes) + np.arange(is_single.sum())
    return group_ids


def _estimate_chance_matches(values: FeatureValues) -> float:
    """Return the expected number of rows that equal a given row, if features are independent."""
    counts = [np.unique(column, return_counts=True)[1] for column in values.numbers.T]
    counts += [np.array(list(Counter(column).values())) for column in values.categories.T]
    return len(values) * float(np.prod([np.sum((count / len(values)) ** 2) for count in counts]))
