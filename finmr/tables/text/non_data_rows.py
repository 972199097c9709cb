"""Records that are not loans: empty ones, repeated headers and total lines.

Each is classified by all of its fields, so the result does not depend on the projection.
"""

import re

import numpy as np
import pyarrow as pa

from finmr.tables import arrays
from finmr.tables.detection.file_format import FileFormat
from finmr.tables.detection.sniffer import TEXT, is_empty
from finmr.tables.text.records import split_fields

NOT_A_ROW, TOTAL, REORDERED_HEADER = "not a row", "total", "reordered header"

_TOTAL = r"(?:(?:grand |sub[ -]?)?total(?:s|e|es)?|sum|summe|gesamt(?:summe)?|totaal)"
_FOOTER = (
    r"(?:\(\d[\d,.]* (?:rows?|records?)\b|end of (?:report|file|data)|page \d|(?:source|notes?):"
    r"|(?:generated|exported|printed|created)(?::| on\b| by\b| at\b)|(?:row|record) count)"
)
_STARTS_AS_TOTAL = re.compile(rf"{_TOTAL}\b|{_FOOTER}", re.IGNORECASE)
_IS_TOTAL = re.compile(rf"{_TOTAL}\W*", re.IGNORECASE)
_MAX_MATCHED_NAMES, _MAX_MATCHED_CHARACTERS = 200, 40


class NonDataRowFilter:
    def __init__(self, file_format: FileFormat, keep_blank_rows: bool) -> None:
        self._file_format, self._keep_blank_rows = file_format, keep_blank_rows
        self._headers = [_normalize_fields(row) for row in file_format.header_rows]
        self._text_fields = {
            i for i, data_type in enumerate(file_format.field_types) if data_type == TEXT
        }
        dialect = file_format.dialect
        padding = rf"[\s\x1a\xa0{dialect.separators}{dialect.quote}]"
        starts = [rf"{padding}*$", rf"(?:[-=_+]|{padding})*[-=_+]{{3}}", rf"{_TOTAL}\b", _FOOTER]
        for row in self._headers:
            names = [_escape_name(name, dialect.quote) for name in row if name][:_MAX_MATCHED_NAMES]
            starts.append(f"(?:(?:{'|'.join(names)})(?:{padding}+|$)){{{min(2, len(names))}}}")
        self._pattern = rf"(?i)^{padding}*(?:{'|'.join(starts)})"
        self._digit_may_start = any(name[:1].isdigit() for row in self._headers for name in row)

    def find_candidates(self, data: bytes, ends: np.ndarray) -> np.ndarray:
        """The indices of the few records that `classify_record` must examine."""
        codes = np.frombuffer(data, np.uint8)
        starts = ends - np.diff(ends, prepend=0)
        records = arrays.slice_buffer(data, ends, pa.string())
        # In most files a data row starts with a digit, and other records do not.
        rows = np.flatnonzero(codes[starts] - ord("0") > 9)
        if self._digit_may_start or len(rows) * 2 > len(ends):
            return arrays.find_matches(records, self._pattern)
        return (
            rows[arrays.find_matches(arrays.take_rows(records, rows), self._pattern)]
            if len(rows)
            else rows
        )

    def classify_record(self, record: str) -> str | None:
        """The type of a non-data record, or None for a data row."""
        fields = split_fields(record, self._file_format.dialect)
        if is_empty(fields):
            is_blank_row = len(fields) == self._file_format.field_count and not any(fields)
            has_markup = bool(record.strip(" \r\n"))  # delimiters or quotes
            return None if self._keep_blank_rows and is_blank_row and has_markup else NOT_A_ROW
        normalized = _normalize_fields(fields)
        if normalized in self._headers:
            return NOT_A_ROW
        if len(normalized) > 2 and any(sorted(normalized) == sorted(h) for h in self._headers):
            return REORDERED_HEADER
        return TOTAL if self._is_total(fields) else None

    def _is_total(self, fields: list[str]) -> bool:
        first, *others = (index for index, cell in enumerate(fields) if cell)
        field_count = self._file_format.field_count
        if field_count < 2 or not _STARTS_AS_TOTAL.match(fields[first]):
            return False
        if any(re.search(r"[^\W\d_]{4}", fields[index]) for index in others):
            return False
        if not others:
            return True
        if len(fields) != field_count:
            return _IS_TOTAL.fullmatch(fields[first]) is not None
        if self._text_fields.intersection(others):
            return False
        is_bare = _IS_TOTAL.fullmatch(fields[first]) is not None
        is_sparse = len(others) * 2 < field_count
        if first not in self._text_fields:
            return is_bare or len(others) + 1 < len(self._file_format.header)
        # The field may hold names: "Total Quality Inc" needs more evidence than "Total".
        empty_text = len(self._text_fields) - 1
        return (empty_text > 0 or is_sparse) if is_bare else (empty_text > 1 and is_sparse)


def _normalize_fields(fields: list[str] | tuple[str, ...]) -> list[str]:
    names = [" ".join(cell.lower().split()) for cell in fields]
    while names and not names[-1]:
        names.pop()
    return names


def _escape_name(name: str, quote: str) -> str:
    start = "".join(
        rf"\x{{{ord(c):x}}}" + "+" * (c == quote) for c in name[:_MAX_MATCHED_CHARACTERS]
    )
    return start + "(?s:.*)" * (len(name) > _MAX_MATCHED_CHARACTERS)
