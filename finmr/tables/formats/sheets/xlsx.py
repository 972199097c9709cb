"""Scan the XML of an xlsx sheet."""

import re
import zipfile
from collections.abc import Iterator
from functools import cache
from xml.etree import ElementTree

from finmr.tables.formats.sheets.cells import BUILT_IN_FORMATS, SheetCells, simplify_format

_SCAN_BYTES = 1 << 22
# The start tag of a cell that has content. Attributes may come in any order.
_CELL = re.compile(
    rb"""<(?:\w+:)?c(?=[^>]*\sr=["']([A-Z]{1,3})(\d{1,9}))(?=[^>]*\ss=["'](\d+)|)"""
    rb"""\s[^>]*(?<!/)>(?!</)"""
)


def scan_sheet(archive: zipfile.ZipFile, sheet_name: str) -> SheetCells:
    formats_by_style, cells = _read_number_formats(archive), SheetCells()
    for block in _read_blocks(archive, _find_sheet_part(archive, sheet_name)):
        if not (matches := _CELL.findall(block)):
            continue
        letters, rows, styles = zip(*matches, strict=True)
        cells.row_count = max(cells.row_count, *map(int, set(rows)))
        cells.column_count = max(cells.column_count, *map(_parse_column_number, set(letters)))
        cells.value_count += len(matches)
        if not formats_by_style.keys().isdisjoint(styles):
            for column, row, style in matches:
                if number_format := formats_by_style.get(style):
                    cells.add_format(int(row) - 1, _parse_column_number(column) - 1, number_format)
    return cells


@cache
def _parse_column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _read_blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Blocks of the XML that each end before a start tag."""
    with archive.open(part) as stream:
        rest = b""
        while data := stream.read(_SCAN_BYTES):
            data = rest + data
            end = max(data.rfind(b"<"), len(data) - 1024, 0)
            block, rest = data[:end], data[end:]
            yield block


def _find_sheet_part(archive: zipfile.ZipFile, sheet_name: str) -> str:
    sheets = _parse_part(archive, "xl/workbook.xml").iterfind(".//{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name)
    identifier = next(value for key, value in attributes.items() if key.endswith("}id"))
    return find_related_part(archive, "xl/_rels/workbook.xml.rels", identifier)


def find_related_part(archive: zipfile.ZipFile, relations_part: str, identifier: str) -> str:
    relations = _parse_part(archive, relations_part)
    target = next(r.attrib["Target"] for r in relations if r.get("Id") == identifier)
    return target[1:] if target.startswith("/") else f"xl/{target.removeprefix('xl/')}"


def _read_number_formats(archive: zipfile.ZipFile) -> dict[bytes, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _parse_part(archive, "xl/styles.xml")
    codes = {str(key): code for key, code in BUILT_IN_FORMATS.items()} | {
        element.attrib["numFmtId"]: element.get("formatCode", "")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    formats = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        if number_format := simplify_format(codes.get(style.get("numFmtId", ""), "")):
            formats[b"%d" % index] = number_format
    return formats


def _parse_part(archive: zipfile.ZipFile, name: str) -> ElementTree.Element:
    with archive.open(name) as stream:
        return ElementTree.parse(stream).getroot()
