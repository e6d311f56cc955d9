"""The tables of a web page as rows of text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from baserate.sources.formats.html_pages import follow_next_pages, is_html, parse_page, visible_text
from baserate.sources.source import SourceError

if TYPE_CHECKING:
    from bs4 import Tag

__all__ = ["Cell", "follow_next_pages", "is_html", "read_grids", "read_tables"]

MOST_CELLS = 10_000_000
"""In one page, with spans expanded."""
_WIDEST_SPAN = 1_000  # As in browsers.

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_POWER_OF_TEN = re.compile(r"(?<=\d) ?[×x*·] ?10(?:\^([-−+]?\d+)|(⁻?[⁰¹²³⁴-⁹]+))")
# "[s]" after a space is a unit, and "m²" is no footnote.
_FOOTNOTE = re.compile(r"\[(\d{1,3}|(note|nb|n|#) ?\d+|citation needed)\]|(?<=\S)\[[a-z]\]|(?<=\d)[⁰¹²³⁴-⁹]+|[†‡]")
_BREAK_BETWEEN_NUMBERS = re.compile(r"(?<=\d)\n(?=\d+(?![\d:]))")


@dataclass(frozen=True, eq=False, slots=True)
class Cell:
    """A cell that spans rows or columns is the same object in each place."""

    text: str


_EMPTY = Cell("")


def read_tables(content: bytes) -> list[list[list[str]]]:
    """Each table as rows of equal length, headers included, with spans expanded and footnote marks removed.

    Empty rows are left out, as are titles and notes that span the whole table.
    """
    return [[[cell.text for cell in row] for row in grid] for grid in read_grids(content)]


def read_grids(content: bytes) -> list[list[list[Cell]]]:
    grids, room = [], MOST_CELLS
    for table in parse_page(content, only=["table"]).find_all("table"):
        rows = _expand(list(_own(table, ("tr",))), room)
        width = max(map(len, rows), default=0)
        room -= width * len(rows)
        padded = [row + [_EMPTY] * (width - len(row)) for row in rows if _holds_data(row, width)]
        if padded:
            grids.append(padded)
    return grids


def _own(parent: Tag, names: tuple[str, ...]) -> Iterator[Tag]:
    """The rows of a table or the cells of a row: through any wrapper, but not those of an inner table."""
    from bs4 import Tag

    ahead = parent.contents[::-1]
    while ahead:
        node = ahead.pop()
        if not isinstance(node, Tag):
            continue
        if node.name in names:
            yield node
        # Where end tags are missing, a row or cell ends up inside the one before it.
        if node.name != "table" and (node.name != "tr" or "tr" in names):
            ahead += node.contents[::-1]


def _expand(rows: list[Tag], room: int) -> list[list[Cell]]:
    grid: list[list[Cell]] = []
    hanging: dict[int, tuple[Cell, int]] = {}
    """By column, a cell from above and the last row that it covers."""
    width = 0
    for number, row in enumerate(rows):
        if number and _section(row) is not _section(rows[number - 1]):
            hanging = {}
        hanging = {column: held for column, held in hanging.items() if held[1] >= number}
        cells = {column: cell for column, (cell, _) in hanging.items()}
        column = 0
        for tag in _own(row, ("td", "th")):
            while column in cells:
                column += 1
            cell, down = Cell(_cell_text(tag)), _span(tag, "rowspan") or len(rows)
            across = range(column, column + min(_span(tag, "colspan") or 1, _WIDEST_SPAN))
            width, column = max(width, across.stop), across.stop
            if width * len(rows) > room:
                raise SourceError(f"The page's tables hold over {MOST_CELLS:,} cells. Export the data as CSV instead.")
            for covered in across:
                cells[covered] = cell
                if down > 1:
                    hanging[covered] = (cell, number + down - 1)
        grid.append([cells.get(place, _EMPTY) for place in range(max(cells) + 1)] if column else [])
    return grid


def _section(row: Tag) -> Tag | None:
    """A span ends with its head, body or foot."""
    return row.parent if row.parent and row.parent.name in ("thead", "tbody", "tfoot") else None


def _span(tag: Tag, name: str) -> int:
    digits = name in tag.attrs and re.match(r"\s*(\d{1,9})", str(tag[name]))
    return int(digits[1]) if digits else 1


def _cell_text(tag: Tag) -> str:
    # "100<br>200" must not read as 100 200, with a space between the thousands.
    text = _BREAK_BETWEEN_NUMBERS.sub("; ", visible_text(tag))
    text = _POWER_OF_TEN.sub(lambda power: "e" + (power[1] or power[2]).translate(_RAISED), text)
    return " ".join(_FOOTNOTE.sub("", text).split()).rstrip("*§ ")


def _holds_data(row: list[Cell], width: int) -> bool:
    is_banner = len(row) > max(width // 2, 1) and row[0] is row[-1]
    return not is_banner and any(cell.text for cell in row)
