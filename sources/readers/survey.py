"""Whether a long table is a plain log, whose batches can each be read without the others."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Ints
from baserate.sources.readers.columns import EACH, NONE, Columns
from baserate.sources.readers.keys import rows_of_some_starts
from baserate.sources.readers.rows import RowReader
from baserate.sources.readers.spans import AsOf, Spans
from baserate.sources.values.table import Table, concatenate

_SAMPLE, _LATEST = 200_000, 100


def survey(batches: Iterable[Table], rows: int, columns: Columns) -> tuple[Columns, AsOf | None] | None:
    """The columns with their key settled, and the time of the export; or None for a table that must be read whole.

    A sample shows repeated keys, windows and files of different times. It has the rows that decide the times exactly.
    """
    if columns.names_key or columns.keep_history or columns.finished_only or columns.as_of == EACH:
        return None
    if not columns.start:
        return columns, None
    parts = [batch.take(_telling_rows(Spans(batch, columns), _SAMPLE / rows)) for batch in batches]
    files = np.unique([part.address for part in parts], return_inverse=True)[1].repeat(list(map(len, parts)))
    reader = RowReader(columns)
    reader.read(replace(concatenate(parts, ()), files=files))
    return (replace(columns, key=reader.key_name or NONE), reader.as_of) if reader.is_plain else None


def _telling_rows(spans: Spans, share: float) -> Ints:
    start, end = spans.start.seconds, spans.end.seconds
    latest = np.nan_to_num(np.fmax(start, end), nan=-np.inf)
    cut = max(len(latest) - _LATEST, 0)
    first_ending = np.nan_to_num(end, nan=np.inf).argmin()
    return np.union1d(rows_of_some_starts(start, share), [first_ending, *np.argpartition(latest, cut)[cut:]])
