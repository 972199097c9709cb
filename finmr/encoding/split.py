"""Assign rows to five partitions by a hash of their cells or of their group.

Partitions 0 to 2 hold the training rows, 3 the validation rows and 4 the test rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from finmr.encoding.hashing import RowHasher, hash_cells, make_empty_keys, mix_bits, scale_keys
from finmr.encoding.labels import Target
from finmr.encoding.population.times import read_times
from finmr.tables.column import Column
from finmr.tables.schema import ColumnSchema

LAST_TRAINING, VALIDATION, TEST = 2, 3, 4
PARTITION_COUNT = 5
TRAINING = tuple(range(LAST_TRAINING + 1))
DEVELOPMENT = (*TRAINING, VALIDATION)
PARTITIONS_BY_NAME = {"train": TRAINING, "validation": (VALIDATION,), "test": (TEST,)}

# These two values of `Assignment.partitions` never reach a block.
UNNUMBERED = 5  # one of many identical rows, which `Split.assign_duplicates` distributes
REMOVED = 6  # a row of a test file that repeats a training row
REPEATED_TEST_ROW = "test row that repeats a training row"


@dataclass(frozen=True)
class Assignment:
    """Rows with equal `keys` have equal features and equal `group_keys`.

    `group_keys` is None without a group column. A row outside any group has its own key there.
    """

    is_event: np.ndarray
    keys: np.ndarray
    partitions: np.ndarray
    times: np.ndarray | None
    group_keys: np.ndarray | None


@dataclass(frozen=True)
class Split:
    """The rule that gives each row its partition. It holds hashes, and no cell's value.

    Attributes
    ----------
    bounds : for non-events and for events, the scaled keys at which the partition changes.
    row_hasher : reads every column but the identifiers, so that duplicates stay together.
    frequent_keys : row keys that many customers share. `identifier_hasher` tells those rows apart.
    group_hasher : reads the group column. Its keys replace the row keys, except `ungrouped_keys`.
    numbered_keys : keys that many rows share even so. Each such row is `UNNUMBERED`.
    first_test_time : the time from which rows are test rows.
    feature_hasher : reads the features. It gives the keys of a test file's rows.
    repeated_test_keys : the keys of the `REMOVED` rows.
    """

    target: Target
    bounds: np.ndarray
    row_hasher: RowHasher
    identifier_hasher: RowHasher = field(default_factory=RowHasher)
    frequent_keys: np.ndarray = field(default_factory=make_empty_keys)
    group_hasher: RowHasher = field(default_factory=RowHasher)
    ungrouped_keys: np.ndarray = field(default_factory=make_empty_keys)
    numbered_keys: np.ndarray = field(default_factory=make_empty_keys)
    time_schema: ColumnSchema | None = None
    first_test_time: float | None = None
    feature_hasher: RowHasher = field(default_factory=RowHasher)
    repeated_test_keys: np.ndarray = field(default_factory=make_empty_keys)

    @property
    def group_column(self) -> str | None:
        return next(iter(self.group_hasher.column_names), None)

    @property
    def column_names(self) -> list[str]:
        hashers = self.row_hasher, self.identifier_hasher, self.group_hasher, self.feature_hasher
        return list(dict.fromkeys(name for hasher in hashers for name in hasher.column_names))

    def compute_row_keys(self, columns: Mapping[str, Column]) -> np.ndarray:
        keys = self.row_hasher.hash_columns(columns)
        if len(self.frequent_keys) and len(
            rows := np.flatnonzero(np.isin(keys, self.frequent_keys))
        ):
            identifiers = {
                n: columns[n].take_rows(rows) for n in self.identifier_hasher.column_names
            }
            keys[rows] += self.identifier_hasher.hash_columns(identifiers)
        return keys

    def compute_group_keys(self, columns: Mapping[str, Column]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group key, and whether the row is in a group."""
        keys = self.group_hasher.hash_columns(columns)
        return keys, ~np.isin(keys, self.ungrouped_keys) & bool(self.group_column)

    def compute_partition_keys(
        self, columns: Mapping[str, Column], row_keys: np.ndarray
    ) -> np.ndarray:
        """Rows with equal keys and labels are in the same partition, unless their times differ."""
        if not self.group_column:
            return row_keys
        group_keys, is_grouped = self.compute_group_keys(columns)
        return np.where(is_grouped, group_keys, row_keys)

    def find_numbered_rows(self, columns: Mapping[str, Column]) -> np.ndarray:
        keys = self.compute_partition_keys(columns, self.compute_row_keys(columns))
        return np.isin(keys, self.numbered_keys)

    def read_times(self, columns: Mapping[str, Column]) -> np.ndarray | None:
        schema = self.time_schema
        return read_times(schema, columns[schema.name]) if schema else None

    def find_later_rows(self, times: np.ndarray | None, row_count: int) -> np.ndarray:
        """Whether each row is a test row because of its time."""
        if times is None or self.first_test_time is None:
            return np.zeros(row_count, bool)
        return times >= self.first_test_time

    def assign_rows(self, columns: Mapping[str, Column], is_test_file: bool = False) -> Assignment:
        labels, times = columns[self.target.name], self.read_times(columns)
        is_event = self.target.find_events(labels)
        if is_test_file:
            keys = self.feature_hasher.hash_columns(columns)
            partitions = np.where(np.isin(keys, self.repeated_test_keys), REMOVED, TEST)
            group_keys = self.compute_partition_keys(columns, keys)
            return self._build_assignment(is_event, keys, partitions, times, group_keys)

        keys = self.compute_row_keys(columns)
        partition_keys = self.compute_partition_keys(columns, keys)
        scaled_keys, partitions = scale_keys(partition_keys), np.zeros(len(keys), np.uint8)
        for non_event_bound, event_bound in self.bounds.T:
            partitions += scaled_keys >= np.where(is_event, event_bound, non_event_bound)
        if len(self.numbered_keys):
            is_numbered = np.isin(partition_keys, self.numbered_keys)
            partitions[is_numbered] = UNNUMBERED
            keys = keys + mix_bits(hash_cells(labels)) * is_numbered
        partitions[self.find_later_rows(times, len(keys))] = TEST
        # An identifier in --use is a feature that the row key does not cover.
        if (other := self.feature_hasher.drop_columns(self.row_hasher.column_names)).schemas:
            keys = keys + other.hash_columns(columns) * (partitions != UNNUMBERED)
        return self._build_assignment(is_event, keys, partitions, times, partition_keys)

    def _build_assignment(
        self,
        is_event: np.ndarray,
        keys: np.ndarray,
        partitions: np.ndarray,
        times: np.ndarray | None,
        group_keys: np.ndarray,
    ) -> Assignment:
        partitions = partitions.astype(np.uint8, copy=False)
        if not self.group_column:
            return Assignment(is_event, keys, partitions, times, None)
        # A sample merges rows with equal keys, so rows of different groups must differ in them.
        return Assignment(is_event, keys + mix_bits(group_keys), partitions, times, group_keys)

    def count_training_rows(self, rows: Assignment, frequencies: np.ndarray) -> np.ndarray:
        """How many of the `frequencies` duplicates of each row are in the training partitions."""
        counts = frequencies * (rows.partitions <= LAST_TRAINING)
        unnumbered = np.flatnonzero(rows.partitions == UNNUMBERED)
        unnumbered = unnumbered[np.argsort(rows.keys[unnumbered], kind="stable")]
        keys, sizes = rows.keys[unnumbered], frequencies[unnumbered]
        starts = np.cumsum(sizes) - sizes
        starts += (keys >> 32).astype(np.int64) - starts[np.searchsorted(keys, keys)]
        # The round-robin of `assign_duplicates`, summed up to each row's start and end.
        cycles, remainders = np.divmod([starts, starts + sizes], self.bounds.shape[1] + 1)
        before, after = cycles * len(TRAINING) + np.minimum(remainders, len(TRAINING))
        counts[unnumbered] = after - before
        return counts

    def assign_duplicates(
        self, keys: np.ndarray, duplicate_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distinct keys and round-robin partitions for `UNNUMBERED` rows.

        `duplicate_indices` numbers the rows of each key from 0, in any order.
        """
        indices = duplicate_indices.astype(np.uint64)
        partitions = ((keys >> 32) + indices) % (self.bounds.shape[1] + 1)
        return mix_bits(keys + mix_bits(indices)), partitions.astype(np.uint8)
