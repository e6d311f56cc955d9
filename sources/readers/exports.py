"""What the rows of a table say together: which of them are one item, and when each was last seen."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.errors import InputError
from baserate.priors.wording import counted
from baserate.sources.readers import sightings
from baserate.sources.readers.columns import EACH, Columns
from baserate.sources.readers.history import history_of, split_history
from baserate.sources.readers.keys import Key, find_key, find_key_of_amounts, key_of, varies
from baserate.sources.readers.ledger import Ledger
from baserate.sources.readers.spans import AsOf, Spans
from baserate.sources.readers.states import latest_rows, lives, row_times, snapshots_in
from baserate.sources.readers.statuses import given_up, under_way
from baserate.sources.readers.strays import stray_times
from baserate.sources.values.conditions import parse_flag
from baserate.sources.values.filtering import select
from baserate.sources.values.table import Table

EARLIER_STATE = "an earlier state of an item that has a later row"


class Export:
    """A table read as a whole, before any --where, so that an item's latest state decides whether it is chosen.

    `keep` marks one row for each item. `spans.seen` is when each row was last seen, and `vanished` marks the rows that
    a later export no longer has. With `as_of`, the table is one batch of a plain log that was exported then.
    """

    def __init__(self, table: Table, columns: Columns, ledger: Ledger, as_of: AsOf | None = None) -> None:
        self.table, self._remembered = split_history(table)
        self._columns, self._ledger, self.as_of = columns, ledger, as_of
        self._files = np.zeros(len(table), np.intp) if table.files is None else table.files
        self._is_batch = as_of is not None
        self.keep = np.ones(len(table), dtype=bool)
        self.vanished = ~np.isnan(self._remembered)
        self.key: Key | None = key_of(self.table.cells(columns.key)) if columns.names_key else None
        self.spans = Spans(self.table, columns) if columns.start else None
        self.history: bytes | None = None
        self.is_plain = True
        self._needed = np.zeros(len(table), dtype=bool)
        ledger.drop(self.keep, table.overlong, "more cells than the header", table.locate)
        marked = select(self.table, parse_flag(columns.event), []).holds if columns.event else self.keep.copy()
        if self.spans:
            self._read_log(self.spans, marked)
        elif not self._is_batch:
            self._read_amounts(marked)
        if columns.keep_history:
            self._remember()
        if not self.key and not columns.key and self._files.any() and (repeats := self._repeated_rows()):
            ledger.notes.append(
                f"{counted(repeats, 'row is', 'rows are')} in more than one file and counted each time. "
                "If the exports overlap, give --key."
            )

    def _read_log(self, spans: Spans, marked: Bools) -> None:
        columns = self._columns
        self.as_of = self.as_of or spans.given_time() or self._latest_time(spans)
        if spans.kind != "numbers":
            self.table = replace(self.table, exported_at=self.as_of.seconds)
        start, written = (np.where(self.keep, times.seconds, np.nan) for times in (spans.start, spans.end))
        saved = sightings.file_times(self._files, start, written)
        if columns.is_event_log:
            self._join_events(spans, marked)
            spans.seen = saved if columns.as_of == EACH else np.full(len(start), self.as_of.seconds)
            return
        if columns.event:
            spans.reopen(~marked & under_way(self.table.cells(parse_flag(columns.event).columns()[0]), spans.cells[1]))
        end = np.where(marked, written, np.nan)
        if not columns.key and not columns.weight:
            self.key = find_key(self.table, columns.measured, start, end, self._files)
        is_followed = np.zeros(len(start), dtype=bool)
        if self.key and self.key.repeats:
            saved, is_followed = self._latest_states(self.key.codes, start, written, end)
        saved = np.where(np.isnan(self._remembered), saved, self._remembered)
        is_gone, is_current = self.keep & self.vanished, self.keep & ~self.vanished
        has_ended = is_gone & (written <= saved)
        # Rows that leave by their end, not their start, would have been exported however long they had taken.
        leaves_by_end = (start[has_ended] > np.fmin.reduce(start[is_current], initial=np.inf)).any()
        seen = self._last_seen(spans, saved, ~is_followed & ~self.vanished)
        seen = np.where(self.vanished & ~(has_ended & leaves_by_end), saved, seen)
        spans.seen = np.minimum(seen, self.as_of.seconds)
        self.is_plain &= not (spans.seen < self.as_of.seconds).any()
        if left := (self.keep & self.vanished & np.isnan(end)).sum():
            self._ledger.notes.append(
                f"{counted(left, 'item')} left the export while open; each counts until its last sighting."
            )

    def _latest_states(self, codes: Ints, start: Floats, written: Floats, end: Floats) -> tuple[Floats, Bools]:
        """Keeps each item's latest row. Returns when each row was saved, and whether later files follow it up."""
        files, is_remembered = self._files, ~np.isnan(self._remembered)
        saved = sightings.file_times(files, start, written, is_careful=True)
        order = np.where(self.keep, saved, -np.inf)
        if is_remembered.any():
            # History gives way to every page of the export, unless that is an older one.
            times = np.stack([start, written])
            newest = [np.fmax.reduce(times[:, rows], 1, initial=-np.inf) for rows in (is_remembered, ~is_remembered)]
            order[is_remembered] = np.inf if (newest[0] > newest[1]).all() else -np.finfo(float).max
        clock = row_times(self.table, codes, files, start)
        latest = latest_rows(codes, files, order, written, clock)
        is_followed, is_replaced = sightings.followed_up(codes, files, saved, end, latest)
        if clock is not None and (snapshots := snapshots_in(codes, clock, np.isnan(end))) is not None:
            saved, is_replaced = sightings.file_times(snapshots, start, written), snapshots < snapshots.max()
        self.vanished |= is_replaced
        self._keep_only(latest)
        if self._columns.key and (moved := varies(codes, np.nan_to_num(start)).sum()):
            self._ledger.notes.append(
                f"The rows of {counted(moved, 'item')} differ in {self._columns.start!r}, and the latest holds. "
                "If each row is an event, give its time as --start, and --event in place of --end."
            )
        return saved, is_followed

    def _latest_time(self, spans: Spans) -> AsOf:
        """Without the few times, if any, that lie beyond a silence in which many endings were due."""
        start, end = (np.where(self.keep, times.seconds, np.nan) for times in (spans.start, spans.end))
        strays = None if spans.kind == "numbers" else stray_times(start, end)
        if strays and strays.is_clear:
            for times, cells in zip((start, end), spans.cells, strict=True):
                self._ledger.drop(self.keep, times > strays.after, "dated long after all other rows", cells.cite)
            self.is_plain = False
            self._ledger.notes.append("If the export was made after those late dates, give its time with --as-of.")
        return spans.latest_time(self.keep, is_doubtful=bool(strays and not strays.is_clear))

    def _last_seen(self, spans: Spans, saved: Floats, tested: Bools) -> Floats:
        """For each row, the time of the export, unless its file has a time of its own."""
        assert self.as_of
        as_of = self.as_of.seconds
        seen = saved if self._columns.as_of == EACH else np.full(len(saved), as_of)
        tested = tested & self.keep & ~np.isnan(spans.start.seconds) & ~(spans.end.seconds < spans.start.seconds)
        if not self._columns.as_of and not self._is_batch and self._files[tested].any():
            start, end = spans.start.seconds[tested], spans.end.seconds[tested]
            seen[tested], is_clear = sightings.last_seen(self._files[tested], saved[tested], start, end, as_of)
            if not is_clear:
                row = int((seen < as_of).argmax())
                raise InputError(
                    f"These files may have been saved at different times: the one that holds {self.table.locate(row)} "
                    f"records nothing after {spans.spell(seen[row])}, though endings were due. If so, give "
                    f"--as-of each. If they are one export, give its time, like --as-of {self.as_of.text}."
                )
        if (seen < as_of).any():
            self._ledger.notes.append(
                "The files were saved at different times, so open rows are counted up to their own file's latest time."
            )
        return seen

    def _join_events(self, spans: Spans, marked: Bools) -> None:
        assert self.key and self.as_of
        times = spans.start.seconds.copy()
        self._ledger.drop(self.keep, spans.start.unreadable, "unreadable time", spans.cells[0].cite)
        self._ledger.drop(self.keep, np.isnan(times), "no start")
        self._ledger.drop(self.keep, times > self.as_of.seconds, "starts after --as-of")
        if not len(rows := np.flatnonzero(self.keep)):
            return
        states = self.table.take(rows).cells(parse_flag(self._columns.event).columns()[0])
        found = lives(self.key.codes[rows], times[rows], marked[rows], states)
        first, ending, state = rows[found.first], rows[found.ending], rows[found.state]
        start, end = times.copy(), np.full(len(times), np.nan)
        start[state] = times[first]
        end[state] = np.select([marked[state], given_up(states)[found.state]], [times[ending], times[state]], np.nan)
        spans.start, spans.end = replace(spans.start, seconds=start), replace(spans.end, seconds=end)
        self._needed[first] = self._needed[ending] = True
        # An item that no new row mentions is as it was.
        self.vanished[:] = False
        self._keep_only(state)

    def _read_amounts(self, marked: Bools) -> None:
        columns, measured = self._columns, self._columns.measured
        if not columns.key and not columns.weight and measured:
            self.key = find_key_of_amounts(self.table, measured, self.table.cells(measured[0]), self._files)
        if self.key and not (columns.key or self.key.repeats or columns.event or columns.lower or columns.keep_history):
            self.key = None  # Nothing is open or seen twice, so renaming the rows changes nothing.
        if self.key and self.key.repeats:
            order = np.where(self.keep, np.where(self.vanished, -1.0, self._files), -np.inf)
            clock = row_times(self.table, self.key.codes, self._files, np.zeros(len(order)))
            self._keep_only(latest_rows(self.key.codes, self._files, order, np.where(marked, 0.0, np.nan), clock))

    def _keep_only(self, latest: Ints) -> None:
        assert self.key
        is_earlier = np.ones(len(self.keep), dtype=bool)
        is_earlier[latest] = False
        self.is_plain, is_remembered = False, ~np.isnan(self._remembered)
        self.keep &= ~(is_earlier & is_remembered)
        if (self.keep & is_earlier).any() and not self._columns.key:
            told_by = repr(self.key.name) if self.key.name else "start"
            self._ledger.notes.append(
                f"Rows with the same {told_by} are one item, and only its latest state counts. "
                "--key none counts every row."
            )
        self._ledger.drop(self.keep, is_earlier, EARLIER_STATE)

    def _remember(self) -> None:
        if not self.key or self.key.text is None:
            raise InputError(
                f"--keep-history needs a key to know an item again, and no column of {self.table.address} is plainly "
                "one. Name it with --key."
            )
        if kept := (self.keep & ~np.isnan(self._remembered)).sum():
            self._ledger.notes.append(
                f"{counted(kept, 'item that is', 'items that are')} no longer in the export "
                f"{'is' if kept == 1 else 'are'} kept from earlier ones."
            )
        seen = self.spans.seen if self.spans else np.zeros(len(self.keep))
        rows = np.flatnonzero((self.keep | self._needed) & self.key.text.is_valid().to_numpy(zero_copy_only=False))
        self.history = history_of(self.table.take(rows), seen[rows])

    def _repeated_rows(self) -> int:
        """Among files in which every row is different, so that a row stands for one item."""
        data = self.table.data
        if data.num_columns < 3 or any(map(pa.types.is_nested, data.schema.types)):
            return 0

        def different(rows: pa.Table) -> int:
            return len(rows.group_by(rows.column_names, use_threads=False).aggregate([]))

        repeats = len(data) - different(data)
        return repeats if repeats and different(data.append_column("\0", [self._files])) == len(data) else 0
