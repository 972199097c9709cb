"""Scan a sheet of a binary workbook. The record types are those of the MS-XLSB specification."""

import io
import struct
import zipfile
from collections.abc import Iterator
from typing import IO

from finmr.tables.formats.sheets.cells import BUILT_IN_FORMATS, SheetCells, simplify_format
from finmr.tables.formats.sheets.xlsx import find_related_part

_ROW, _NUMBER_FORMAT, _STYLE, _SHEET, _BEGIN_CELL_STYLES = 0, 44, 47, 156, 617
_VALUE_CELLS = range(2, 12)
_STYLE_INDEX_MASK = (1 << 24) - 1


def scan_sheet(archive: zipfile.ZipFile, sheet_name: str) -> SheetCells:
    formats, cells, row = _read_number_formats(archive), SheetCells(), 0
    for record_type, data in _read_records(archive, _find_sheet_part(archive, sheet_name)):
        if record_type == _ROW:
            (row,) = struct.unpack_from("<I", data)
        elif record_type in _VALUE_CELLS:
            column, style = struct.unpack_from("<II", data)
            cells.row_count = max(cells.row_count, row + 1)
            cells.column_count = max(cells.column_count, column + 1)
            cells.value_count += 1
            if number_format := formats.get(style & _STYLE_INDEX_MASK):
                cells.add_format(row, column, number_format)
    return cells


def _find_sheet_part(archive: zipfile.ZipFile, sheet_name: str) -> str:
    identifiers = {}
    for record_type, data in _read_records(archive, "xl/workbook.bin"):
        if record_type == _SHEET:
            identifier, end = _parse_string(data, 8)
            identifiers[_parse_string(data, end)[0]] = identifier
    return find_related_part(archive, "xl/_rels/workbook.bin.rels", identifiers[sheet_name])


def _read_number_formats(archive: zipfile.ZipFile) -> dict[int, str | None]:
    if "xl/styles.bin" not in archive.namelist():
        return {}
    codes, formats = dict(BUILT_IN_FORMATS), dict[int, str | None]()
    for record_type, data in _read_records(archive, "xl/styles.bin"):
        if record_type == _NUMBER_FORMAT:
            codes[int.from_bytes(data[:2], "little")] = _parse_string(data, 2)[0]
        elif record_type == _BEGIN_CELL_STYLES:
            formats.clear()  # the named styles precede, and cells do not refer to them
        elif record_type == _STYLE:
            code = codes.get(int.from_bytes(data[2:4], "little"), "")
            formats[len(formats)] = simplify_format(code)
    return formats


def _parse_string(data: bytes, start: int) -> tuple[str, int]:
    """The string at `start`, and the offset after it. A negative length stands for null."""
    end = start + 4 + 2 * max(0, *struct.unpack_from("<i", data, start))
    return data[start + 4 : end].decode("utf-16-le", "replace"), end


def _read_records(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[int, bytes]]:
    with archive.open(part) as member, io.BufferedReader(member) as stream:  # type: ignore[type-var]
        while stream.peek(1):
            record_type = _read_varint(stream)
            yield record_type, stream.read(_read_varint(stream))


def _read_varint(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 28, 7):
        byte = int.from_bytes(stream.read(1))
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value
