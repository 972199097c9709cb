"""An account of every row that the tasks read, with the file and line of each rejected row."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from operator import itemgetter

import numpy as np

from finmr.tables.batch import Batch

MAX_LISTED_ROWS = 100_000


@dataclass
class LineRange:
    """Consecutive lines of one file from the byte offset `start`. Line numbers count from there."""

    file: str
    start: int
    line_count: int
    rejected_rows: list[tuple[int, str]]


@dataclass
class RowAudit:
    """A rejected row is unusable, and an excluded row is outside the population."""

    used_count: int = 0
    rejected_counts: dict[str, int] = field(default_factory=dict)
    excluded_counts: dict[str, int] = field(default_factory=dict)
    line_ranges: list[LineRange] = field(default_factory=list)

    @staticmethod
    def from_batch(
        batch: Batch,
        file: str,
        start: int,
        unusable_rows: Mapping[str, np.ndarray],
        excluded_rows: Mapping[str, np.ndarray] | None = None,
    ) -> RowAudit:
        """The mappings hold the indices of the parsed rows that are not used, by reason."""
        excluded_counts = {reason: len(rows) for reason, rows in (excluded_rows or {}).items()}
        removed_count = sum(map(len, unusable_rows.values())) + sum(excluded_counts.values())
        rejected_rows = [(row.line, row.reason) for row in batch.rejected]
        for reason, rows in unusable_rows.items():
            if len(rows):
                rejected_rows += [(line, reason) for line in batch.get_line_numbers(rows).tolist()]
        return RowAudit(
            used_count=batch.row_count - removed_count,
            excluded_counts=excluded_counts,
            rejected_counts=dict(Counter(reason for _, reason in rejected_rows)),
            line_ranges=_divide_among_files(
                batch.file_line_counts or [(file, batch.line_count)], start, sorted(rejected_rows)
            ),
        )

    @property
    def read_count(self) -> int:
        return self.used_count + self.rejected_count + self.excluded_count

    @property
    def rejected_count(self) -> int:
        return sum(self.rejected_counts.values())

    @property
    def excluded_count(self) -> int:
        return sum(self.excluded_counts.values())

    def exclude_used_rows(self, reason: str, row_count: int) -> None:
        self.used_count -= row_count
        self.excluded_counts[reason] = row_count

    def merge_audit(self, other: RowAudit) -> None:
        """The batches of one line range must arrive in order. Ranges may arrive in any order."""
        capacity = max(0, MAX_LISTED_ROWS - self.rejected_count)
        for line_range in other.line_ranges:
            last = self.line_ranges[-1] if self.line_ranges else None
            if not last or (last.file, last.start) != (line_range.file, line_range.start):
                last = LineRange(line_range.file, line_range.start, 0, [])
                self.line_ranges.append(last)
            listed = line_range.rejected_rows[:capacity]
            last.rejected_rows += [(last.line_count + line, reason) for line, reason in listed]
            last.line_count += line_range.line_count
            capacity -= len(listed)
        self.used_count += other.used_count
        self.rejected_counts = dict(Counter(self.rejected_counts) + Counter(other.rejected_counts))
        self.excluded_counts = dict(Counter(self.excluded_counts) + Counter(other.excluded_counts))

    def list_rejected_rows(self) -> list[tuple[str, int, str]]:
        """The file, line number and reason of up to `MAX_LISTED_ROWS` rejected rows."""
        rejected_rows = []
        ordered = sorted(self.line_ranges, key=lambda lines: (lines.file, lines.start))
        for file, group in groupby(ordered, key=lambda lines: lines.file):
            ranges = list(group)
            offsets = accumulate((lines.line_count for lines in ranges), initial=0)
            for lines, offset in zip(ranges, offsets, strict=False):
                rejected_rows += [
                    (file, offset + line, reason) for line, reason in lines.rejected_rows
                ]
        return rejected_rows


def _divide_among_files(
    file_line_counts: list[tuple[str, int]], start: int, rejected_rows: list[tuple[int, str]]
) -> list[LineRange]:
    """`rejected_rows` is sorted, and its line numbers continue from one file to the next."""
    ranges, offset, first = [], 0, 0
    for file, line_count in file_line_counts:
        end = bisect_right(rejected_rows, offset + line_count, first, key=itemgetter(0))
        rows = [(line - offset, reason) for line, reason in rejected_rows[first:end]]
        ranges.append(LineRange(file, start, line_count, rows))
        offset, first = offset + line_count, end
    return ranges
