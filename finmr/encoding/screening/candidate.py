"""A column under screening, with the statistics that the rules share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finmr.encoding.screening.names import ColumnName
from finmr.tables.column import Column
from finmr.tables.names import normalize_text
from finmr.tables.schema import ColumnSchema


@dataclass(frozen=True)
class Candidate:
    """`column` is converted by `schema`, and is a uniform sample of `table_row_count` rows."""

    schema: ColumnSchema
    column: Column
    table_row_count: int

    @cached_property
    def name(self) -> ColumnName:
        return ColumnName.from_text(self.schema.name)

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, list[str], np.ndarray]:
        column = self.column
        has_number = ~np.isnan(column.numbers)
        codes = np.zeros(len(column), np.intp)
        numbers, indices = np.unique(column.numbers[has_number], return_inverse=True)
        codes[has_number] = indices + 1
        if column.string_codes is None:
            return numbers, [], codes
        normalized = list(map(normalize_text, column.strings))
        strings = sorted(set(normalized))
        code_by_string = {text: code for code, text in enumerate(strings, len(numbers) + 1)}
        codes += np.array([*map(code_by_string.get, normalized), 0])[column.string_codes]
        return numbers, strings, codes

    @property
    def numbers(self) -> np.ndarray:
        """The distinct numbers in ascending order."""
        return self._factorized[0]

    @property
    def strings(self) -> list[str]:
        """The distinct normalized strings in ascending order."""
        return self._factorized[1]

    @property
    def codes(self) -> np.ndarray:
        """0 for a missing cell, else 1 + the cell's index in `numbers` followed by `strings`."""
        return self._factorized[2]

    @cached_property
    def code_counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=self.distinct_count + 1)

    @cached_property
    def mode_fraction(self) -> float:
        """The fraction of the rows that hold the most frequent value, which may be missing."""
        return float(self.code_counts.max() / len(self.column))

    @property
    def number_counts(self) -> np.ndarray:
        return self.code_counts[1 : len(self.numbers) + 1]

    @property
    def distinct_count(self) -> int:
        return len(self.numbers) + len(self.strings)

    @property
    def present_count(self) -> int:
        return len(self.column) - int(self.code_counts[0])

    @cached_property
    def is_integer(self) -> bool:
        """Whether the column is a number, and nearly all of its cells are integers."""
        return bool(
            self.schema.type == "number"
            and self.number_counts.sum() > 0.95 * self.present_count
            and np.isfinite(self.numbers).all()
            and (self.numbers == np.floor(self.numbers)).all()
        )

    @cached_property
    def table_distinct_count(self) -> float:
        """The number of distinct values in the table, estimated from the sample.

        This is Chao and Lin's (2012) lower bound for sampling without replacement.
        """
        fraction = len(self.column) / max(self.table_row_count, 1)
        singleton_count, pair_count = ((self.code_counts[1:] == n).sum() for n in (1, 2))
        if fraction >= 1 or not singleton_count:
            return self.distinct_count
        divisor = 2 * pair_count + singleton_count * fraction / (1 - fraction)
        return float(self.distinct_count + singleton_count**2 / divisor)

    @property
    def table_present_count(self) -> float:
        return self.present_count * max(self.table_row_count / len(self.column), 1)

    @property
    def rows_per_value(self) -> float:
        """The mean number of the table's rows that hold one value."""
        return self.table_present_count / self.table_distinct_count

    @property
    def is_evenly_spread(self) -> bool:
        """Whether the numbers fill their range as serial numbers do, and amounts do not."""
        cumulative = np.cumsum(self.number_counts)
        lower, upper = self.numbers[
            np.searchsorted(cumulative, cumulative[-1] * np.array([0.25, 0.75]))
        ]
        return bool(upper - lower > 0.3 * (self.numbers[-1] - self.numbers[0]))

    @cached_property
    def fixed_digit_count(self) -> int:
        """The length of nearly all the integers, or 0 if lengths vary or the values are rounded."""
        lengths = np.log10(np.maximum(self.numbers, 1)).astype(np.intp) + 1
        counts = np.bincount(lengths, self.number_counts)
        is_rounded = self.number_counts @ (self.numbers % 10 == 0) > 0.4 * counts.sum()
        return 0 if is_rounded or counts.max() < 0.95 * counts.sum() else int(counts.argmax())
