"""Long files of JSON Lines, read by Arrow without making a Python object of each value."""

import json
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from baserate.sources.formats.typed_cells import column_of, flattened
from baserate.sources.values.table import matching_names

CHUNK_BYTES = 2**19
_MOST_TYPE_CHARACTERS = 50_000
"""A longer type comes from keys that differ from record to record."""


def read_json_lines(content: bytes, needs: Sequence[str]) -> pa.Table | None:
    """None unless the text is long, each line is an object, each key keeps its type, and the needed keys are there."""
    if len(content) <= CHUNK_BYTES or not content.startswith(b"{") or content.count(b"\n", 0, CHUNK_BYTES) < 2:
        return None
    schema, parts = pa.schema([]), []
    try:
        for chunk in _chunks(content):
            try:
                parts.append(_read(chunk, schema))
            except pa.ArrowInvalid:
                # Left to find the types itself, Arrow would take text for times and lose their zones.
                kind = pa.infer_type([json.loads(line) for line in chunk.split(b"\n") if line.strip()])
                schema = pa.unify_schemas([schema, pa.schema(list(kind))], promote_options="permissive")
                if len(str(pa.struct(schema))) > _MOST_TYPE_CHARACTERS:
                    return None
                parts.append(_read(chunk, schema))
        data = flattened(pa.concat_tables(parts, promote_options="permissive"), needs)
    except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError):
        return None
    if not all(matching_names(data.column_names, need) for need in needs):
        return None
    return pa.table([_plain(column) for column in data.columns], names=data.column_names).combine_chunks()


def _chunks(content: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(content):
        end = content.find(b"\n", start + CHUNK_BYTES) + 1 or len(content)
        yield content[start:end]
        start = end


def _read(chunk: bytes, schema: pa.Schema) -> pa.Table:
    return pyarrow.json.read_json(
        pa.BufferReader(pa.scalar(chunk).as_buffer()),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(chunk) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
    )


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column as the general reader of JSON gives it: lists and booleans are text."""
    if pa.types.is_boolean(column.type):
        return pc.utf8_capitalize(column.cast(pa.large_string()))
    if pa.types.is_list(column.type):
        return pa.chunked_array([column_of(chunk.to_pylist()).cast(pa.large_string()) for chunk in column.chunks])
    return column.cast(pa.large_string()) if column.type in (pa.string(), pa.null()) else column
