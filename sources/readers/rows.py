"""What each row of a table says about its total, in one unit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.items import Calendar, Items
from baserate.priors.data.observations import Observations
from baserate.priors.errors import InputError
from baserate.priors.models.competing import likely_to_end_otherwise
from baserate.sources.readers.choosing import NOT_CHOSEN, Progress, choose
from baserate.sources.readers.columns import NONE, Columns
from baserate.sources.readers.exports import Export
from baserate.sources.readers.features import with_features
from baserate.sources.readers.hindsight import refuse_hindsight
from baserate.sources.readers.ledger import Ledger
from baserate.sources.readers.outcomes import check_outcomes
from baserate.sources.readers.rounding import rounding_of
from baserate.sources.readers.spans import AsOf, Spans
from baserate.sources.readers.statuses import unfamiliar_states
from baserate.sources.readers.window import read_window
from baserate.sources.values.amounts import read_amounts, refuse_footnote_marks
from baserate.sources.values.cells import RUNNING, Cells, means_unfinished
from baserate.sources.values.column_names import refuse_other_unit, unit_in_name
from baserate.sources.values.conditions import Test, parse_flag
from baserate.sources.values.filtering import select
from baserate.sources.values.placeholders import refuse_placeholder_numbers
from baserate.sources.values.relative import read_moment
from baserate.sources.values.table import Table
from baserate.sources.values.times import read_times
from baserate.sources.values.units import seconds_in, unit_for, unit_name

_MOST_STATES = 12


@dataclass(frozen=True)
class Rows:
    """The usable rows of a table. A row still running has an upper bound of inf."""

    table: Table
    positions: Ints
    """In the table."""
    lower: Floats
    upper: Floats
    entry: Floats | None
    weight: Floats | None
    started: Floats | None
    """In seconds since 1970."""
    labels: list[str]
    codes: Ints
    """Each row's place in `labels`."""
    keys: pa.Array | None
    withdrawn: Bools
    """Which rows are unfinished, and yet not open."""
    limits: Floats | None
    """As in `Items`."""
    unwatched: Bools
    """The unfinished rows that were not at risk: they ended at an unknown time, or stand for a competing ending."""
    outcomes: tuple[list[str], Ints] | None
    """The different outcomes, and each row's place among them."""


class RowReader:
    """Reads the batches of one table, all in the same unit and up to the same time."""

    def __init__(self, columns: Columns, as_of: AsOf | None = None) -> None:
        self.columns, self.as_of = columns, as_of
        self.unit = unit_name(columns.unit)
        self.ledger = Ledger()
        self.has_dates = self.zoned = False
        self.history: bytes | None = None
        self.key_name = ""
        self.is_plain = True
        """Whether each row is an item that was watched from its start to the one time of the export."""
        self._is_batch = as_of is not None

    @property
    def calendar(self) -> Calendar | None:
        return Calendar(seconds_in(self.unit) or 1, self.zoned) if self.has_dates else None

    def in_unit(self, seconds: Floats | None) -> Floats | None:
        """Times as they were read, in the unit of the totals."""
        return seconds if seconds is None or not self.calendar else seconds / self.calendar.seconds_per_unit

    def read(self, table: Table) -> Rows:
        columns, ledger = self.columns, self.ledger
        ledger.dropped.update(table.dropped)
        ledger.notes += table.notes
        export = Export(table, columns, ledger, self.as_of)
        table, spans, keep = export.table, export.spans, export.keep
        self.as_of, self.history = export.as_of, export.history
        self.key_name, self.is_plain = export.key.name if export.key else "", export.is_plain
        progress = Progress.of(table, columns, spans)
        competing = choose(table, columns, progress, keep, ledger)
        flagged = self._flags(table, keep, competing) if columns.event else None
        lower, upper = (
            self._from_spans(table, spans, flagged, keep) if spans else self._from_values(table, flagged, keep)
        )
        weight = self._weights(table, keep) if columns.weight else None
        has_entries = columns.names_entry or (columns.entry.casefold() not in ("", NONE) and table.has(columns.entry))
        entry, limits = self._entries(table, spans, keep) if has_entries else None, None
        if entry is not None:
            cite = table.cells(columns.entry).cite
            ledger.drop(keep, (entry > upper) | ((entry > lower) & np.isinf(upper)), "ends before its entry", cite)
            left = (entry > 0) & (entry == np.where(np.isinf(upper), lower, upper))
            if left.any() and rounding_of(lower[keep & (lower == upper)], columns, self.unit):
                left &= lower != upper  # It ended after its entry, within one step.
            ledger.drop(keep, left, "left at its entry")
        if spans and not self._is_batch:
            entry, limits = self._window(table, spans, lower, np.isfinite(upper), entry, keep)
        labels, codes = table.labels(columns.by)
        finished = np.isfinite(upper)
        withdrawn = ~finished & progress.withdrawn
        if spans:
            withdrawn &= ~(spans.end.seconds > spans.seen)
        unwatched = withdrawn & ~progress.ended
        if (competing := keep & competing & finished).any():
            data = Observations.from_intervals(
                lower[keep], upper[keep], entry=_of(entry, keep), weight=_of(weight, keep)
            )
            items = Items(data, calendar=self.calendar, withdrawn=withdrawn[keep], unit=self.unit)
            if columns.features:
                items = replace(items, started=self.in_unit(_of(progress.started, keep)))
                items = with_features(items, table.take(np.flatnonzero(keep)), columns)
            unwatched[keep] |= likely_to_end_otherwise(data, competing[keep], codes[keep], items.features)
            ledger.drop(keep, competing, NOT_CHOSEN)
            ledger.notes.append(
                "--where picks ways of ending, so the totals are among the items that end in a way it keeps. "
                "Open rows count as far as they are likely to."
            )
        self._check_labels(table, progress, keep, finished, withdrawn, lower)
        rows = np.flatnonzero(keep)
        outcomes = table.cells(columns.outcome).labels() if columns.outcome else None
        return Rows(
            table,
            rows,
            lower[rows],
            upper[rows],
            entry=_of(entry, rows),
            weight=_of(weight, rows),
            started=_of(progress.started, rows),
            labels=labels,
            codes=codes[rows],
            keys=None if export.key is None or export.key.text is None else export.key.text.take(rows),
            withdrawn=(withdrawn | (export.vanished & ~finished))[rows],
            limits=_of(limits, rows),
            unwatched=unwatched[rows],
            outcomes=outcomes and (outcomes[0], outcomes[1][rows]),
        )

    def _check_labels(
        self, table: Table, progress: Progress, keep: Bools, finished: Bools, withdrawn: Bools, ages: Floats
    ) -> None:
        for name in self.columns.by:
            refuse_hindsight(
                table.cells(name), "group", keep & progress.ended, keep & progress.running, progress.started, ages
            )
        if self.columns.outcome:
            check_outcomes(table.cells(self.columns.outcome), keep & finished, self.columns)
        if self.columns.event and isinstance(event := parse_flag(self.columns.event), Test) and event.operator == "in":
            words = unfamiliar_states(table.cells(event.column), keep & progress.running)
            if 0 < len(words) <= _MOST_STATES:
                self.ledger.notes.append(
                    f"Rows whose {event.column!r} is {' or '.join(map(repr, words))} count as open."
                )
        if (keep & withdrawn).any():
            self.ledger.notes.append(
                "Rows that ended in another way than --event names are not open, and count as unfinished until they "
                "ended. For the chance of each way, let them all finish, and name the column with --outcome."
            )

    def _flags(self, table: Table, keep: Bools, competing: Bools) -> Bools:
        condition = parse_flag(self.columns.event)
        chosen = select(table, condition, self.ledger.notes)
        cite = table.cells(condition.columns()[0]).cite
        is_flag = isinstance(condition, Test) and condition.operator == "flag"
        if is_flag and means_unfinished(name := condition.columns()[0]) and not table.cells(name).names_states():
            raise InputError(
                f"--event is true for finished rows, but {name!r} sounds like the opposite. "
                f'Write --event "not `{name}`", or --event "`{name}` == true" if true does mean finished.'
            )
        if is_flag and (keep & chosen.unreadable).any():
            example = f"\"{self.columns.event} == 'Done'\""
            self.ledger.hint = f"A flag is yes or no, or 1 or 0. --event also takes a condition, like {example}."
        self.ledger.drop(keep, chosen.unreadable & ~competing, "unreadable for --event", cite)
        return chosen.holds | competing

    def _from_spans(self, table: Table, spans: Spans, flagged: Bools | None, keep: Bools) -> tuple[Floats, Floats]:
        assert self.as_of
        self.has_dates, self.zoned = spans.kind != "numbers", spans.zoned
        lengths, finished = spans.lengths(self.as_of, flagged, keep, self.ledger)
        if self.has_dates and keep.any():
            self.unit = self.unit or ("days" if spans.kind == "excel" else _unit_of(lengths[keep]))
            if not (size := seconds_in(self.unit)):
                raise InputError(f"Start and end times need a unit of time, such as hours or days, not {self.unit!r}.")
            lengths = lengths / size
        return lengths, np.where(finished, lengths, np.inf)

    def _window(
        self, table: Table, spans: Spans, lengths: Floats, finished: Bools, entry: Floats | None, keep: Bools
    ) -> tuple[Floats | None, Floats | None]:
        """The rows' entries and limits, as far as the window that was watched sets them."""
        since, size = None, (self.has_dates and seconds_in(self.unit)) or 1
        if entry is None and self.columns.entry.casefold() not in ("", NONE):
            since = read_moment(self.columns.entry, "--entry", table.notation, spans.kind, table.exported_at)
        late, limits = read_window(spans, lengths * size, finished, keep, since, self.columns, self.ledger)
        self.is_plain &= late is None and limits is None
        return entry if late is None else late / size, None if limits is None else limits / size

    def _from_values(self, table: Table, flagged: Bools | None, keep: Bools) -> tuple[Floats, Floats]:
        if self.columns.lower:
            low, high = table.cells(self.columns.lower), table.cells(self.columns.upper)
            lower, upper = self._amounts(table, low, keep)[0], self._amounts(table, high, keep, may_run=True)[1]
            self.ledger.drop(keep, np.isnan(lower) & np.isnan(upper), "no value")
            lower, upper = np.where(np.isnan(lower), 0, lower), np.where(np.isnan(upper), np.inf, upper)
            self.ledger.drop(keep, upper < lower, "upper bound below the lower", high.cite)
        else:
            cells = table.cells(self.columns.value or _only_column(table))
            lower, upper = self._amounts(table, cells, keep)
            self.ledger.drop(keep, np.isnan(lower), "no value")
            if flagged is None:
                refuse_footnote_marks(cells, keep)
        return lower, upper if flagged is None else np.where(flagged, upper, np.inf)

    def _amounts(self, table: Table, cells: Cells, keep: Bools, may_run: bool = False) -> tuple[Floats, Floats]:
        amounts = read_amounts(cells, table.notation, self.unit, keep)
        unreadable = (
            amounts.unreadable & ~cells.among(RUNNING) if may_run else amounts.unreadable | np.isinf(amounts.lower)
        )
        self.ledger.drop_unreadable(keep, unreadable, "unreadable", cells)
        refuse_placeholder_numbers(cells, np.where(keep, amounts.lower, np.nan), table.notation)
        self.ledger.drop(keep, amounts.lower < 0, "negative", cells.cite)
        stated, timed = unit_in_name(cells.name, table.names), keep & amounts.is_time
        if not stated and amounts.unreadable[0] and seconds_in(word := cells.text[0].as_py().strip("[]()")):
            stated = unit_name(word)  # Instruments write a row of units under the names.
        if (plain := keep & ~timed & (amounts.lower > 0)).any() and not stated:
            refuse_other_unit(cells.name, self.columns.unit, table.names)
        if timed.any() and not (stated or self.columns.unit) and plain.any():
            raise InputError(
                f"{cells.cite(int(timed.argmax()))} has a unit, but {cells.cite(int(plain.argmax()))} has none. "
                "Name the unit of the plain numbers with --unit."
            )
        self.unit = self.unit or stated or (_unit_of(amounts.lower[timed]) if timed.any() else "")
        if stated and seconds_in(self.unit) and stated != self.unit:
            self.ledger.notes.append(f"{cells.name!r} is in {stated}, by its name, and was converted to {self.unit}.")
        return amounts.in_unit(cells, self.unit, stated) if keep.any() else (amounts.lower, amounts.upper)

    def _weights(self, table: Table, keep: Bools) -> Floats:
        cells = table.cells(self.columns.weight)
        amounts = read_amounts(cells, table.notation, keep=keep)
        weight = amounts.lower
        self.ledger.drop_unreadable(keep, amounts.unreadable, "unreadable or negative weight", cells)
        self.ledger.drop(keep, np.isnan(weight) | (weight == 0), "no weight")
        usable = np.isfinite(weight) & (weight > 0) & (weight == amounts.upper) & ~amounts.is_time
        self.ledger.drop(keep, ~usable, "unreadable or negative weight", cells.cite)
        return weight

    def _entries(self, table: Table, spans: Spans | None, keep: Bools) -> Floats:
        """An amount; or beside start and end, the time at which the row came under observation."""
        cells = table.cells(self.columns.entry)
        if spans and self.has_dates:
            times = read_times([cells, table.cells(self.columns.start)], table.notation)[0]
            if times.kind != "numbers" and not np.isnan(times.seconds).all():
                self.ledger.drop_unreadable(keep, times.unreadable, "unreadable time", cells)
                return np.fmax(np.round(times.seconds - spans.start.seconds, 6), 0) / (seconds_in(self.unit) or 1)
        return np.nan_to_num(self._amounts(table, cells, keep)[0])


def _of(column: Floats | None, rows: Ints | Bools) -> Floats | None:
    return None if column is None else column[rows]


def _unit_of(seconds: Floats) -> str:
    return unit_for(float(np.median(seconds[seconds > 0]))) if (seconds > 0).any() else "seconds"


def _only_column(table: Table) -> str:
    if len(table.names) > 1:
        raise InputError(
            f"Say which columns of {table.address} to read, with --value COL, --start COL --end COL or "
            f"--lower COL --upper COL. It has: {', '.join(table.names[:25])}."
        )
    return table.names[0]
