"""The strings and integers of each column, counted over all rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from finmr.tables.column import Column
from finmr.tables.schema import ColumnSchema

_MAX_CODE = 2**53
_MAX_UNMERGED_PARTS = 64


def compute_max_vocabulary_size(column_count: int) -> int:
    return min(max(10_000_000 // column_count, 1_000), 200_000)


@dataclass(frozen=True)
class IntegerCounts:
    """Distinct integers in ascending order, and the row count of each."""

    values: np.ndarray
    counts: np.ndarray

    @staticmethod
    def from_column(column: Column) -> IntegerCounts | None:
        """None if a number is fractional, or too large to be an exact code."""
        numbers = column.numbers
        if (is_missing := np.isnan(numbers)).any():
            numbers = numbers[~is_missing]
        if len(numbers) and max(-numbers.min(), numbers.max()) >= _MAX_CODE:
            return None
        integers = numbers.astype(np.int64)
        return IntegerCounts._from_integers(integers) if (integers == numbers).all() else None

    @staticmethod
    def from_parts(parts: list[IntegerCounts]) -> IntegerCounts:
        return IntegerCounts._from_integers(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )

    @staticmethod
    def _from_integers(integers: np.ndarray, weights: np.ndarray | None = None) -> IntegerCounts:
        if len(integers) and integers.max() - (low := integers.min()) < 4 * len(integers):
            counts = np.bincount(integers - low, weights)
            offsets = np.flatnonzero(counts)
            return IntegerCounts(offsets + low, counts[offsets].astype(np.int64))
        if weights is None:
            return IntegerCounts(*np.unique(integers, return_counts=True))
        values, indices = np.unique(integers, return_inverse=True)
        return IntegerCounts(values, np.bincount(indices, weights).astype(np.int64))


@dataclass
class Vocabularies:
    """Row counts by column and value. Integers are counted because they can be category codes.

    A column with too many distinct values, such as an identifier, maps to None. That outcome
    depends on the table alone, and not on the order in which the counts are merged.
    """

    strings: dict[str, dict[str, int] | None] = field(default_factory=dict)
    integers: dict[str, list[IntegerCounts] | None] = field(default_factory=dict)
    max_size: int = _MAX_CODE

    def count_columns(self, columns: Mapping[str, Column]) -> Vocabularies:
        """The vocabularies of one batch, less the columns that have overflowed in this object."""
        batch = Vocabularies()
        for name, column in columns.items():
            if column.string_codes is not None and self.strings.get(name, {}) is not None:
                counts = np.bincount(column.string_codes + 1, minlength=len(column.strings) + 1)
                batch.strings[name] = dict(zip(column.strings, counts[1:].tolist(), strict=True))
            if self.integers.get(name, []) is not None:
                part = IntegerCounts.from_column(column)
                batch.integers[name] = None if part is None else [part]
        return batch

    def merge_counts(self, other: Vocabularies, max_size: int) -> None:
        self.max_size = max_size
        for name, added in other.strings.items():
            totals = self.strings.setdefault(name, {})
            if totals is not None and added is not None:
                for text, count in added.items():
                    totals[text] = totals.get(text, 0) + count
            if totals is None or added is None or len(totals) > max_size:
                self.strings[name] = None
        for name, added_parts in other.integers.items():
            parts = self.integers.setdefault(name, [])
            if parts is None or added_parts is None:
                self.integers[name] = None
                continue
            parts += added_parts
            value_count = sum(len(part.values) for part in parts)
            if value_count > 2 * max_size or len(parts) > _MAX_UNMERGED_PARTS:
                self._compact_column(name)

    def compact_counts(self) -> None:
        for name in self.integers:
            self._compact_column(name)

    def count_levels(self, schema: ColumnSchema) -> dict[str, int]:
        """The row count of each level of a category, less the kind of value that overflowed."""
        if schema.type != "category":
            return {}
        counts = Counter(self.strings.get(schema.name))
        if (part := self._compact_column(schema.name)) is not None:
            levels = schema.convert_column(Column(part.values.astype(float)))
            if levels.string_codes is not None:
                totals = np.bincount(levels.string_codes, part.counts).astype(np.int64)
                counts.update(dict(zip(levels.strings, totals.tolist(), strict=True)))
        return counts

    def _compact_column(self, name: str) -> IntegerCounts | None:
        if not (parts := self.integers.get(name)):
            return None
        merged = parts[0] if len(parts) == 1 else IntegerCounts.from_parts(parts)
        has_overflowed = len(merged.values) > self.max_size
        self.integers[name] = None if has_overflowed else [merged]
        return None if has_overflowed else merged
