"""Rows placed in time: what was known of them at any past moment."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations

_ENOUGH_ROWS = 50_000


def expected_running(totals: Floats, ages: Floats) -> float:
    """How many of some finished items would be running at these ages, if totals had nothing to do with starts."""
    totals = np.sort(totals[:: len(totals) // _ENOUGH_ROWS + 1])
    return float((1 - np.searchsorted(totals, ages[ages < totals[-1]], "right") / len(totals)).sum())


@dataclass(frozen=True, eq=False)
class Timeline:
    """Observations with the time at which each row started, in the unit of the totals. An unknown start is NaN."""

    data: Observations
    started: Floats
    day: float | None = None
    """The length of a day, where the times are dates."""
    shows_open: bool = True
    """Whether the source lists open items. One that lists none may have left them out."""

    @classmethod
    def of(cls, items: Items) -> Timeline | None:
        """None where the items have no start times."""
        if items.started is None or items.observations.population or np.isnan(items.started).all():
            return None
        day = items.calendar and items.calendar.day
        return cls(items.observations, items.started, day, bool(items.is_open.any()))

    @cached_property
    def age(self) -> Floats:
        """At which each row ended or was last seen."""
        return self.data.lasted

    @property
    def endings(self) -> float:
        return self.data.n - self.data.n_censored

    def comparable(self) -> Bools:
        """Which rows can show how the process has changed.

        An export with no open rows may have left them out, and then its latest rows are short only because long ones
        had no time to end. So it keeps the rows that had time for any usual total, and those totals alone.
        """
        usable = ~np.isnan(self.started) & (self.data.weight > 0)
        if self.shows_open or not usable.any():
            return usable
        longest = np.quantile(self.age[usable], 0.99, weights=self.data.weight[usable], method="inverted_cdf")
        return usable & (self.age <= longest) & (self.started <= np.max((self.started + self.age)[usable]) - longest)

    def take(self, rows: Ints | Bools | slice) -> Timeline:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        return replace(self, data=self.data.take(rows), started=self.started[rows])

    def known_at(self, cut: float | Floats) -> Timeline:
        """The same rows as they stood at `cut`: later endings are still open, and rows not yet seen have weight 0."""
        data, age = self.data, np.maximum(cut - self.started, 0)
        is_open = self.age > age
        known = Observations(
            np.where(is_open, age, data.lower),
            np.where(is_open, np.inf, data.upper),
            data.weight * (age > data.entry),
            data.entry,
        )
        return replace(self, data=known)
