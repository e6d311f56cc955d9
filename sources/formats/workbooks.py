"""The sheets of an Excel or OpenDocument workbook, as rows of typed cells."""

import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from baserate.priors.errors import InputError
from baserate.sources.fetching.compression import ZIP
from baserate.sources.formats.xml_workbooks import check_cells, is_xml_workbook, read_xml_sheets
from baserate.sources.source import Document

_FILLED_CELL = re.compile(rb'[<:]c (?:[^<>]*? )?r="([A-Z]{1,3}\d{1,10})"[^<>]*+(?<!/)>(?!</)')


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, b"\xd0\xcf\x11\xe0")) or is_xml_workbook(content)


def read_sheets(document: Document) -> dict[str, list[list[Any]]]:
    """The rows of each sheet, by the sheet's name. A label merged down several rows is in each of them."""
    address, content = document.address, document.content
    if is_xml_workbook(content):
        return read_xml_sheets(address, content)
    try:
        if content.startswith(ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if "content.xml" in archive.namelist():
                    return read_xml_sheets(address, archive.read("content.xml"))
                for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
                    _check_rectangle(address, archive.read(name))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {name: _rows(workbook.get_sheet_by_name(name, load_merged_cells=True)) for name in workbook.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open {address} as a workbook: {error}. Save it again as .xlsx.") from None


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # #REF! and its kind must not read as empty: an empty end time means that the row is still open.
    for row in rows:
        if CellError in map(type, row):
            row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _check_rectangle(address: str, sheet: bytes) -> None:
    """calamine holds a sheet as a full rectangle, so one stray cell in a far corner would take all memory."""
    places = _FILLED_CELL.findall(sheet) or [b"A1"]
    letters = max({place.rstrip(b"0123456789") for place in places}, key=lambda name: (len(name), name))
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    rows = int(re.sub(rb"\D", b"", places[-1]))
    check_cells(address, columns * rows, sheet, f"{letters.decode()}{rows}")
