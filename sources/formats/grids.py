"""From rows of cells to a table: find the header, and leave out the rows that are not data."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from baserate.priors.errors import InputError, unknown_name
from baserate.sources.formats.clutter import data_rows
from baserate.sources.values.cells import starts_with_number
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, name_key, unique_names

HEADER_WITHIN = 200

Row = Sequence[Any]


class Header(NamedTuple):
    names: list[str]
    first_row: int
    """Of the data."""

    @property
    def width(self) -> int:
        return sum(1 for name in self.names if name)

    @property
    def extent(self) -> int:
        """How many columns there are, up to the last that has a name."""
        return max(number for number, name in enumerate(self.names, 1) if name)


def as_text(cell: Any) -> str:
    """A typed cell of a workbook or of JSON, spelled so that it is read back as the same thing."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds():.4f}s"
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", str(cell)):
        return f"{cell}0"  # With exactly three decimals, the point might be taken to separate thousands.
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def find_header(rows: Sequence[Row], needs: Sequence[str]) -> Header | None:
    """The widest row near the top that has every needed name. A table of bare numbers has columns 1, 2, ..."""
    texts = [[as_text(cell).strip() for cell in row] for row in rows[:HEADER_WITHIN]]
    headers = [Header(row, number + 1) for number, row in enumerate(texts) if any(row) and row[0][:3] != "```"]
    if not headers:
        return None
    usual_width = Counter(header.width for header in headers).most_common(1)[0][0]
    # Above a data frame's index the header has an empty cell.
    wide = (row for row in headers if row.width + (not row.names[0] and row.extent > 1) >= usual_width)
    top = next((row for row in wide if row.names[0][:1] != "#"), headers[0])
    positions = [str(number) for number in range(1, len(top.names) + 1)]
    if set(needs) <= set(positions) and all(starts_with_number(cell) for cell in top.names if cell):
        return Header(positions, top.first_row - 1)
    if not needs:
        return _last_title(headers, top)
    wanted = set(map(name_key, needs))
    having = [header for header in headers if wanted <= set(map(name_key, header.names))]
    if (
        not having
        and set(needs) <= set(positions)
        and all(starts_with_number(top.names[int(need) - 1]) for need in needs)
    ):
        return Header(positions, top.first_row - 1)
    return max(having, key=lambda header: header.width, default=None)


def _last_title(headers: list[Header], top: Header) -> Header:
    """Above a single column, a title is as wide as the header; the header is the last line before the numbers."""
    if top.extent > 1:
        return top
    first_number = next((index for index, header in enumerate(headers) if starts_with_number(header.names[0])), 1)
    return headers[max(first_number - 1, 0)]


def missing_column(address: str, rows: Sequence[Row], needs: Sequence[str]) -> InputError:
    """Names a column that the row most like a header lacks."""
    texts = [[as_text(cell).strip()[:80] for cell in row if as_text(cell).strip()] for row in rows]

    def likeness(names: list[str]) -> tuple[int, int]:
        words = [name_key(name) for name in names if not starts_with_number(name)]
        return sum(name_key(need) in words for need in needs), len(words)

    names = max(texts, key=likeness, default=[])
    if not names:
        return InputError(f"{address} is empty. Export it again.")
    need = next((need for need in needs if name_key(need) not in map(name_key, names)), needs[0])
    return InputError(f"{address}: {unknown_name('column', need, names)}")


def table_of_rows(
    address: str, header: Header, rows: Sequence[Row], notation: Notation, locate: Callable[[int], str]
) -> Table:
    """`rows` are those below the header. Cells that a short row lacks are empty."""
    width = header.extent
    overlong = np.array([len(row) > width and any(as_text(cell).strip() for cell in row[width:]) for row in rows], bool)
    padded = (row if len(row) == width else [*row[:width], *[""] * (width - len(row))] for row in rows)
    columns = [column_of(cells) for cells in zip(*padded, strict=True)] or [column_of([])] * width
    data = pa.table(columns, names=unique_names(header.names[:width]))
    return data_rows(Table(address, data, notation, locate, overlong), header.names)


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Numbers where every filled cell is one, else text."""
    kinds = set(map(type, cells))
    if kinds <= {str}:
        try:
            return pa.array(cells, pa.large_string())
        except UnicodeEncodeError:  # JSON can hold half of an emoji that was cut in two.
            return column_of([cell.encode(errors="replace").decode() for cell in cells])
    if kinds <= {int, float, str, type(None)} and not any(isinstance(cell, str) and cell for cell in cells):
        try:
            return pa.array(
                [None if cell == "" else cell for cell in cells], pa.float64() if float in kinds else pa.int64()
            )
        except (OverflowError, pa.ArrowInvalid):
            pass
    return column_of([as_text(cell) for cell in cells])
