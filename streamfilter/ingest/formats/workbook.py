"""XLSX, XLS and ODS workbooks. Every visible sheet that has the needed columns is read."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS, MB, read_whole
from streamfilter.ingest.markup import any_namespace, discard, elements, line_of, name_of
from streamfilter.ingest.sources import Source
from streamfilter.ingest.tables import Cells, NoHeader, table_records

_Merged = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged area's first cell, and of its last."""
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_REPEATED = _TABLE + "number-%s-repeated"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,100}?r="([A-Z]{1,3})(\d{1,10})"[^>/]{0,100}>')


def records(source: Source, context: Context) -> Iterator[Row]:
    content = io.BytesIO(read_whole(source.stream, MAX_FILE_BYTES))
    spans: dict[str, list[_Merged]] | None = None  # calamine lists merged cells in XLSX and XLS alone
    if source.head.startswith(b"PK"):
        with zipfile.ZipFile(content) as package:
            _check_extent(package)
            if "content.xml" in package.namelist():
                spans = _read_ods_layout(package)
    without_header: dict[str, str] = {}
    found = False
    try:
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for sheet in workbook.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                context.report.skip(source.at(f"sheet {sheet.name}"), "a hidden sheet")
            elif sheet.typ == SheetTypeEnum.WorkSheet:
                loaded = workbook.get_sheet_by_name(sheet.name, load_merged_cells=spans is None)
                cells = _rows(loaded, loaded.merged_cell_ranges or [] if spans is None else spans.get(sheet.name, []))
                try:
                    for row in table_records(cells, source, context):
                        found = True
                        yield row
                except NoHeader as error:
                    without_header[sheet.name] = str(error)
    except BaseException as error:
        # A panic in calamine's Rust code is not an `Exception`, and its class cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise RecordError(f"the workbook cannot be read: {error}") from None
    for name, reason in without_header.items():
        (context.report.skip if found else context.report.refuse)(source.at(f"sheet {name}"), reason)


documents = interventions = roster = records


def _check_extent(package: zipfile.ZipFile) -> None:
    """Refuse an XLSX sheet that spans too many cells: calamine allocates them all, even for one far cell."""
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


def _read_ods_layout(package: zipfile.ZipFile) -> dict[str, list[_Merged]]:
    """Each sheet's merged cells. Refuses rows or cells that repeat too often, since calamine makes every copy."""
    spans: dict[str, list[_Merged]] = {}
    merged: list[_Merged] = []
    cells = characters = row = height = width = 0
    with package.open("content.xml") as stream:
        for element in elements(stream, any_namespace("table table-row")):
            if name_of(element) == "table":
                cells, row, height, width = cells + height * width, 0, 0, 0
                spans[element.get(_TABLE + "name")], merged = merged, []
            else:
                rows, column = abs(int(element.get(_REPEATED % "rows", 1))), 0
                row += rows
                for cell in element:
                    if (down := int(cell.get(_TABLE + "number-rows-spanned", 1))) > 1:
                        merged.append(((row - 1, column), (row + down - 2, column)))
                    column += (columns := abs(int(cell.get(_REPEATED % "columns", 1))))
                    if len(cell) or any("value" in name for name in cell.attrib):
                        height, width = row, max(width, column)
                        characters += rows * columns * (len(line_of(cell)) + max(map(len, cell.values()), default=0))
            if cells + height * width > MAX_SHEET_CELLS or characters > MAX_FILE_BYTES:
                raise RecordError(
                    f"it is over the limit of {MAX_SHEET_CELLS:,} cells or {MAX_FILE_BYTES // MB} MB of text"
                )
            discard(element)
    return spans


def _rows(sheet: CalamineSheet, merged: list[_Merged]) -> Iterator[Cells]:
    rows = sheet.to_python(skip_empty_area=False)
    # A cell merged downwards, such as the date of a day's speeches, belongs to each of its rows.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    for number, row in enumerate(rows, 1):
        cells = [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
        yield f"sheet {sheet.name}, row {number}", cells
