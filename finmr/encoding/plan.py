"""The encoding plan: all that a task needs to turn cells into encoded rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from finmr.encoding.binning.learning import learn_duration, learn_feature
from finmr.encoding.bins import BinnedFeature
from finmr.encoding.encoded_batch import MIN_BLOCK_ROWS, EncodedBatch
from finmr.encoding.features import Duration, encode_features
from finmr.encoding.labels import Target
from finmr.encoding.partitioning.planning import build_hasher
from finmr.encoding.population.row_filter import RowFilter
from finmr.encoding.profiling.profile import Profile
from finmr.encoding.profiling.sample import TableSample
from finmr.encoding.screening.procedure import Screening, screen_columns, screen_with_labels
from finmr.encoding.side_columns import SideColumns
from finmr.encoding.split import TEST, UNNUMBERED, Assignment, Split
from finmr.spec.exclusions import Exclusion
from finmr.spec.features import DEFAULT_FEATURE_SPEC, FeatureSpec
from finmr.tables.column import Column
from finmr.tables.options import DateOrder
from finmr.tables.schema import ColumnSchema, ColumnType


@dataclass(frozen=True)
class EncodingPlan:
    """`rows_per_key` estimates how many of the table's rows share a typical row's key."""

    row_filter: RowFilter
    features: tuple[BinnedFeature, ...]
    exclusions: dict[str, Exclusion]
    split: Split
    with_values: bool = False
    rows_per_key: float = 1.0
    feature_specs: dict[str, FeatureSpec] = field(default_factory=dict)
    side_columns: SideColumns = field(default_factory=SideColumns)

    @property
    def target(self) -> Target:
        return self.split.target

    @property
    def time_schema(self) -> ColumnSchema | None:
        return self.split.time_schema

    def encode_rows(
        self, columns: Mapping[str, Column], is_test_file: bool = False
    ) -> EncodedBatch:
        """Encode filtered rows, except those that `encode_numbered_rows` supplies."""
        batch = self._encode_assigned_rows(columns, self.split.assign_rows(columns, is_test_file))
        is_assigned = batch.partitions <= TEST
        return batch if is_assigned.all() else batch.take_rows(is_assigned)

    def encode_numbered_rows(self, counted_rows: TableSample) -> Iterator[EncodedBatch]:
        """The split's `UNNUMBERED` rows, each with a key and a partition of its own.

        No task can number identical rows in the same way under every chunking. The driver can,
        because `counted_rows` has their exact frequencies.
        """
        if not len(self.split.numbered_keys):
            return
        assignment = self.split.assign_rows(counted_rows.columns)
        rows = np.flatnonzero(assignment.partitions == UNNUMBERED)
        keys, first_rows, key_indices = np.unique(assignment.keys[rows], True, True)
        counts = np.bincount(key_indices, counted_rows.frequencies[rows]).astype(np.int64)
        encoded = self._encode_assigned_rows(counted_rows.columns, assignment)
        ends, row_count = np.cumsum(counts), int(counts.sum())
        for start in range(0, row_count, 4 * MIN_BLOCK_ROWS):
            positions = np.arange(start, min(start + 4 * MIN_BLOCK_ROWS, row_count))
            indices = np.searchsorted(ends, positions, side="right")
            row_keys, partitions = self.split.assign_duplicates(
                keys[indices], positions - (ends - counts)[indices]
            )
            batch = encoded.take_rows(rows[first_rows[indices]])
            group_keys = row_keys if self.split.group_column else None
            yield replace(batch, keys=row_keys, partitions=partitions, group_keys=group_keys)

    def _encode_assigned_rows(
        self, columns: Mapping[str, Column], rows: Assignment
    ) -> EncodedBatch:
        weights = self.row_filter.get_weights(columns)
        features = [binned.feature for binned in self.features]
        codes, values = encode_features(features, columns, self.with_values)
        return EncodedBatch(
            codes,
            rows.is_event,
            rows.partitions,
            rows.keys,
            weights,
            rows.times,
            values,
            side_values=self.side_columns.encode_columns(columns),
            group_keys=rows.group_keys,
        )


def build_plan(
    profile: Profile,
    row_filter: RowFilter,
    split: Split,
    earlier_screening: Screening,
    *,
    feature_specs: Mapping[str, FeatureSpec],
    drop: Collection[str] = (),
    use: Collection[str] = (),
    column_types: Mapping[str, ColumnType] | None = None,
    with_values: bool = False,
    dates: DateOrder | None = None,
    seed: int = 0,
) -> EncodingPlan:
    """Exclude columns that cannot be features, and bin the others by the training rows.

    Columns in `drop` are never features, and columns in `use` are never excluded.
    """
    sample, row_count = profile.sample, profile.row_count
    columns = {n: c for n, c in sample.columns.items() if n not in row_filter.roles.names}
    time_schema = split.time_schema
    time = (time_schema, sample.columns[time_schema.name]) if time_schema else None
    screening = screen_columns(
        columns,
        use=use,
        drop=drop,
        column_types=column_types,
        date_order=dates,
        time=time,
        table_row_count=row_count,
        earlier=earlier_screening,
        target=sample.columns[split.target.name],
    )
    screening.check_has_features()

    rows = split.assign_rows(sample.columns)
    training_counts = split.count_training_rows(rows, sample.frequencies)
    training_rows = np.flatnonzero(training_counts)
    frequencies = training_counts[training_rows]
    screening = screen_with_labels(
        screening, training_rows, rows.is_event[training_rows], frequencies
    )
    screening.check_has_features()
    features = _learn_features(screening, profile, training_rows, frequencies, feature_specs)
    feature_hasher = build_hasher(sample, list(screening.schemas.values()), seed)
    key_indices = np.unique(rows.keys, return_inverse=True)[1]
    key_counts = np.bincount(key_indices, sample.frequencies * (rows.partitions != UNNUMBERED))
    collision_rate = (key_counts @ (key_counts - 1)) / sample.frequencies.sum() ** 2
    return EncodingPlan(
        row_filter,
        features,
        screening.exclusions,
        replace(split, feature_hasher=feature_hasher),
        with_values,
        float(1 + row_count * collision_rate),
        dict(feature_specs),
    )


def _learn_features(
    screening: Screening,
    profile: Profile,
    training_rows: np.ndarray,
    frequencies: np.ndarray,
    feature_specs: Mapping[str, FeatureSpec],
) -> tuple[BinnedFeature, ...]:
    time, duration_names = screening.time, screening.duration_names
    features = []
    for name, schema in screening.schemas.items():
        column = screening.candidates[name].column.take_rows(training_rows)
        spec = feature_specs.get(name, DEFAULT_FEATURE_SPEC)
        if time and name in duration_names:
            duration = Duration(schema, time.schema)
            columns = {name: column, time.schema.name: time.column.take_rows(training_rows)}
            features.append(learn_duration(duration, columns, frequencies, spec))
        else:
            vocabulary = profile.vocabularies.count_levels(schema)
            features.append(learn_feature(schema, column, frequencies, vocabulary, spec))
    return tuple(features)
