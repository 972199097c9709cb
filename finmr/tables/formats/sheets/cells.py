"""The result of scanning a sheet, and the number formats that change what a cell means."""

import re
from dataclasses import dataclass, field
from functools import cache

PERCENT = "%"
BUILT_IN_FORMATS = {9: "0%", 10: "0.00%"}

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


@dataclass
class SheetCells:
    """`formats` maps a 0-based row index to the column indices and number formats in that row.

    Only formats that change a cell's meaning are listed: `PERCENT`, and zero padding like `00000`.
    """

    row_count: int = 0
    column_count: int = 0
    value_count: int = 0
    formats: dict[int, list[tuple[int, str]]] = field(default_factory=dict)

    def add_format(self, row: int, column: int, number_format: str) -> None:
        self.formats.setdefault(row, []).append(_make_entry(column, number_format))


@cache
def _make_entry(column: int, number_format: str) -> tuple[int, str]:
    """Cached, so that all rows share one tuple for a column."""
    return column, number_format


def simplify_format(code: str) -> str | None:
    """An Excel format code as `SheetCells` lists it, or None if it only affects appearance."""
    code = _LITERALS.sub("", code)
    if PERCENT in code:
        return PERCENT
    return code if re.fullmatch("0{2,30}", code) else None
