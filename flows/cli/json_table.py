"""An Arrow table as a JSON list of rows, written column by column, since a Python object for each cell is slow."""

import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from baserate.flows.cli.output import jsonable

_ROWS_AT_ONCE = 10_000
_NEEDS_ESCAPES = r"[^ !#-\[\]-~]"


def json_pieces(table: pa.Table) -> Iterator[bytes]:
    """The text in pieces, with a line for each row. Its values are those that `print_rows` would give."""
    keys = [f"{', ' if place else '  {'}{json.dumps(name)}: " for place, name in enumerate(table.column_names)]
    yield b"["
    for first in range(0, len(table), _ROWS_AT_ONCE):
        cells = [
            _cells(column.combine_chunks()).fill_null("null") for column in table.slice(first, _ROWS_AT_ONCE).columns
        ]
        lines = pc.binary_join_element_wise(*(part for pair in zip(keys, cells, strict=True) for part in pair), "}", "")
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), ",\n")[0]
        yield (b",\n" if first else b"\n") + text.as_buffer().to_pybytes()
    yield b"\n]\n"


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind):
        return column.cast(pa.string())
    if pa.types.is_float64(kind):
        text = pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
        return pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), _between("", text, ".0"), text)
    if pa.types.is_timestamp(kind) and kind.unit == "s" and kind.tz in (None, "UTC"):
        text = pc.binary_replace_slice(column.view(pa.timestamp("s")).cast(pa.string()), 10, 11, "T")
        return _between('"', text, '+00:00"' if kind.tz else '"')
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        text = column.cast(pa.string())
        special = pc.match_substring_regex(text, _NEEDS_ESCAPES).fill_null(False)
        return pc.replace_with_mask(_between('"', text, '"'), special, _one_by_one(text.filter(special)))
    return _one_by_one(column)


def _between(before: str, text: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(before, text, after, "")


def _one_by_one(column: pa.Array) -> pa.Array:
    encode = json.JSONEncoder(default=str).encode
    return pa.array([encode(jsonable(value)) for value in column.to_pylist()], pa.string())
