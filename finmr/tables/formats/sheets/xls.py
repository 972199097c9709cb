"""Scan a sheet of Excel 97-2003. Its 65,536 rows and 256 columns need no check of the extent."""

import io
from typing import BinaryIO

import xlrd

from finmr.tables.formats.sheets.cells import SheetCells, simplify_format


def scan_sheet(file: BinaryIO, sheet_name: str) -> SheetCells:
    file.seek(0)
    cells = SheetCells()
    try:
        workbook = xlrd.open_workbook(
            file_contents=file.read(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            logfile=io.StringIO(),
        )
        codes = {key: entry.format_str or "" for key, entry in workbook.format_map.items()}
        formats = [
            None if style.is_style else simplify_format(codes.get(style.format_key, ""))
            for style in workbook.xf_list
        ]
        if not any(formats):
            return cells
        sheet = workbook.sheet_by_name(sheet_name)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise ValueError(error) from None
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER and (number_format := formats[cell.xf_index]):
                cells.add_format(row, column, number_format)
    return cells
