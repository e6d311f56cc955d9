"""The sheets of an Excel or OpenDocument workbook, as rows of typed cells."""

import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from baserate.priors.errors import InputError
from baserate.sources.source import Document

MOST_CELLS = 200_000_000

_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c(?: [^<>]*?)?) t="e"')
_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def is_workbook(document: Document) -> bool:
    return document.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(document: Document) -> dict[str, list[list[Any]]]:
    try:
        content = document.content
        if content.startswith(b"PK"):
            _refuse_vast_sheets(document)
            content = _errors_as_text(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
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


def _errors_as_text(content: bytes) -> bytes:
    """calamine reads #REF! and its kind as empty, and an empty end time would mean that the row is still open."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        faulty = {name for name in sheets if b' t="e"' in archive.read(name)}
        if not faulty:
            return content
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as mended:
            for name in archive.namelist():
                part = archive.read(name)
                mended.writestr(name, _ERROR_CELL.sub(rb'\1 t="str"', part) if name in faulty else part)
    return copy.getvalue()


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
