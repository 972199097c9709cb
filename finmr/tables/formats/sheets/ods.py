"""Scan a sheet of an OpenDocument spreadsheet, in which a percentage is a type of value."""

import zipfile
from itertools import product
from xml.etree import ElementTree

from finmr.tables.formats.sheets.cells import PERCENT, SheetCells

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def scan_sheet(archive: zipfile.ZipFile, sheet_name: str) -> SheetCells:
    cells, row, is_selected = SheetCells(), 0, False
    with archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if event == "start":
                if element.tag == f"{_TABLE}table":
                    is_selected = element.get(f"{_TABLE}name") == sheet_name
            elif element.tag == f"{_TABLE}table-row":
                if is_selected:
                    rows = range(row, row + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                    for index, column in product(rows, _find_percent_columns(element)):
                        cells.add_format(index, column, PERCENT)
                    row = rows.stop
                element.clear()
    return cells


def _find_percent_columns(row: ElementTree.Element) -> list[int]:
    columns: list[int] = []
    start = 0
    for cell in row:
        end = start + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if cell.get(_VALUE_TYPE) == "percentage":
            columns += range(start, end)
        start = end
    return columns
