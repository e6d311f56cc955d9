"""From the rows of a sheet, a page's table or a JSON list of lists to a table."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from baserate.sources.formats.clutter import find_clutter
from baserate.sources.formats.headers import Row, find_header
from baserate.sources.formats.typed_cells import column_of
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, unique_names


def table_of_rows(
    address: str, rows: Sequence[Row], needs: Sequence[str], notation: Notation, row_word: str = "row"
) -> Table | None:
    """The table under the header that has the needed names, if there is one. Cells to its right are remarks."""
    header = find_header(rows, needs)
    if not header:
        return None
    names = unique_names(header.names[: header.width])
    numbers = [number for number in range(header.first_row, len(rows)) if rows[number]]
    # The names make sure that there is a column for each.
    columns = zip_longest(names, *(rows[number] for number in numbers), fillvalue="")
    cells = {name: column[1:] for name, column in zip(names, columns, strict=False)}
    data = pa.table({name: column_of(column) for name, column in cells.items()})
    overlong = np.zeros(len(data), bool)
    table = Table(address, data, notation, lambda row: f"{address}, {row_word} {numbers[row] + 1}", overlong)
    clutter, dropped = find_clutter(table, header.names)
    if clutter.any():
        kept = np.flatnonzero(~clutter)
        # A repeated header or a word in a row of totals is no reason for the column to be text.
        data = pa.table({name: column_of([column[row] for row in kept.tolist()]) for name, column in cells.items()})
        table = replace(table.take(kept), data=data)
    return replace(table, dropped=dropped)
