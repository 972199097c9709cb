"""Classify a table's first rows as title, header or data."""

from collections.abc import Sequence
from itertools import pairwise

from finmr.support.errors import FinmrError
from finmr.tables.detection.sniffer import CellClassifier, Row, transpose_rows
from finmr.tables.limits import MAX_TITLE_ROWS
from finmr.tables.names import normalize_column_name

_COMPARED_ROWS = 1000


class HeaderFinder:
    """Distinguishes a header from data by comparing a row with the rows below it."""

    def __init__(
        self, rows: Sequence[Row], field_count: int, classifier: CellClassifier, source: str
    ) -> None:
        self._rows = rows[:_COMPARED_ROWS]
        self._field_count, self._classifier, self._source = field_count, classifier, source
        self._is_column_filled = [any(column) for column in transpose_rows(self._rows, field_count)]

    def find_header_rows(self, expected: Sequence[str]) -> tuple[int, range]:
        """The index of the row of names, and of all the header rows, such as one of units."""
        keys = set(map(normalize_column_name, expected))
        first = self._find_first_header_row(keys)
        if self._is_data_row(first, keys):
            raise FinmrError(
                f"{self._source}, line {self._rows[first].last_line}: the first row looks like "
                "data, not column names. If the file has no header, add --no-header, or name its "
                "fields with --columns."
            )
        end = first + 1
        while end < min(first + 3, len(self._rows) - 1) and self._is_header_row(end):
            end += 1

        def score_row(index: int) -> tuple[int, int, int]:
            filled = self._rows[index].filled_cells
            return self._count_expected_names(index, keys), len(set(filled)), len("".join(filled))

        return max(range(first, end), key=score_row), range(first, end)

    def check_no_header(self, option: str) -> None:
        if len(self._rows) > 2 and self._is_header_row(0):
            raise FinmrError(
                f"{self._source}: the first row looks like column names "
                f"({', '.join(self._rows[0].filled_cells[:3])[:80]}). Remove {option}."
            )

    def _count_expected_names(self, index: int, keys: set[str]) -> int:
        return (
            len(keys.intersection(map(normalize_column_name, self._rows[index].filled_cells)))
            if keys
            else 0
        )

    def _find_first_header_row(self, keys: set[str]) -> int:
        """The first row below any title."""
        top = self._rows[: MAX_TITLE_ROWS + 1]
        fitting = [index for index, row in enumerate(top) if self._has_field_count(row)]
        if not fitting:
            raise FinmrError(
                f"{self._source} has no header of {self._field_count} fields, as its rows have, "
                f"in its first {MAX_TITLE_ROWS} lines. Check the file, or pass --delimiter."
            )
        first = next((index for index in fitting if not self._is_title_row(index)), fitting[0])
        # A header that leaves many columns unnamed resembles a title.
        if not self._is_header_row(first):
            for index in reversed(fitting[: fitting.index(first)]):
                is_names = self._count_expected_names(index, keys) > self._count_expected_names(
                    first, keys
                ) or (self._is_header_row(index) and self._is_data_row(first, keys))
                if is_names:
                    return index
        self._check_title(top[:first], top[first], keys)
        return first

    def _is_title_row(self, index: int) -> bool:
        """Whether the row is a title, or a key and its value, padded to the table's width."""
        filled = self._rows[index].filled_cells
        if len(filled) * 2 <= sum(self._is_column_filled):
            return True
        below = self._rows[index + 1 : index + 2]
        return len(filled) == 2 and any(
            len(row.filled_cells) > 2
            and (self._is_header_row(index + 1) or self._is_title_row(index + 1))
            for row in below
        )

    def _check_title(self, title: Sequence[Row], first: Row, keys: set[str]) -> None:
        """A header of the wrong width must not be skipped as a title."""
        for row in title[-1:]:
            names = row.filled_cells
            is_header = len(names) > max(2, self._field_count / 2) and all(
                map(self._classifier.is_string, names)
            )
            if is_header and self._is_data_row(len(title), keys):
                raise FinmrError(
                    f"{self._source}, line {row.last_line}: the header has {len(row.cells)} "
                    f"fields but the rows have {len(first.cells)}. Give each column a name."
                )

    def _has_field_count(self, row: Row) -> bool:
        """Whether the row has the table's width, ignoring a trailing delimiter."""
        if len(row.cells) >= self._field_count:
            return not any(row.cells[self._field_count :])
        return len(row.cells) == self._field_count - 1 and not self._is_column_filled[-1]

    def _compare_with_rows_below(self, index: int) -> tuple[list[str], int]:
        """The row's strings above numeric columns, and the count of those that recur below."""
        row = self._rows[index]
        below = [other for other in self._rows[index + 1 :] if other.cells != row.cells]
        over_numbers, recurring_count = [], 0
        for cell, column in zip(row.cells, transpose_rows(below, self._field_count), strict=False):
            if self._classifier.is_string(cell):
                if cell in column:
                    recurring_count += 1
                elif self._classifier.is_numeric(column):
                    over_numbers.append(cell)
        return over_numbers, recurring_count

    def _is_header_row(self, index: int) -> bool:
        """Whether the row is certainly not data."""
        row = self._rows[index]
        if not self._has_field_count(row) or not self._classifier.numbers.isdisjoint(row.cells):
            return False
        over_numbers, recurring_count = self._compare_with_rows_below(index)
        # A data row may hold "unknown" for each of its numbers, but not "(EUR)" or "%".
        are_units = any(cell[0] in "([" for cell in over_numbers) or (
            len(over_numbers) == len(row.filled_cells) and max(map(len, over_numbers)) <= 3
        )
        return not recurring_count and (are_units or len(set(over_numbers)) > 1)

    def _is_data_row(self, index: int, keys: set[str]) -> bool:
        """Whether the row is certainly not a header."""
        filled = self._rows[index].filled_cells
        numbers = [cell for cell in filled if cell in self._classifier.numbers]
        over_numbers, recurring_count = self._compare_with_rows_below(index)
        strings = set(map(normalize_column_name, filter(self._classifier.is_string, filled)))
        if keys & strings or len(over_numbers) * 2 > len(numbers) > 0:
            return False
        if not numbers:
            return not over_numbers and recurring_count * 2 > len(filled)
        # Years, or the 0, 1, 2 of an unnamed data frame, can be names.
        are_small_integers = len(numbers) > 1 and all(
            cell.isdecimal() and len(cell) < 5 for cell in numbers
        )
        return bool(recurring_count) or not (
            are_small_integers and all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
        )
