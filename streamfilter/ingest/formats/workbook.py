"""XLSX, XLS and ODS workbooks. Every visible sheet that has the needed columns is read."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from streamfilter.errors import RecordError
from streamfilter.ingest import tables
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS, MB
from streamfilter.ingest.sources import Source

DESCRIPTION = "a workbook"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,100}?r="([A-Z]{1,3})(\d{1,10})"[^>/]{0,100}>')


def records(source: Source, context: Context) -> Iterator[Row]:
    content = io.BytesIO(source.read(MAX_FILE_BYTES))
    if source.head.startswith(b"PK"):
        _check_extent(content)
    headless: dict[str, str] = {}
    found = False
    try:
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for sheet in workbook.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                context.report.skip(source.at(f"sheet {sheet.name}"), "a hidden sheet")
            elif sheet.typ == SheetTypeEnum.WorkSheet:
                cells = _rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True))
                try:
                    for row in tables.records(cells, source, context):
                        found = True
                        yield row
                except tables.NoHeader as error:
                    headless[sheet.name] = str(error)
    except BaseException as error:
        # A panic in calamine's Rust code is not an `Exception`, and its class cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise RecordError(f"the workbook cannot be read: {error}") from None
    for name, reason in headless.items():
        (context.report.skip if found else context.report.refuse)(source.at(f"sheet {name}"), reason)


documents = interventions = roster = records


def _check_extent(content: io.BytesIO) -> None:
    """Calamine allocates the whole rectangle, so one far cell in a tiny file would exhaust memory."""
    with zipfile.ZipFile(content) as package:
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, package.namelist()):
            letters: set[bytes] = set()
            rows = 0
            with package.open(name) as sheet:
                while chunk := sheet.read(MB) + sheet.readline(200):
                    cells = _FILLED_CELL.findall(chunk)
                    letters.update(column for column, _ in cells)
                    rows = max([rows, *(int(row) for _, row in cells)])
            columns = max((reduce(lambda n, letter: n * 26 + letter - 64, column, 0) for column in letters), default=0)
            if rows * columns > MAX_SHEET_CELLS:
                raise RecordError(f"a sheet spans {rows * columns:,} cells, and the limit is {MAX_SHEET_CELLS:,}")


def _rows(sheet: CalamineSheet) -> Iterator[tables.Cells]:
    rows = sheet.to_python(skip_empty_area=False)
    # A cell merged downwards, such as the date of a day's speeches, belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    for number, row in enumerate(rows, 1):
        cells = [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
        yield f"sheet {sheet.name}, row {number}", cells
