"""The result of a SQL query, as one Parquet document."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from baserate.priors.errors import InputError
from baserate.sources.fetching import limits
from baserate.sources.fetching.addresses import is_local, local_path, redact
from baserate.sources.fetching.databases import connect
from baserate.sources.formats.typed_cells import column_of
from baserate.sources.source import Document, Get, SourceError
from baserate.sources.values.table import unique_names

FETCHED_ROWS = 20_000
BATCH_ROWS = 500
"""Turned into columns at once. More would outlive a garbage collection, which doubles the time."""
MOST_RESULT_BYTES = 2048 * limits.MEBIBYTE

_QUERY = b"baserate query"


def collect_query(query: str, _: Get, addresses: Sequence[str]) -> list[Document]:
    """The query's result from each database. A path stands for a SQLite file."""
    return [Document(redact(address), _parquet(query, address)) for address in addresses]


def check_query(query: str, documents: Sequence[Document]) -> None:
    """A snapshot outlives an edit of the catalogue, and must not pass for the result of the new query."""
    for document in documents:
        is_parquet = document.content.startswith(b"PAR1")
        stored = pq.read_schema(pa.BufferReader(document.content)).metadata if is_parquet else None
        if (stored or {}).get(_QUERY) != query.encode():
            raise SourceError(f"The snapshot of {document.address} is of another query. Refresh without --offline.")


def _parquet(query: str, address: str) -> bytes:
    batches, size = [], 0
    url = f"sqlite:///{local_path(address)}" if is_local(address) else address
    with connect(url, read_only=True) as connection:
        # The text goes to the database as it is written: a colon or a percent sign in it marks no parameter.
        options = {"no_parameters": True, "stream_results": True, "max_row_buffer": FETCHED_ROWS}
        result = connection.exec_driver_sql(query, execution_options=options)
        if not result.returns_rows:
            raise InputError("--query gives no table. Write a SELECT.")
        names = unique_names(list(result.keys()))
        remaining = iter(result)
        while rows := list(islice(remaining, BATCH_ROWS)):
            batches.append([_column(cells) for cells in zip(*rows, strict=True)])
            size += sum(column.nbytes for column in batches[-1])
            if size > MOST_RESULT_BYTES:
                raise InputError(
                    f"The query gives more than {MOST_RESULT_BYTES / limits.MEBIBYTE:,.0f} MiB, which is the limit. "
                    "Select only the columns and rows that the prior needs."
                )
    if not batches:
        raise InputError(f"The query gives no rows from {redact(address)}. Check its conditions.")
    columns = [_joined(parts) for parts in zip(*batches, strict=True)]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, names=names, metadata={_QUERY: query}), sink, compression="zstd")
    return bytes(sink.getvalue())


def _column(cells: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds:
        return pa.nulls(len(cells))
    if kinds == {str}:
        return pa.array(cells, pa.large_string())
    if kinds == {datetime}:
        column = column_of(cells)
        return column.cast(pa.timestamp("us", UTC)) if getattr(column.type, "tz", None) else column
    if Decimal in kinds:
        cells = [_number(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    if dict in kinds:
        cells = [json.dumps(cell) if isinstance(cell, dict) else cell for cell in cells]
    return column_of(cells)


def _number(amount: Decimal) -> int | float:
    """A whole number may be a key, with more digits than a float has."""
    return int(amount) if amount.is_finite() and amount == amount.to_integral_value() else float(amount)


def _joined(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    """A column's batches in one type. A batch may have had only gaps or whole numbers, and SQLite mixes all kinds."""
    kinds = {part.type for part in parts} - {pa.null()}
    if len(kinds) == 1:
        kind = kinds.pop()
    elif kinds == {pa.int64(), pa.float64()}:
        kind = pa.float64()
    else:
        kind = pa.large_string()
    return pa.chunked_array([part.cast(kind, safe=False) for part in parts], kind)
