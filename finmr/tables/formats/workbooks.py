"""Convert a workbook's sheet to CSV text, so that one set of parsing rules serves both."""

import csv
import datetime
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from typing import BinaryIO, cast
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from finmr.support.errors import FinmrError
from finmr.tables import limits
from finmr.tables.cells.units import DURATION_DECIMALS
from finmr.tables.formats.sheets import ods, xlsb, xlsx
from finmr.tables.formats.sheets.cells import PERCENT, SheetCells
from finmr.tables.names import format_number, normalize_column_name, normalize_text
lazy from finmr.tables.formats.sheets import xls

_WORKBOOK_ERRORS = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
    ValueError,
    struct.error,
)


@contextmanager
def _open_workbook(file: BinaryIO, source: str) -> Iterator[CalamineWorkbook]:
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                size = sum(part.file_size for part in archive.infolist())
            if size > limits.MAX_WORKBOOK_BYTES:
                raise FinmrError(
                    f"{source} decompresses to more than {limits.MAX_WORKBOOK_BYTES >> 30} GB, "
                    "the limit for a workbook. Save it as CSV."
                )
        file.seek(0)
        yield CalamineWorkbook.from_filelike(file)
    except FinmrError:
        raise
    except _WORKBOOK_ERRORS as error:
        raise FinmrError(f"Cannot read the workbook {source} ({error}). Save it again.") from None


def _scan_sheet(file: BinaryIO, name: str) -> SheetCells:
    file.seek(0)
    if file.read(2) != b"PK":  # `is_zipfile` would also accept an xls file with an embedded theme
        return xls.scan_sheet(file, name)
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return xlsx.scan_sheet(archive, name)
        if "xl/workbook.bin" in archive.namelist():
            return xlsb.scan_sheet(archive, name)
        return ods.scan_sheet(archive, name)


def _load_sheet(
    workbook: CalamineWorkbook, file: BinaryIO, source: str, name: str
) -> tuple[CalamineSheet, SheetCells]:
    """Check the sheet's extent first, because calamine allocates every cell within it."""
    cells = _scan_sheet(file, name)
    sparse_limit = max(limits.MAX_SPARSE_SHEET_CELLS, cells.value_count / limits.MIN_SHEET_DENSITY)
    limit = min(limits.MAX_SHEET_CELLS, int(sparse_limit))
    if cells.row_count * cells.column_count > limit:
        raise FinmrError(
            f"{source}: sheet {name!r} spans {cells.row_count:,} rows and {cells.column_count:,} "
            f"columns, but the limit for a sheet of {cells.value_count:,} values is {limit:,} "
            "cells. Delete any stray cells outside the table, or save the table as CSV."
        )
    return workbook.get_sheet_by_name(name, load_merged_cells=False), cells


def choose_sheet(
    file: BinaryIO, source: str, requested: str | None, expected: Sequence[str]
) -> str:
    """The `requested` sheet, or else the only one whose table has the most `expected` columns."""
    with _open_workbook(file, source) as workbook:
        names = workbook.sheet_names
        if requested is not None:
            candidates = [
                name for name in names if normalize_text(name) == normalize_text(requested)
            ] or [name for index, name in enumerate(names, 1) if str(index) == requested]
        else:
            candidates = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            ]
            if len(candidates) > 1:
                scores = {
                    name: _score_sheet(_load_sheet(workbook, file, source, name)[0], expected)
                    for name in candidates
                }
                candidates = [name for name in candidates if scores[name] == max(scores.values())]
    if len(candidates) != 1:
        listing = ", ".join(map(repr, names))
        raise FinmrError(f"{source} has the sheets {listing}. Choose one of them with --sheet.")
    return candidates[0]


def _score_sheet(sheet: CalamineSheet, expected: Sequence[str]) -> tuple[bool, int]:
    if sheet.height < 2:
        return False, 0
    keys = set(map(normalize_column_name, expected))
    match_counts = (
        len(keys.intersection(normalize_column_name(str(cell)) for cell in row))
        for row in islice(sheet.iter_rows(), limits.MAX_TITLE_ROWS)
    )
    return sheet.width > 1, max(match_counts)


def convert_sheet_to_csv(
    file: BinaryIO,
    source: str,
    name: str,
    decimal: str,
    *,
    max_bytes: int | None = None,
    apply_formats: bool = True,
) -> bytes:
    """The sheet with row N on line N, up to the first row that passes `max_bytes`.

    With `apply_formats`, percentages and zero-padded codes are written as Excel shows them.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    with _open_workbook(file, source) as workbook:
        sheet, cells = _load_sheet(workbook, file, source, name)
        if not sheet.start:
            return b""
        first_column = sheet.start[1]
        for row_index, values in enumerate(sheet.iter_rows(preserve_errors=True)):
            row = list[object](cast(list[object], values))
            for column, number_format in cells.formats.get(row_index, ()) if apply_formats else ():
                if 0 <= (index := column - first_column) < len(row):
                    row[index] = _apply_number_format(row[index], number_format, decimal)
            writer.writerow([_format_cell(cell, decimal, apply_formats) for cell in row])
            if max_bytes is not None and text.tell() > max_bytes:
                break
    return text.getvalue().encode()


def _apply_number_format(cell: object, number_format: str, decimal: str) -> object:
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return cell
    if number_format == PERCENT:
        # Excel keeps 15 significant digits. In decimal, 0.1475 becomes exactly 14.75.
        return f"{Decimal(f'{cell:.15g}').scaleb(2):f}%".replace(".", decimal)
    return format_number(cell).zfill(len(number_format)) if cell % 1 == 0 else cell


def _format_cell(cell: object, decimal: str, apply_formats: bool) -> str:
    if isinstance(cell, float):
        return format_number(cell).replace(".", decimal)
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool | datetime.datetime):
        return str(cell).lower().removesuffix(" 00:00:00")
    if isinstance(cell, datetime.timedelta) and apply_formats:
        days = round(cell / datetime.timedelta(days=1), DURATION_DECIMALS)
        return f"{format_number(days).replace('.', decimal)} days"
    return " ".join(str(cell).splitlines())
