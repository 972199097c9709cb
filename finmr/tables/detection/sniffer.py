"""Infer the dialect, field count, field types and decimal mark from a text table's head."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from finmr.support.errors import FinmrError
from finmr.tables import arrays
from finmr.tables.cells import parsing
from finmr.tables.limits import HEAD_ROWS, MAX_COLUMNS, MAX_TITLE_ROWS
from finmr.tables.text.records import (
    HIVE_DELIMITER,
    NO_QUOTE,
    Dialect,
    find_line_ends,
    find_open_quote_lines,
    split_fields,
)

# Field types: numbers that Arrow parses, the same but possibly codes whose spelling matters,
# numbers in any notation, and all else.
PLAIN, CODE, NUMBER, TEXT = "plain", "code", "number", "text"

_DELIMITERS = (HIVE_DELIMITER, "\t", ";", "|", ",", " ")  # by increasing likelihood inside a cell
_DIALECT_ROWS = 200
_RULE = re.compile(r"[-=_+]{3,}")
_MAX_CLAUSE_COUNT = 200


@dataclass(frozen=True)
class Row:
    cells: list[str]
    last_line: int

    @property
    def filled_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def is_empty(row: Sequence[str]) -> bool:
    """True for a row of blank cells, or a rule such as `----,---` under a header."""
    text = "".join(row).strip("\x1a")
    return not text or (_RULE.fullmatch(text) is not None and max(map(len, row)) > 2)


def parse_rows(data: bytes, dialect: Dialect, max_rows: int = HEAD_ROWS) -> list[Row]:
    """The first whole records in `data` that are not empty."""
    ends = find_line_ends(data)
    rows: list[Row] = []
    last_lines = np.flatnonzero(~find_open_quote_lines(data, ends, dialect))
    lengths = np.diff(ends[last_lines], prepend=0)
    has_text = lengths > (np.frombuffer(data, np.uint8)[ends[last_lines] - 1] == ord("\n"))
    for line, length in zip(last_lines[has_text].tolist(), lengths[has_text].tolist(), strict=True):
        fields = split_fields(data[ends[line] - length : ends[line]].decode(), dialect)
        if not is_empty(fields):
            rows.append(Row(fields, line + 1))
        if len(rows) == max_rows:
            break
    return rows


def infer_field_count(rows: Sequence[Row]) -> int:
    """The most frequent field count. Single fields, such as title lines, are the last choice."""
    counts = Counter(len(row.cells) for row in rows)
    first = len(rows[0].cells)
    return max(
        counts,
        key=lambda field_count: (
            field_count > 1,
            counts[field_count],
            field_count == first,
            field_count,
        ),
    )


def choose_dialect(
    data: bytes, delimiter: str | None, field_counts: Container[int] = ()
) -> Dialect:
    """The dialect that gives most rows the same field count, starting at the earliest line.

    A dialect that gives one of `field_counts` is preferred.
    """
    if delimiter is None:
        fits = {
            mark: _score_fit(data, _make_dialect(data, mark))
            for mark in _DELIMITERS
            if mark.encode() in data
        }
        fits = {
            mark: fit
            for mark, fit in fits.items()
            if fit.field_count in field_counts and fit.fraction > 0.5
        } or fits
        best = max((fit.fraction for fit in fits.values()), default=0)
        candidates = [
            mark for mark, fit in fits.items() if fit.fraction and fit.fraction >= best * 0.75
        ]
        delimiter = min(candidates, key=lambda mark: fits[mark].first_line, default=",")
    return _make_dialect(data, delimiter)


def _make_dialect(data: bytes, delimiter: str) -> Dialect:
    if delimiter == " ":
        return Dialect(delimiter)
    if delimiter == HIVE_DELIMITER:
        return Dialect(delimiter, NO_QUOTE)
    mark = delimiter.encode()
    lines = [line for line in data.split(b"\n", _DIALECT_ROWS)[:_DIALECT_ROWS] if mark in line]
    padded_count = sum(line.rstrip(mark).count(mark) == line.count(mark + b" ") for line in lines)
    return Dialect(delimiter, padded=padded_count * 2 > len(lines))


class _DialectFit(NamedTuple):
    """The most frequent field count, the fraction of rows that have it, and their first line."""

    field_count: int = -1
    fraction: float = 0.0
    first_line: int = 0


def _score_fit(data: bytes, dialect: Dialect) -> _DialectFit:
    rows = parse_rows(data, dialect, _DIALECT_ROWS)
    if not rows or (field_count := infer_field_count(rows)) < 2:
        return _DialectFit()
    fitting = [len(row.cells) == field_count for row in rows]
    pairs = [above and below for above, below in pairwise(fitting)]
    start = pairs.index(True) if any(pairs) else fitting.index(True)
    # Title lines above the table do not count as mismatches.
    fraction = sum(fitting[start:]) / (len(rows) - min(start, MAX_TITLE_ROWS, 3 * sum(pairs)))
    if dialect.delimiter == " " and fraction < 0.8:
        return _DialectFit()
    return _DialectFit(field_count, fraction, rows[start].last_line)


class CellClassifier:
    """Classifies each distinct cell of the head as missing, a number or a string."""

    def __init__(self, rows: Iterable[Row]) -> None:
        distinct = list(set(chain.from_iterable(row.cells for row in rows)))
        self._cells = np.array(distinct, object)
        self._texts = arrays.make_string_array(distinct)
        point, comma = (
            parsing.parse_numbers(self._texts, "."),
            parsing.parse_numbers(self._texts, ","),
        )
        by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
        self.missing = set(self._cells[parsing.is_missing(self._texts)])
        self.numbers = set(self._cells[by_point | by_comma])
        self.point_only = set(self._cells[by_point & ~by_comma])
        self.comma_only = set(self._cells[by_comma & ~by_point])
        self.ambiguous = set(self._cells[by_point & by_comma & (point != comma)])

    def is_string(self, cell: str) -> bool:
        return cell not in self.numbers and cell not in self.missing

    def is_numeric(self, column: Sequence[str]) -> bool:
        numbers = sum(map(self.numbers.__contains__, column))
        return numbers * 2 > len(column) - sum(map(self.missing.__contains__, column))

    def infer_field_types(
        self, columns: Sequence[Sequence[str]], decimal: str | None
    ) -> tuple[str, ...]:
        plain = self._find_cells(parsing.build_plain_pattern(decimal))
        digits, padded = self._find_cells(r"^\d+$"), self._find_cells(r"^0\d+$")
        clauses = self._find_cells(r"^[1-9]\d*\.(?:0|[1-9]\d?)$")

        def infer_field_type(column: Sequence[str]) -> str:
            cells = set(column).difference(parsing.MISSING_TOKENS)
            if not cells <= plain:
                return NUMBER if self.is_numeric(column) else TEXT
            # Any subset of a column of codes passes this test, so row order cannot hide them.
            widths = set(map(len, cells))
            is_fixed_width = cells <= digits and len(widths) <= 1 and widths != {1}
            is_clause = cells <= clauses and len(cells) <= _MAX_CLAUSE_COUNT
            return CODE if is_fixed_width or is_clause or cells & padded else PLAIN

        return tuple(map(infer_field_type, columns))

    def _find_cells(self, pattern: str) -> set[str]:
        return set(self._cells[arrays.find_matches(self._texts, pattern)])

    def infer_decimal_mark(
        self, columns: Sequence[Sequence[str]], delimiter: str, source: str
    ) -> tuple[str | None, bool]:
        """The mark or None, and whether it is assumed from `delimiter` rather than shown."""
        seen = set().union(*(column for column in columns if self.is_numeric(column)))
        points, commas = len(seen & self.point_only), len(seen & self.comma_only)
        if points or commas:
            return "," if commas > points else ".", False
        if delimiter in (",", " ", HIVE_DELIMITER):
            return ".", True
        if ambiguous := seen & self.ambiguous:
            raise FinmrError(f"{source}: {parsing.format_decimal_error(min(ambiguous))}")
        return None, False


def transpose_rows(rows: Sequence[Row], field_count: int) -> list[tuple[str, ...]]:
    fitting = [row.cells for row in rows if len(row.cells) == field_count]
    return list(zip(*fitting, strict=True)) or [()] * field_count


def check_column_count(field_count: int, source: str) -> None:
    if field_count > MAX_COLUMNS:
        raise FinmrError(
            f"{source} has {field_count:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer."
        )
