"""The one row type: what a source gives, what is stored, and what is forecast."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.features import Feature, Labels
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations
from baserate.priors.data.rhythm import Rhythm


class Calendar(NamedTuple):
    """Ties the items' times to dates: a time is the number of units since 1970."""

    seconds_per_unit: float
    zoned: bool
    """Whether the times are UTC. Otherwise they are as the source's own clock showed them."""

    @property
    def day(self) -> float:
        """The length of a day, in the unit of the totals."""
        return 86_400 / self.seconds_per_unit


@dataclass(frozen=True, eq=False, repr=False)
class Items:
    """A row for each item, with the reader's account of them. A column that the source lacks is None.

    Times are in the unit of the totals, so an item's start plus its total is its end. `keys` and `open_columns` are
    Arrow data, which the mathematics carries along and never reads.
    """

    observations: Observations
    """Row by row: the bounds on the total, the entry, and how many items the row stands for."""
    groups: Groups | None = None
    """With names that are text and never empty."""
    started: Floats | None = None
    as_of: float | None = None
    """When the rows were seen."""
    calendar: Calendar | None = None
    """None where the times are plain numbers."""
    keys: Any = None
    """An array of text."""
    outcomes: Labels | None = None
    """How each item ended. An unfinished one has no label."""
    features: Mapping[str, Feature] = field(default_factory=dict)
    withdrawn: Bools | None = None
    """Rows that are censored but not open: they ended in another way, or left the export."""
    limits: Floats | None = None
    """Where only finished items were exported: the greatest total with which each would have been among them."""
    ages: Floats | None = None
    """The open rows' amounts so far, where `observations` holds less of some: see `priors.models.competing`."""
    ends_otherwise: Bools | None = None
    """Among the items of `open()`, those rows. They stand for the ones that will end in a way that is left out."""
    rhythm: Rhythm = field(default_factory=Rhythm)
    """Among the items of `open()`, the working week of the log that they are from."""
    history: bytes | None = None
    """The rows to be read with the next export, where a source keeps its history."""
    open_columns: Any = None
    """A table of the user's own columns, with a row for each open item."""
    unit: str = ""
    data_as_of: str = ""
    """Like `unit`, set where the documents say it; otherwise the source's own holds."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Every row left out, by reason."""
    unreadable: int = 0
    """How many of the dropped rows failed to parse, as opposed to being left out by a rule."""
    notes: tuple[str, ...] = ()

    @classmethod
    def running(cls, t: Floats, **columns: Any) -> Items:
        """Open items that have lasted `t`, which is NaN where it is not known."""
        upper, weight, entry = (np.broadcast_to(value, len(t)) for value in (np.inf, 1.0, 0.0))
        return cls(Observations(np.array(t, np.float64), upper, weight, entry), **columns)

    def __len__(self) -> int:
        return len(self.observations)

    def __repr__(self) -> str:
        return f"<Items: {len(self):,} rows, {int(self.is_open.sum()):,} open>"

    @cached_property
    def is_open(self) -> Bools:
        censored = self.observations.censored
        return censored if self.withdrawn is None else censored & ~self.withdrawn

    @cached_property
    def working_week(self) -> Rhythm:
        if self.started is None or self.calendar is None:
            return Rhythm()
        return Rhythm.of(self.observations, self.started, self.calendar.day)

    def open(self) -> Items:
        """The items that are still running."""
        running = replace(self.take(np.flatnonzero(self.is_open)), rhythm=self.working_week)
        if running.ages is None:
            return running
        data = replace(running.observations, lower=running.ages)
        return replace(running, observations=data, ages=None, ends_otherwise=running.observations.lower < data.lower)

    def take(self, rows: Ints) -> Items:
        """The rows with these numbers."""
        flags = ("withdrawn", "ends_otherwise")
        names = ("observations", "groups", "started", "keys", "outcomes", "limits", "ages", *flags)
        taken = {name: column.take(rows) for name in names if (column := getattr(self, name)) is not None}
        if self.open_columns is not None:
            taken["open_columns"] = self.open_columns.take((np.cumsum(self.is_open) - 1)[rows[self.is_open[rows]]])
        return replace(self, features={name: column.take(rows) for name, column in self.features.items()}, **taken)
