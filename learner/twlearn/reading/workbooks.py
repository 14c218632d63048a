"""Spreadsheets. Each sheet is written as CSV, row for row, and then read like any other table."""

import csv
import io
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from twlearn.reading.files import File
from twruntime.errors import InputError
from twruntime.reading.values import value_text


def sheets_of(file: File, cleanup: ExitStack) -> list[File]:
    """The visible sheets that have cells."""
    try:
        with file.open() as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            names = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            ]
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return [File.spooled(f"{file.name}[{it.name}]", _lines(it), cleanup) for it in sheets if it.height]
    except CalamineError as error:
        raise InputError(f"{file.name}: cannot read this workbook: {error}") from None


def _lines(sheet: CalamineSheet) -> Iterator[bytes]:
    for row in sheet.iter_rows():
        line = io.StringIO()
        # A date cell has no zone, so it must not be spelled as UTC.
        csv.writer(line).writerow(cell.isoformat() if isinstance(cell, datetime) else value_text(cell) for cell in row)
        yield line.getvalue().encode()
