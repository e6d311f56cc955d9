"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baserate.priors.errors import InputError
from baserate.sources.formats.headers import missing_column
from baserate.sources.formats.typed_cells import flattened
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, matching_names

BATCH_ROWS = 500_000


def is_parquet(document: Document) -> bool:
    return document.content.startswith(b"PAR1")


def parquet_rows(document: Document) -> int:
    return int(_open(document).metadata.num_rows)


def parquet_batches(
    document: Document, needs: Sequence[str] | None, notation: Notation, all_columns: bool = False
) -> Iterator[Table]:
    """The needed columns, or all of them. A field of a struct is a column with a dotted name."""
    file, notation = _open(document), notation.for_typed_numbers()
    empty = flattened(file.schema_arrow.empty_table(), needs or ())
    found = [matching_names(empty.column_names, need) for need in needs or ()]
    if not all(found):
        raise missing_column(document.address, [empty.column_names], needs or ())
    columns, before = list(dict.fromkeys(name for names in found for name in names)) or None, 0
    try:
        for batch in file.iter_batches(BATCH_ROWS, columns=None if all_columns else columns, use_threads=False):
            yield _table(document.address, flattened(pa.Table.from_batches([batch]), needs or ()), before, notation)
            before += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(document, error) from None
    if not before:
        yield _table(document.address, empty, 0, notation)


def _open(document: Document) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(pa.BufferReader(document.content), pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(document, error) from None


def _damaged(document: Document, error: Exception) -> InputError:
    return InputError(f"Cannot read {document.address} as Parquet: {error} Export it again.")


def _table(address: str, data: pa.Table, before: int, notation: Notation) -> Table:
    return Table(address, data, notation, lambda row: f"{address}, row {before + row + 1}", np.zeros(len(data), bool))
