"""The sheets of an Excel or OpenDocument workbook, as rows of typed cells."""

import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from baserate.priors.errors import InputError
from baserate.sources.source import Document

MOST_CELLS = 200_000_000

_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def is_workbook(document: Document) -> bool:
    return document.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(document: Document) -> dict[str, list[list[Any]]]:
    try:
        if document.content.startswith(b"PK"):
            _refuse_vast_sheets(document)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(document.content))
        can_merge = b"opendocument" not in document.content[:100]
        return {
            f"sheet {name}": _rows(workbook.get_sheet_by_name(name, load_merged_cells=can_merge))
            for name in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open {document.address} as a workbook: {error}. Save it again as .xlsx.") from None


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    # A label merged down several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _refuse_vast_sheets(document: Document) -> None:
    """A sheet is held as a full rectangle, so one stray cell in its far corner would take all memory."""
    with zipfile.ZipFile(io.BytesIO(document.content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
                if columns * int(extent[2]) > MOST_CELLS:
                    raise InputError(
                        f"A sheet of {document.address} reaches to {extent[1].decode()}{extent[2].decode()}, past "
                        f"the limit of {MOST_CELLS:,} cells. Delete the stray rows and columns, or save it as CSV."
                    )
