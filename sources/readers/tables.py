"""From a table's documents to items."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from baserate.priors import Observations
from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.items import Items
from baserate.priors.data.observations import concatenate
from baserate.priors.wording import counted
from baserate.sources.fetching import read_address
from baserate.sources.formats.opening import read_table
from baserate.sources.formats.parquet import is_parquet, parquet_batches, parquet_rows, with_other_columns
from baserate.sources.formats.unpacking import unpack
from baserate.sources.readers import binning
from baserate.sources.readers.columns import Columns
from baserate.sources.readers.features import with_features
from baserate.sources.readers.history import with_history, without_history
from baserate.sources.readers.keys import is_named_as_key
from baserate.sources.readers.outcomes import outcome_labels
from baserate.sources.readers.rounding import rounding_of
from baserate.sources.readers.rows import RowReader, Rows
from baserate.sources.readers.spans import AsOf
from baserate.sources.readers.survey import survey
from baserate.sources.source import Document
from baserate.sources.values.cells import group_labels
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table
from baserate.sources.values.units import seconds_in

BINNED_ABOVE = 2_000_000
MOST_OPEN = 1_000_000
"""In a table that is binned, so many open rows are kept one by one, to be forecast."""

_CODES_PER_OUTCOME = 1 << 32
_AS_WRITTEN = Notation()


def read_items(
    address: str | Path, columns: Columns, notation: Notation = _AS_WRITTEN, one_page: bool = False
) -> Items:
    """The items in the table at a path, glob or URL."""
    return parse_table(read_address(address, one_page), columns, notation)


def parse_table(documents: Sequence[Document], columns: Columns, notation: Notation) -> Items:
    """The items in some files, read as one table, or in batches where they are long Parquet files."""
    parts = [part for document in without_history(documents) for part in unpack(document)]
    batches = partial(parquet_batches, parts, columns.needs() if columns.measured else (), notation, is_named_as_key)
    rows = sum(map(parquet_rows, parts)) if all(map(is_parquet, parts)) else 0
    if columns.features or rows <= BINNED_ABOVE or not (plain := survey(batches(), rows, columns)):
        return items_of_table(with_history(read_table(parts, columns.needs(), notation), documents), columns)
    reading = _Reading(*plain)
    items = reading.tallied(reading.rows(batches()))
    if (own := items.open_columns) is None:
        return items
    return replace(items, open_columns=with_other_columns(own, np.concatenate(reading.open_positions), parts))


def items_of_table(table: Table, columns: Columns) -> Items:
    """The items in a table that is held whole."""
    reading = _Reading(columns, None)
    batches = list(reading.rows([table]))
    (rows,) = batches
    is_binned = len(rows.lower) > BINNED_ABOVE and rows.limits is None and not rows.withdrawn.any()
    return reading.tallied(batches) if is_binned and not columns.features else reading.one_by_one(rows)


def _among(known: dict[str, int], labels: list[str], codes: Ints) -> tuple[list[str], Ints]:
    """A batch's labels as places among those of all batches, which `known` gains."""
    places = np.array([known.setdefault(label, len(known)) for label in labels])
    return list(known), places[codes]


class _Reading:
    """One pass over the batches of a table."""

    def __init__(self, columns: Columns, as_of: AsOf | None) -> None:
        self._columns = columns
        self.labels: dict[str, int] = {}
        self._outcomes: dict[str, int] = {}
        self.reader = RowReader(columns, as_of)
        self.open_positions: list[Ints] = []
        """Among all the rows read, those that `tallied` kept one by one."""
        self._rows_before = 0

    def rows(self, batches: Iterable[Table]) -> Iterator[Rows]:
        """The batches that have usable rows, with codes that index `labels`."""
        kept = 0
        for table in batches:
            rows = self.reader.read(table)
            kept += len(rows.lower)
            if len(rows.lower):
                labels, codes = _among(self.labels, rows.labels, rows.codes)
                outcomes = rows.outcomes and _among(self._outcomes, *rows.outcomes)
                yield replace(rows, labels=labels, codes=codes, outcomes=outcomes)
            self._rows_before += len(table)
        self.reader.ledger.check(table.address, kept, self._columns.skip_bad)

    def one_by_one(self, rows: Rows) -> Items:
        data = self.observations(rows)
        own = rows.table.data.take(rows.positions[data.censored & ~rows.withdrawn])
        items = self.items(data, rows.codes, rows.started, rows.keys, own, is_truncated=rows.limits is not None)
        items = replace(items, withdrawn=rows.withdrawn if rows.withdrawn.any() else None, limits=rows.limits)
        items = self._with_endings(items, rows.unwatched, rows.outcomes[1] if rows.outcomes else rows.codes)
        return with_features(items, rows.table.take(rows.positions), self._columns) if self._columns.features else items

    def tallied(self, batches: Iterable[Rows]) -> Items:
        """Finished rows in narrow bins, and after them the first MOST_OPEN open rows one by one."""
        bins, room, kept, marks = binning.Bins(), MOST_OPEN, [], []
        for rows in batches:
            data = self.observations(rows)
            is_kept = data.censored & (np.cumsum(data.censored) <= room)
            room -= int(is_kept.sum())
            ways, is_open = rows.outcomes[1] if rows.outcomes else 0, is_kept & ~rows.withdrawn
            bins.add(replace(data.take(~is_kept), zeros=data.zeros), (rows.codes + ways * _CODES_PER_OUTCOME)[~is_kept])
            started = np.full(len(data), np.nan) if rows.started is None else rows.started
            own = rows.table.data.take(rows.positions[is_open])
            self.open_positions.append(self._rows_before + rows.positions[is_open])
            keys = None if rows.keys is None else rows.keys.filter(is_kept)
            kept.append((data.take(is_kept), rows.codes[is_kept], started[is_kept], keys, own))
            marks.append(np.stack([rows.withdrawn[is_kept], rows.unwatched[is_kept]]))
        self.reader.ledger.notes.append(binning.NOTE)
        tally, both = bins.result()
        outcomes, codes = np.divmod(both, _CODES_PER_OUTCOME)
        withdrawn, unwatched = np.hstack([np.zeros((2, len(tally)), bool), *marks])
        running, running_codes, starts, running_keys, columns = zip(*kept, strict=True)
        has_keys = all(keys is not None for keys in running_keys)
        items = self.items(
            concatenate([tally, *running]),
            np.concatenate([codes, *running_codes]),
            np.concatenate([np.full(len(tally), np.nan), *starts]) if self._columns.start else None,
            pa.concat_arrays([pa.nulls(len(tally), pa.large_string()), *running_keys]) if has_keys else None,
            pa.concat_tables(columns, promote_options="permissive"),
        )
        items = replace(items, withdrawn=withdrawn if withdrawn.any() else None)
        items = self._with_endings(items, unwatched, np.pad(outcomes, (0, len(items) - len(tally))))
        return replace(items, open_columns=None) if tally.censored.any() else items

    def _with_endings(self, items: Items, unwatched: Bools, outcomes: Ints) -> Items:
        """The items with their `outcomes`, if a column was named, and with no time at risk for the `unwatched`."""
        data = items.observations
        if self._columns.outcome and not data.censored.all():
            items = replace(items, outcomes=outcome_labels(list(self._outcomes), outcomes, ~data.censored))
        if not unwatched.any():
            return items
        ages = data.lower if (unwatched & items.is_open).any() else None
        return replace(items, observations=replace(data, lower=np.where(unwatched, data.entry, data.lower)), ages=ages)

    def observations(self, rows: Rows) -> Observations:
        lower, upper, unit = rows.lower, rows.upper, self.reader.unit
        if rounding := rounding_of(lower[lower == upper], self._columns, unit):
            if self._columns.resolution is None:
                self.reader.ledger.notes.append(rounding.describe(unit))
            lower, upper = rounding.intervals(lower, upper)
        return Observations.from_intervals(lower, upper, entry=rows.entry, weight=rows.weight)

    def items(
        self,
        data: Observations,
        codes: Ints,
        started: Floats | None,
        keys: pa.Array | None,
        own: pa.Table,
        is_truncated: bool = False,
    ) -> Items:
        reader, ledger = self.reader, self.reader.ledger
        groups, joined = group_labels(list(self.labels), codes) if self._columns.by else (None, [])
        notes = [*ledger.examples(), *ledger.notes, *joined]
        if data.zeros:
            notes.append(f"A total of 0 is read as less than the smallest other total ({counted(data.zeros, 'row')}).")
        if self._columns.start and not data.censored.any() and not is_truncated:
            notes.append("No row is open. If the export leaves out unfinished items, forecasts will be too short.")
        if ledger.dropped["no value"] and seconds_in(self.reader.unit) and not data.censored.any():
            notes.append(
                "If the rows with no value are still running, forecasts will be too short without them: "
                "give --start and --end, or the amount so far with --event."
            )
        calendar = reader.calendar
        size = calendar.seconds_per_unit if calendar else 1
        return Items(
            data,
            groups,
            reader.in_unit(started),
            as_of=reader.as_of.seconds / size if reader.as_of else None,
            calendar=calendar,
            keys=keys,
            history=reader.history,
            open_columns=own,
            unit=reader.unit,
            data_as_of=reader.as_of.text if reader.as_of and calendar else "",
            dropped=dict(ledger.dropped),
            unreadable=ledger.unreadable,
            notes=tuple(dict.fromkeys(notes)),
        )
