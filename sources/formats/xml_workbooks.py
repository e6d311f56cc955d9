"""Workbooks that are one XML document: OpenDocument's content, zipped or flat, and Excel 2003 XML."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from baserate.priors.errors import InputError
from baserate.sources.formats.text import opening_markup

MOST_CELLS = 200_000_000
MOST_CELLS_IN_A_SMALL_FILE = 3_000_000

_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"
_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
_ROOT = re.compile(rb"<(\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet|<office:document\s")
_MOST_ROWS = 2**24


class _Cell(NamedTuple):
    column: int
    value: Any
    rows_below: int
    """That it is merged with."""


def is_xml_workbook(content: bytes) -> bool:
    return bool(_ROOT.search(opening_markup(content, 4096)))


def check_cells(address: str, cells: int, xml: bytes, corner: str) -> None:
    """Refuses a sheet that would take far more memory than the cells written in its file need."""
    if cells > (limit := min(max(MOST_CELLS_IN_A_SMALL_FILE, len(xml)), MOST_CELLS)):
        raise InputError(
            f"A sheet of {address} reaches to {corner}, past the limit of {limit:,} cells for a file of its size. "
            "Delete the stray rows and columns, or save it as CSV."
        )


def read_xml_sheets(address: str, xml: bytes) -> dict[str, list[list[Any]]]:
    """The rows of each sheet, by the sheet's name. A row ends at its last filled cell."""
    from lxml import etree

    sheets: dict[str, list[list[Any]]] = {}
    rows: list[list[Any]] = []
    merged: dict[int, tuple[Any, int]] = {}
    size, tags = 0, [f"{_TABLE}table", f"{_TABLE}table-row", f"{_EXCEL}Worksheet", f"{_EXCEL}Row"]
    try:
        for _, element in etree.iterparse(io.BytesIO(xml.lstrip()), tag=tags, resolve_entities=False):
            if element.tag in tags[::2]:
                name = element.get(f"{_TABLE}name") or element.get(f"{_EXCEL}Name") or str(len(sheets) + 1)
                sheets[name], rows, merged = rows, [], {}
                continue
            skipped = int(element.get(f"{_EXCEL}Index", 0)) - 1 - len(rows)
            rows += [[]] * min(skipped, _MOST_ROWS - len(rows))
            cells = {column: value for column, (value, last) in merged.items() if last >= len(rows)}
            for cell in _excel_cells(element) if element.tag == tags[3] else _open_document_cells(element):
                cells[cell.column] = cell.value
                if cell.rows_below:
                    merged[cell.column] = (cell.value, len(rows) + cell.rows_below)
            width = max(cells, default=-1) + 1
            repeats = max(int(element.get(f"{_TABLE}number-rows-repeated", 1)), 1)
            size += width * repeats
            check_cells(address, size, xml, f"row {len(rows) + repeats:,}, column {width:,}")
            rows += [[cells.get(column, "") for column in range(width)]] * min(repeats, _MOST_ROWS - len(rows))
            element.clear()
    except InputError:
        raise
    except (etree.XMLSyntaxError, ValueError) as error:
        raise InputError(f"Cannot open {address} as a workbook: {error}. Save it again as .xlsx.") from None
    return sheets


def _open_document_cells(row: Any) -> Iterator[_Cell]:
    column = 0
    for cell in row:
        repeats = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), 2**14)
        if (value := _open_document_value(cell)) != "":
            below = int(cell.get(f"{_TABLE}number-rows-spanned", 1)) - 1
            yield from (_Cell(place, value, below) for place in range(column, min(column + repeats, 2**14)))
        column += repeats


def _open_document_value(cell: Any) -> Any:
    import isodate

    kind = cell.get(f"{_OFFICE}value-type")
    with suppress(ValueError, TypeError, OverflowError):
        if kind in ("float", "percentage", "currency"):
            return float(cell.get(f"{_OFFICE}value"))
        if kind == "date":
            return datetime.fromisoformat(cell.get(f"{_OFFICE}date-value"))
        if kind == "time":
            return isodate.parse_duration(cell.get(f"{_OFFICE}time-value") or "")
        if kind == "boolean":
            return cell.get(f"{_OFFICE}boolean-value") == "true"
    for space in cell.iter(f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        space.text = " "
    return "\n".join("".join(line.itertext()) for line in cell.iterchildren(f"{_TEXT}p"))


def _excel_cells(row: Any) -> Iterator[_Cell]:
    column = 0
    for cell in row.iterchildren(f"{_EXCEL}Cell"):
        column = int(cell.get(f"{_EXCEL}Index", column + 1)) - 1
        for data in cell.iterchildren(f"{_EXCEL}Data"):
            value = _excel_value(data.get(f"{_EXCEL}Type"), "".join(data.itertext()))
            yield _Cell(column, value, int(cell.get(f"{_EXCEL}MergeDown", 0)))
        column += 1 + int(cell.get(f"{_EXCEL}MergeAcross", 0))


def _excel_value(kind: str, text: str) -> Any:
    with suppress(ValueError):
        if kind == "Number":
            return float(text)
        if kind == "DateTime":
            moment = datetime.fromisoformat(text)
            # A duration or a time of day is written as a date that counts from the end of 1899.
            elapsed = moment.replace(tzinfo=None) - datetime(1899, 12, 31)
            return elapsed if timedelta() <= elapsed < timedelta(1) else moment
    return text == "1" if kind == "Boolean" else text
