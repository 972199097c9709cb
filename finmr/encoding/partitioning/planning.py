"""Plan a `Split` from a table's profile.

The plan reads every column, and knows nothing of --drop, --use or the weight column, so two runs
on one population have the same split.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from finmr.encoding.features import format_value
from finmr.encoding.hashing import (
    RowHasher,
    hash_cells,
    hash_text,
    make_empty_keys,
    mix_bits,
    scale_keys,
)
from finmr.encoding.labels import Target
from finmr.encoding.partitioning.groups import find_placeholders
from finmr.encoding.partitioning.key_columns import KeyColumns
from finmr.encoding.population.times import check_time_order, parse_time_option, read_times
from finmr.encoding.profiling.profile import Profile
from finmr.encoding.profiling.sample import TableSample
from finmr.encoding.split import Split
from finmr.support.errors import FinmrError
from finmr.tables.column import Column
from finmr.tables.schema import ColumnSchema

TEST_FRACTION = 0.2
MIN_FREQUENT_ROWS = 30
MIN_FREQUENT_FRACTION = 0.001
_MIN_FREQUENT_RATIO = 10
# With fewer equally frequent keys than this, whole keys cannot fill the partitions evenly.
_MIN_KEY_COUNT = 30


def build_hasher(sample: TableSample, schemas: Sequence[ColumnSchema], seed: int) -> RowHasher:
    """The salts derive from each column's content, so that its name and index do not matter."""
    occurrences: Counter[int] = Counter()
    salts = []
    for schema in schemas:
        cell_hashes = mix_bits(hash_cells(schema.convert_column(sample.columns[schema.name])))
        content_hash = int((cell_hashes * sample.frequencies.astype(np.uint64)).sum())
        salts.append(hash_text(f"{seed} {content_hash} {occurrences[content_hash]}"))
        occurrences[content_hash] += 1
    return RowHasher(tuple(schemas), tuple(salts))


def plan_keys(
    sample: TableSample,
    target: Target,
    columns: KeyColumns,
    *,
    partition_count: int,
    seed: int,
) -> Split:
    """A split by row keys, with equal bounds."""
    schemas, identifiers = columns.schemas, columns.identifiers
    _, first_rows, label_indices = np.unique(hash_cells(sample.columns[target.name]), True, True)

    def varies_within_label(name: str) -> bool:
        cell_hashes = hash_cells(columns.typed_sample[name])
        return bool((cell_hashes != cell_hashes[first_rows][label_indices]).any())

    sample = replace(sample, columns=sample.columns | columns.typed_sample)
    row_schemas = [s for n, s in schemas.items() if n not in identifiers and varies_within_label(n)]
    bounds = np.tile(np.arange(1, partition_count) / partition_count, (2, 1))
    split = Split(target, bounds, build_hasher(sample, row_schemas, seed))
    if not identifiers:
        return split
    keys = split.compute_row_keys(sample.columns)
    if not len(frequent_keys := _find_frequent_keys(*_count_keys(split, sample, keys))):
        return split
    identifier_hasher = build_hasher(sample, [schemas[name] for name in identifiers], seed)
    return replace(split, identifier_hasher=identifier_hasher, frequent_keys=frequent_keys)


def add_group(
    split: Split, sample: TableSample, schema: ColumnSchema, seed: int, *, is_requested: bool
) -> Split:
    """Keep the rows of each value together, except missing values and inferred placeholders."""
    hasher = RowHasher((schema,), (hash_text(f"{seed} group"),))
    ungrouped_keys = hasher.hash_columns({schema.name: Column(np.array([np.nan]))})
    if not is_requested:
        keys, class_sizes = _count_keys(split, sample, hasher.hash_columns(sample.columns))
        is_placeholder = find_placeholders(class_sizes.sum(0), class_sizes.sum())
        ungrouped_keys = np.union1d(ungrouped_keys, keys[is_placeholder])
    return replace(split, group_hasher=hasher, ungrouped_keys=ungrouped_keys)


def add_test_period(
    split: Split, sample: TableSample, schema: ColumnSchema, test_from: str | None
) -> Split:
    """Test from `test_from`, or else on about `TEST_FRACTION`. Equal times stay together."""
    times, indices = np.unique(read_times(schema, sample.columns[schema.name]), return_inverse=True)
    if len(times) < 2:
        raise FinmrError(
            f"The time column {schema.name!r} has only one value, so no rows are later."
        )
    check_time_order(schema, times)
    if test_from is None:
        counts = np.bincount(indices, sample.frequencies)
        later_fractions = 1 - np.cumsum(counts)[:-1] / counts.sum()
        first_test_time = float(times[1 + np.abs(later_fractions - TEST_FRACTION).argmin()])
    else:
        first_test_time = parse_time_option("--test-from", test_from, schema)
    if not times[0] < first_test_time <= times[-1]:
        first, last = (format_value(schema, time) for time in times[[0, -1]])
        raise FinmrError(
            f"--test-from {test_from} leaves no training rows or no test rows: the population's "
            f"{schema.name!r} runs from {first} to {last}."
        )
    return replace(split, first_test_time=first_test_time)


def _take_ungrouped_rows(split: Split, rows: TableSample) -> tuple[TableSample, np.ndarray]:
    """The rows that their own key assigns, and those keys."""
    rows = rows.take_rows(~split.compute_group_keys(rows.columns)[1])
    return rows, split.compute_row_keys(rows.columns)


def find_frequent_candidates(split: Split, profile: Profile) -> np.ndarray:
    """The keys that may be frequent in a table that is larger than its sample."""
    if not profile.duplicates:
        return make_empty_keys()
    keys, class_sizes = _count_keys(split, *_take_ungrouped_rows(split, profile.duplicates[0]))
    # The margin covers the rows that had no duplicate in their own batch.
    return keys[class_sizes.sum(0) >= MIN_FREQUENT_FRACTION * profile.row_count / 10]


def add_numbered_keys(split: Split, profile: Profile, counted_rows: TableSample) -> Split:
    """Find the frequent keys among `counted_rows`, which holds all the table's rows of its keys."""
    keys, class_sizes = _count_keys(split, *_take_ungrouped_rows(split, counted_rows))
    typical_size = float(np.median(profile.sample.frequencies))
    numbered_keys = _find_frequent_keys(keys, class_sizes, profile.row_count, typical_size)
    return replace(split, numbered_keys=numbered_keys)


def fit_exact_bounds(split: Split, table: TableSample) -> Split:
    """Equal partitions of a whole table, stratified unless a key occurs in both classes."""
    keys = split.compute_partition_keys(table.columns, split.compute_row_keys(table.columns))
    is_later = split.find_later_rows(split.read_times(table.columns), len(keys))
    is_hashed = ~is_later & ~np.isin(keys, split.numbered_keys)
    keys, class_sizes = _count_keys(split, table.take_rows(is_hashed), keys[is_hashed])
    strata = [class_sizes.sum(0)] * 2 if class_sizes.all(0).any() else list(class_sizes)
    bounds = []
    for sizes in strata:
        stratum_keys, sizes = keys[sizes > 0], sizes[sizes > 0]
        midpoints = (np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1)
        starts = np.searchsorted(midpoints, split.bounds[0])
        bounds.append(np.append(scale_keys(stratum_keys), 1.0)[starts])
    return replace(split, bounds=np.array(bounds))


def _count_keys(split: Split, rows: TableSample, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct `keys`, and their row counts as (classes, keys)."""
    is_event = split.target.find_events(rows.columns[split.target.name])
    keys, indices = np.unique(keys, return_inverse=True)
    sizes = np.bincount(2 * indices + is_event, rows.frequencies, 2 * len(keys))
    return keys, sizes.reshape(-1, 2).T


def _find_frequent_keys(
    keys: np.ndarray,
    class_sizes: np.ndarray,
    row_count: float | None = None,
    typical_size: float | None = None,
) -> np.ndarray:
    """The keys whose rows are many customers, such as those with no bureau record.

    Duplicates of one customer share a label, and are about as frequent as other rows.
    """
    sizes = class_sizes.sum(0)
    fractions = sizes / (row_count or sizes.sum())
    is_atypical = sizes >= _MIN_FREQUENT_RATIO * (typical_size or np.median(sizes))
    is_frequent = (sizes >= MIN_FREQUENT_ROWS) & (fractions >= MIN_FREQUENT_FRACTION)
    is_frequent &= is_atypical | class_sizes.all(0)
    if (fractions**2).sum() * _MIN_KEY_COUNT > 1:
        is_frequent |= (fractions > 0.01) & (sizes > 5)
    return keys[is_frequent]
