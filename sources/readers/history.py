"""The rows of earlier exports, as one more document that is read with the latest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baserate.priors.arrays import Floats
from baserate.sources.source import Document
from baserate.sources.values.table import Table, concatenate, name_key

HISTORY = "the history of earlier exports"
"""The address of that document."""
_LAST_SEEN, _SEPARATOR = "baserate: last seen", "baserate: separator"


def without_history(documents: Sequence[Document]) -> list[Document]:
    return [document for document in documents if document.address != HISTORY]


def history_of(table: Table, seen: Floats) -> bytes:
    """Parquet of the rows as they were written, each with its last sighting and its file's separator."""
    separators = np.full(len(table), table.notation.separator) if table.separators is None else table.separators
    data = table.data.append_column(_LAST_SEEN, [seen]).append_column(_SEPARATOR, [pa.array(separators, pa.string())])
    sink = pa.BufferOutputStream()
    pq.write_table(data, sink, compression="zstd")
    return bytes(sink.getvalue())


def with_history(table: Table, documents: Sequence[Document]) -> Table:
    """The table, followed by the rows of the history among the documents, in the columns that the table still has."""
    content = next((document.content for document in documents if document.address == HISTORY), None)
    if content is None:
        return table
    data = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False)
    wanted = set(map(name_key, [*table.names, _LAST_SEEN]))
    rows = data.select([name for name in data.column_names if name_key(name) in wanted])
    earlier = Table(HISTORY, rows, table.notation, lambda row: f"{HISTORY}, row {row + 1}", np.zeros(len(rows), bool))
    own = np.full(len(table), table.notation.separator) if table.separators is None else table.separators
    separators = np.append(own, data[_SEPARATOR].to_numpy().astype(str))
    files = np.zeros(len(table), np.intp) if table.files is None else table.files
    return replace(
        concatenate([table, earlier], (), table.address),
        separators=separators if (separators != table.notation.separator).any() else None,
        files=np.append(files, np.full(len(rows), files.max() + 1)),
    )


def split_history(table: Table) -> tuple[Table, Floats]:
    """The user's own columns; and when each row of the history was last seen, with NaN for the other rows."""
    if _LAST_SEEN not in table.names:
        return table, np.full(len(table), np.nan)
    return replace(table, data=table.data.drop_columns(_LAST_SEEN)), table.cells(_LAST_SEEN).floats()
