"""Parquet, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baserate.priors.arrays import Ints
from baserate.priors.errors import InputError
from baserate.sources.formats.headers import missing_column
from baserate.sources.formats.typed_cells import flattened, typed_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, matching_names

BATCH_ROWS = 500_000
MOST_OWN_BYTES = 2**28
"""Of the other columns that are fetched for some rows of a long file."""


def is_parquet(document: Document) -> bool:
    return document.content.startswith(b"PAR1")


def parquet_rows(document: Document) -> int:
    with _opened(document) as file:
        return int(file.metadata.num_rows)


def read_parquet(document: Document, needs: Sequence[str], notation: Notation) -> Table:
    """All rows and columns. A field of a struct is a column with a dotted name."""
    with _opened(document) as file:
        _names_in(file, document.address, needs)
        return typed_table(document.address, flattened(file.read(use_threads=False), needs), notation)


def parquet_batches(
    documents: Sequence[Document], needs: Sequence[str], notation: Notation, is_useful: Callable[[str], bool]
) -> Iterator[Table]:
    """The needed and the useful columns, a batch of rows at a time. With no needs, all columns."""
    for document in documents:
        with _opened(document) as file:
            useful = filter(is_useful, file.schema_arrow.names) if needs else ()
            before, columns = 0, list(dict.fromkeys([*_names_in(file, document.address, needs), *useful])) or None
            for batch in filter(len, file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)):
                data = flattened(pa.Table.from_batches([batch]), needs)
                yield typed_table(document.address, data, notation, first=before + 1)
                before += len(batch)


def with_other_columns(rows: pa.Table, positions: Ints, documents: Sequence[Document]) -> pa.Table:
    """Adds to the rows at these rising positions as many of the files' other columns as MOST_OWN_BYTES holds.

    Only the row groups that hold one of the rows are decoded, a column at a time.
    """
    groups, start = [], 0
    for document in documents:
        with _opened(document) as file:
            for group in range(file.num_row_groups):
                end = start + file.metadata.row_group(group).num_rows
                if len(inside := positions[slice(*np.searchsorted(positions, [start, end]))] - start):
                    groups.append((document, file, group, inside))
                start = end
    with _opened(documents[0]) as file:
        order = flattened(file.schema_arrow.empty_table()).column_names
    columns, room = {name: rows[name] for name in rows.column_names}, MOST_OWN_BYTES
    for name in (name for name in order if name not in columns and groups):
        pieces = [_cells_at(*group, name) for group in groups]
        if (room := room - sum(piece.nbytes for piece in pieces)) < 0:
            break
        with suppress(pa.ArrowException):  # The files disagree on its type.
            columns[name] = pa.concat_tables(pieces, promote_options="permissive")[name]
    return pa.table({name: columns[name] for name in [*order, *columns] if name in columns})


def _cells_at(document: Document, file: pq.ParquetFile, group: int, rows: Ints, name: str) -> pa.Table:
    with _damage_named(document):
        data = flattened(file.read_row_group(group, [name], use_threads=False))
    return data.select([name]).take(rows) if name in data.column_names else pa.table({name: pa.nulls(len(rows))})


def _names_in(file: pq.ParquetFile, address: str, needs: Sequence[str]) -> list[str]:
    """The needed names as the file spells them."""
    names = flattened(file.schema_arrow.empty_table(), needs).column_names
    found = [matching_names(names, need) for need in needs]
    if not all(found):
        raise missing_column(address, [names], needs)
    return list(dict.fromkeys(name for spellings in found for name in spellings))


@contextmanager
def _opened(document: Document) -> Iterator[pq.ParquetFile]:
    with _damage_named(document):
        yield pq.ParquetFile(pa.BufferReader(document.content), pre_buffer=False)


@contextmanager
def _damage_named(document: Document) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {document.address} as Parquet: {error} Export it again.") from None
