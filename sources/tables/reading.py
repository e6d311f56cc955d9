"""From a table's documents to observations, or to the rows that are still running."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from baserate.priors import InputError, Observations
from baserate.priors.arrays import Floats, Ints
from baserate.sources.builtin import BUILTINS
from baserate.sources.columns import Columns, Spelling
from baserate.sources.fetching import read_address
from baserate.sources.source import Document, Parsed, Source
from baserate.sources.tables import binning
from baserate.sources.tables.cells import group_labels
from baserate.sources.tables.formats import read_table
from baserate.sources.tables.parquet import is_parquet, parquet_batches, parquet_rows
from baserate.sources.tables.rounding import Rounding, detect_rounding
from baserate.sources.tables.rows import RowReader, Rows
from baserate.sources.tables.settings import options_for
from baserate.sources.tables.spans import Spans
from baserate.sources.tables.table import Table
from baserate.sources.tables.unpacking import unpack
from baserate.sources.units import seconds_in

BINNED_ABOVE = 2_000_000

_AS_WRITTEN = Spelling()


@dataclass(frozen=True)
class OpenRows:
    """The rows of a table that are still running."""

    data: pa.Table
    """All their columns, as the file has them."""
    t: Floats
    """The amount so far, in the source's unit."""
    labels: np.ndarray | None
    """Their groups, where the source has groups."""
    started: Floats | None
    """Seconds since 1970, where the source has start times: UTC if `zoned`, else on the file's own clock."""
    zoned: bool
    as_of: str


def read_observations(address: str | Path, columns: Columns, spelling: Spelling = _AS_WRITTEN) -> Parsed:
    """The observations in the table at a path, glob or URL."""
    return parse_table(read_address(address), columns, spelling)


def parse_table(documents: Sequence[Document], columns: Columns, spelling: Spelling) -> Parsed:
    reading = _Reading(documents, columns, spelling)
    started = None
    if reading.is_long:
        bins = binning.Bins()
        for rows in reading.rows():
            bins.add(reading.observations(rows), rows.codes)
        data, codes = bins.result()
        reading.reader.ledger.notes.append(binning.NOTE)
    else:
        (rows,) = reading.rows()
        data, codes = reading.observations(rows), rows.codes
        if rows.started is not None:
            started = (
                rows.started / (seconds_in(reading.reader.unit) or 1) if reading.reader.has_dates else rows.started
            )
    return reading.parsed(data, codes, started)


def open_rows(source: Source, documents: Sequence[Document]) -> OpenRows:
    if source.name in BUILTINS or source.settings.get("reader", "table") != "table":
        raise InputError(f"{source.name} was not added from a table, so it has no open rows. Give t, or --input FILE.")
    columns, spelling, _ = options_for(source.settings, documents)
    reading = _Reading(documents, columns, spelling, all_columns=True)
    parts, t, codes, started = [], [], [], []
    counts = np.zeros(0, dtype=np.intp)
    for rows in reading.rows():
        running = np.isinf(rows.upper)
        parts.append(rows.table.data.take(rows.positions[running]))
        t.append(rows.lower[running])
        codes.append(rows.codes[running])
        counts = np.pad(counts, (0, len(rows.labels) - len(counts))) + np.bincount(
            rows.codes, minlength=len(rows.labels)
        )
        if rows.started is not None and reading.reader.has_dates:
            started.append(rows.started[running])
    groups, _ = group_labels(list(reading.labels), np.concatenate(codes), counts)
    return OpenRows(
        pa.concat_tables(parts, promote_options="permissive"),
        np.concatenate(t),
        np.array(groups.names, dtype=object)[groups.codes] if columns.by else None,
        np.concatenate(started) if started else None,
        reading.reader.zoned,
        reading.as_of,
    )


class _Reading:
    """One pass over the documents: as one table, or in batches where they are long Parquet files."""

    def __init__(
        self, documents: Sequence[Document], columns: Columns, spelling: Spelling, all_columns: bool = False
    ) -> None:
        self._documents = [part for document in documents for part in unpack(document)]
        self._columns, self._spelling = columns, spelling
        self._needs = None if all_columns or not columns.measured else columns.needs()
        self.labels: dict[str, int] = {}
        self._whole: Table | None = None
        if not all(map(is_parquet, self._documents)) or sum(map(parquet_rows, self._documents)) <= BINNED_ABOVE:
            self._whole = read_table(self._documents, columns.needs(), spelling, needs_only=bool(self._needs))
        self.is_long = self._whole is None or len(self._whole) > BINNED_ABOVE
        as_of = None
        if columns.start and self._whole is None:
            as_of = max(Spans(table, columns).as_of() for table in self._batches(columns.measured))
        self.reader = RowReader(columns, as_of)

    @property
    def as_of(self) -> str:
        return self.reader.as_of.text if self.reader.as_of and self.reader.has_dates else ""

    def _batches(self, needs: Sequence[str] | None) -> Iterator[Table]:
        if self._whole is not None:
            yield self._whole
            return
        for document in self._documents:
            yield from filter(len, parquet_batches(document, needs, self._spelling))

    def rows(self) -> Iterator[Rows]:
        """The batches that have usable rows, with codes that index `labels`."""
        kept = 0
        for table in self._batches(self._needs):
            rows = self.reader.read(table)
            kept += len(rows.lower)
            if len(rows.lower):
                known = np.array([self.labels.setdefault(label, len(self.labels)) for label in rows.labels])
                last = replace(rows, labels=list(self.labels), codes=known[rows.codes])
                if self._whole is None:
                    yield last
        self.reader.ledger.check(table.address, kept, self._columns.skip_bad)
        if self._whole is not None:
            yield last

    def observations(self, rows: Rows) -> Observations:
        exact, resolution = rows.lower == rows.upper, self._columns.resolution
        rounding = Rounding(resolution or 0.0)
        if resolution is None and not self._columns.lower:
            rounding = detect_rounding(rows.lower[exact], self.reader.unit)
            if rounding != Rounding():
                self.reader.ledger.notes.append(rounding.describe(self.reader.unit))
        lower, upper = rows.lower, rows.upper
        if rounding != Rounding():
            lower, upper = rounding.intervals(lower, upper)
        return Observations.from_intervals(lower, upper, entry=rows.entry, weight=rows.weight)

    def parsed(self, data: Observations, codes: Ints, started: Floats | None) -> Parsed:
        ledger = self.reader.ledger
        groups, joined = group_labels(list(self.labels), codes) if self._columns.by else (None, [])
        notes = [*ledger.examples(), *ledger.notes, *joined]
        if data.zeros:
            notes.append(f"Totals of 0 ({data.zeros:,}) are kept, as less than the smallest other value.")
        if self._columns.start and not data.censored.any():
            notes.append("No row is open. If the export leaves out unfinished items, forecasts will be too short.")
        if ledger.dropped["no value"] and seconds_in(self.reader.unit) and not data.censored.any():
            notes.append(
                "If the rows with no value are still running, forecasts will be too short without them: "
                "give --start and --end, or the amount so far with --event."
            )
        return Parsed(
            data,
            groups,
            started,
            dict(ledger.dropped),
            ledger.unreadable,
            tuple(dict.fromkeys(notes)),
            self.reader.unit,
            self.as_of,
        )
