"""The tables of a web page as rows of text."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from baserate.sources.formats.html_pages import VisibleText, stream_markup
from baserate.sources.formats.text import decode
from baserate.sources.source import SourceError

MOST_CELLS = 10_000_000
"""In one page, with spans expanded."""
_WIDEST_SPAN = 1_000  # As in browsers.

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_POWER_OF_TEN = re.compile(r"(?<=\d) ?[×x*·] ?10(?:\^([-−+]?\d+)|(⁻?[⁰¹²³⁴-⁹]+))")
# "[s]" after a space is a unit, and "m²" is no footnote.
_FOOTNOTE = re.compile(r"\[(\d{1,3}|(note|nb|n|#) ?\d+|citation needed)\]|(?<=\S)\[[a-z]\]|(?<=\d)[⁰¹²³⁴-⁹]+|[†‡]")
_BREAK_BETWEEN_NUMBERS = re.compile(r"(?<=\d)\n(?=\d+(?![\d:]))")
_MARKS = re.compile(r"[\n\[^*§†‡⁰¹²³⁴-⁹]")


@dataclass(eq=False, slots=True)
class Cell:
    """A cell that spans rows or columns is the same object in each place."""

    text: str


_EMPTY = Cell("")


def read_tables(content: bytes, encoding: str = "") -> list[list[list[str]]]:
    """Each table as rows of equal length, headers included, with spans expanded and footnote marks removed.

    Empty rows are left out, as are titles and notes that span the whole table.
    """
    return [[[cell.text for cell in row] for row in grid] for grid in read_grids(content, encoding)]


def read_grids(content: bytes, encoding: str = "") -> list[list[list[Cell]]]:
    """As `read_tables`, but it can be seen which places one cell spans."""
    page = _Page()
    stream_markup(decode(content, encoding), page)
    grids = (
        [row + [_EMPTY] * (table.width - len(row)) for row in table.rows if _holds_data(row, table.width)]
        for table in page.tables
    )
    return list(filter(None, grids))


@dataclass(slots=True)
class _Table:
    """A table that is being read. A new cell or row ends the one before it, whether or not that has an end tag."""

    rows: list[list[Cell]] = field(default_factory=list)
    width: int = 0
    row: list[Cell] | None = None
    cell: Cell = _EMPTY
    text: VisibleText | None = None
    hanging: dict[int, tuple[Cell, float]] = field(default_factory=dict)
    """By column, a cell from above and the last row that it covers."""

    def start_cell(self, attributes: Mapping[str, str]) -> None:
        self.end_cell()
        row = self.row = self.row or []
        while self.hanging and (above := self._above(len(row))):
            row.append(above)
        self.cell, self.text = Cell(""), VisibleText()
        row.append(self.cell)
        if attributes and len(row) < MOST_CELLS:
            across, down = (
                min(_span(attributes, "colspan") or 1, _WIDEST_SPAN),
                _span(attributes, "rowspan") or math.inf,
            )
            row += [self.cell] * (across - 1)
            if down > 1:
                self.hanging |= dict.fromkeys(
                    range(len(row) - across, len(row)), (self.cell, len(self.rows) + down - 1)
                )

    def end_cell(self) -> None:
        if self.text:
            self.cell.text, self.text = _without_marks(self.text.close()), None

    def end_row(self) -> int:
        """Returns how many places the table has grown by."""
        self.end_cell()
        if self.row is None:
            return 0
        row, self.row, before = self.row, None, self.width * len(self.rows)
        if row and self.hanging:
            self.hanging = {column: held for column, held in self.hanging.items() if held[1] >= len(self.rows)}
            row += [self._above(column) or _EMPTY for column in range(len(row), max(self.hanging, default=0) + 1)]
        self.rows.append(row)
        self.width = max(self.width, len(row))
        return self.width * len(self.rows) - before

    def _above(self, column: int) -> Cell | None:
        cell, last = self.hanging.get(column, (None, -1))
        return cell if last >= len(self.rows) else None


class _Page:
    """Takes a parser's events. The text of a cell includes that of a table directly inside it."""

    def __init__(self) -> None:
        self.tables: list[_Table] = []
        self._open = [_Table()]
        self._outer_text: VisibleText | None = None
        self._room = MOST_CELLS

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        table = self._open[-1]
        if self._outer_text:
            self._outer_text.start(tag, attributes)
        if tag in ("td", "th"):
            table.start_cell(attributes)
        elif tag == "tr":
            self._end_row(table)
            table.row = []
        elif tag == "table":
            self.tables.append(_Table())
            self._open.append(self.tables[-1])
            self._outer_text = table.text
        elif table.text:
            table.text.start(tag, attributes)

    def end(self, tag: str) -> None:
        table = self._open[-1]
        if self._outer_text:
            self._outer_text.end(tag)
        if tag in ("td", "th"):
            table.end_cell()
        elif tag in ("thead", "tbody", "tfoot", "table"):
            self._end_row(table)
            table.hanging = {}  # A span ends with its head, body or foot.
            if tag == "table":
                self._open.pop()
                self._outer_text = self._open[-2].text if len(self._open) > 1 else None
        elif table.text:
            table.text.end(tag)

    def data(self, text: str) -> None:
        if own := self._open[-1].text:
            own.data(text)
        if self._outer_text:
            self._outer_text.data(text)

    def close(self) -> None:
        for table in self._open:
            self._end_row(table)

    def _end_row(self, table: _Table) -> None:
        # Spans cost no bytes, so each place that one covers counts ten times.
        self._room -= table.end_row() + 9 * len(table.hanging)
        if self._room < 0:
            raise SourceError(f"The page's tables hold over {MOST_CELLS:,} cells. Export the data as CSV instead.")


def _span(attributes: Mapping[str, str], name: str) -> int:
    digits = name in attributes and re.match(r"\s*(\d{1,9})", attributes[name])
    return int(digits[1]) if digits else 1


def _without_marks(text: str) -> str:
    if not _MARKS.search(text):
        return text
    # "100<br>200" must not read as 100 200, with a space between the thousands.
    text = _BREAK_BETWEEN_NUMBERS.sub("; ", text)
    text = _POWER_OF_TEN.sub(lambda power: "e" + (power[1] or power[2]).translate(_RAISED), text)
    return " ".join(_FOOTNOTE.sub("", text).split()).rstrip("*§ ")


def _holds_data(row: list[Cell], width: int) -> bool:
    is_banner = len(row) > max(width // 2, 1) and row[0] is row[-1]
    return not is_banner and any(cell.text for cell in row)
