"""From Python values, as workbooks, JSON and frames hold them, to Arrow columns that keep their type."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.sources.formats.text import as_text
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, matching_names, unique_names

_ARROW_TYPES = (
    ({int}, pa.int64()),
    ({int, float}, pa.float64()),
    ({date}, pa.date32()),
    ({time}, pa.time64("us")),
    ({timedelta}, pa.duration("us")),
)


def column_of(cells: Sequence[Any]) -> pa.Array:
    """A column of the type that the filled cells share. Where they share none, as with numbers among words, text.

    Booleans are the text True and False, which is what their groups are called.
    """
    if set(map(type, cells)) == {str}:
        try:
            return pa.array(cells, pa.large_string())
        except UnicodeEncodeError:  # JSON can hold half of an emoji that was cut in two.
            return column_of([cell.encode(errors="replace").decode() for cell in cells])
    values = [None if cell == "" else cell for cell in cells] if "" in cells else cells
    with suppress(OverflowError, pa.ArrowInvalid):
        if (typed := _typed(values, set(map(type, values)) - {type(None)})) is not None:
            return typed
    return column_of([as_text(cell) for cell in cells])


def _typed(values: Sequence[Any], kinds: set[type]) -> pa.Array | None:
    if datetime in kinds and kinds <= {date, datetime}:
        times = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        return pa.array(times) if len({bool(value.tzinfo) for value in times if value}) == 1 else None
    column = next((pa.array(values, kind) for allowed, kind in _ARROW_TYPES if kinds <= allowed), None)
    if column is not None and float in kinds:
        # A workbook holds whole numbers as floats, and a long key would be spelled 1.2e+12.
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column


def typed_table(address: str, data: pa.Table, notation: Notation, row_word: str = "row", first: int = 1) -> Table:
    """A table whose numbers have decimal points, and whose rows are cited by counting from `first`."""
    overlong, notation = np.zeros(len(data), bool), notation.for_typed_numbers()
    return Table(address, data, notation, lambda row: f"{address}, {row_word} {first + row}", overlong)


def flattened(data: pa.Table, needs: Sequence[str] = ()) -> pa.Table:
    """With a dotted column for each field of a struct. A struct that is itself needed is also kept, as text."""
    while structs := [field.name for field in data.schema if pa.types.is_struct(field.type)]:
        needed = {name: column_of(data[name].to_pylist()) for need in needs for name in matching_names(structs, need)}
        data = data.flatten()
        for name, column in needed.items():
            data = data.append_column(name, column)
    return data.rename_columns(unique_names(data.column_names))
