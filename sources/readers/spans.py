"""Durations from start and end columns, and the time at which open rows were last seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.readers.columns import EACH, Columns
from baserate.sources.readers.ledger import Ledger
from baserate.sources.values.start_and_end import read_span, refuse_wrong_century, span_cells
from baserate.sources.values.table import Table
from baserate.sources.values.times import format_time, read_time
from baserate.sources.values.units import DAY, YEAR, seconds_in

_NUMBERS_READ_AS = {"excel": "Excel's serial dates", "unix": "Unix times", "numbers": "plain amounts, not dates"}
_NUMBERS_READ_AS |= {"ticks": ".NET's ticks", "filetime": "Windows file times"}


class AsOf(NamedTuple):
    seconds: float
    text: str
    origin: str
    doubt: str = ""
    """Why open rows must not be cut at this time without the user's word."""


class Spans:
    """In seconds, or as they are where the columns hold plain numbers."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self._table, self._columns = table, columns
        self.cells = span_cells(table, columns.start, columns.end)
        self.start, self.end = read_span(self.cells[0], self.cells[1], table.notation)
        self.seen: Floats = np.full(len(table), np.nan)
        """When each row was last seen. An `Export` works that out."""
        self.kind = self.start.kind
        self.zoned = bool(self.start.zoned.any())
        if (self.kind == "numbers") != (self.end.kind == "numbers") and not np.isnan(self.end.seconds).all():
            raise InputError(
                f"Only one of {columns.start!r} and {columns.end!r} holds dates. Check the columns, "
                "or say what their numbers are with --dates excel, --dates unix or --dates numbers."
            )
        if self.kind == "excel" and not table.notation.dates and columns.unit and seconds_in(columns.unit) != DAY:
            raise InputError(
                f"The numbers in {columns.start!r} may be Excel's serial dates, or {columns.unit}. "
                "Say which with --dates excel or --dates numbers."
            )

    def given_time(self) -> AsOf | None:
        if self._columns.as_of in ("", EACH):
            return None
        seconds = read_time(self._columns.as_of, "--as-of", self._table.notation, self.kind)
        return AsOf(seconds, self.spell(seconds), "as given")

    def latest_time(self, rows: Bools, is_doubtful: bool) -> AsOf:
        """The latest in either column of these rows."""
        times = np.where(np.tile(rows, 2), np.concatenate([self.start.seconds, self.end.seconds]), np.nan)
        if np.isnan(times).all():
            return AsOf(-np.inf, "", "")
        column, row = divmod(int(np.nanargmax(times)), len(self._table))
        latest, doubt = float(np.nanmax(times)), self.cells[column].cite(row) if is_doubtful else ""
        return AsOf(latest, self.spell(latest), f"the latest time in the table ({self._table.locate(row)})", doubt)

    def reopen(self, running: Bools) -> None:
        """Where a status says "in progress", the end column holds the last update, and the item runs on past it."""
        self.end = replace(self.end, seconds=np.where(running, np.nan, self.end.seconds))

    def lengths(self, as_of: AsOf, flagged: Bools | None, keep: Bools, ledger: Ledger) -> tuple[Floats, Bools]:
        """Each row's length so far, and whether it has finished. Takes the unusable rows out of `keep`."""
        start, end = self.start.seconds, self.end.seconds
        if not (keep & np.isnan(end) & ~self.end.unreadable).any():
            impossible = self.end.unreadable | (end < np.fmin.reduce(start, initial=np.inf))
            ledger.suspect_no_end(keep & ~np.isnan(start) & impossible, self.cells[1])
        for cells, times in zip(self.cells, (self.start, self.end), strict=True):
            ledger.drop_unreadable(keep, times.unreadable, "unreadable time", cells)
            if times.unreadable.any() and np.isnan(times.seconds).all():
                ledger.hint = "Check the columns, or give the times' format, like --dates '%d %b %Y %H%M'."
        ledger.drop(keep, np.isnan(start), "no start")
        may_stop = self.kind == "dates" and not self._columns.skip_bad
        refuse_wrong_century(self.cells[0], keep & may_stop & (start - end > 5 * YEAR))
        ledger.drop(keep, end < start, "ends before it starts", self.cells[1].cite)
        ledger.drop(keep, start > self.seen, "starts after --as-of")
        has_end = ~np.isnan(end)
        if flagged is not None:
            ledger.drop(keep, flagged & ~has_end, "finished but has no end", self._table.locate)
        if self.start.cut_to_days:
            ledger.notes.append("Only one of the start and the end has a time of day, so both were read as days.")
        if self.kind in _NUMBERS_READ_AS:
            ledger.notes.append(f"The numbers in {self.cells[0].name!r} were read as {_NUMBERS_READ_AS[self.kind]}.")
        if (keep & (end > self.seen)).any():
            ledger.notes.append("Rows that end after --as-of count as still open at that time.")
        if (keep & ~has_end).any():
            if as_of.doubt:
                raise InputError(
                    f"Open rows are counted up to the latest time in the table, but {as_of.doubt} is far later "
                    "than the rest. Correct it, or give the time of the export with --as-of."
                )
            ledger.notes.append(f"Open rows are counted up to {as_of.text}, {as_of.origin}.")
        finished = end <= self.seen
        lengths = np.fmin(end, self.seen) - start
        # Seconds since 1970 carry rounding errors of a fifth of a microsecond.
        return np.round(
            lengths, 12 if self.kind == "numbers" else 6
        ), finished if flagged is None else finished & flagged

    def spell(self, seconds: float) -> str:
        return f"{seconds:.15g}" if self.kind == "numbers" else format_time(seconds, self.zoned)
