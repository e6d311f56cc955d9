"""The working week: how much of a week's endings falls into each of its hours, beyond what the items' ages explain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations

_HOURS = 7 * 24
_MOST_ROWS = 20_000
_WEEKS, _LEAST_WEEKS = 156, 4
_POINTS = 16
_STRENGTH = 10.0
_LEAST_GAIN = 10.0
"""Of log-likelihood, where odd weeks forecast even ones and the other way round."""


@dataclass(frozen=True)
class Rhythm:
    """A clock that runs fast in the hours when items end and slowly in the others, and keeps time over a whole week."""

    week: float = 1.0
    """Its length, in the unit of the totals. Weeks count from the time 0."""
    pace: tuple[float, ...] = ()
    """For each hour, with a mean of 1. Empty for a clock that runs evenly."""

    @classmethod
    def of(cls, data: Observations, started: Floats, day: float) -> Rhythm:
        """From the last three years. The clock runs evenly unless a rhythm holds from week to week."""
        ages = data.lasted
        rows = np.flatnonzero(np.isfinite(started) & (ages > data.entry) & (data.weight > 0))
        rows = rows[np.argsort(started[rows] + 1e-4 * ages[rows])][:: len(rows) // _MOST_ROWS + 1]
        # The totals of items that last hours already tell of nights and weekends, which would then count twice.
        if data.censored[rows].all() or np.median(ages[rows]) < day:
            return cls()
        ended, expected = _by_week_and_hour(data.take(rows), started[rows], ages[rows], day / 24)
        if np.count_nonzero(ended.any(axis=1)) < _LEAST_WEEKS:
            return cls()
        # A bulk closure is no habit.
        ended = np.minimum(ended, np.sort(ended, axis=0)[-2] + 1)
        halves = [(ended[half::2].sum(axis=0), expected[half::2].sum(axis=0)) for half in (0, 1)]
        gain = 0.0
        for learned, (seen, due) in zip(halves, reversed(halves), strict=True):
            pace = _pace(*learned)
            gain += seen @ np.log(pace * (due.sum() + 1e-9) / (pace @ due + 1e-9))
        pace = _pace(ended.sum(axis=0), expected.sum(axis=0))
        return cls(7 * day, tuple((pace / pace.mean()).tolist())) if gain > _LEAST_GAIN else cls()

    def worked(self, since: Floats | float, wait: Floats) -> Floats:
        """How far this clock moves during a `wait`."""
        return self._convert(since, wait, *self._hours()) if self.pace else wait

    def waited(self, since: Floats | float, work: Floats) -> Floats:
        """How long it takes this clock to move by `work`."""
        if not self.pace:
            return work
        plain, own = self._hours()
        return self._convert(np.interp(since % self.week, plain, own), work, own, plain)

    def _hours(self) -> tuple[Floats, Floats]:
        """The bounds of the week's hours, by the calendar and by this clock."""
        return np.linspace(0, self.week, _HOURS + 1), np.append(0, np.cumsum(self.pace)) * self.week / _HOURS

    def _convert(self, since: Floats | float, length: Floats, old: Floats, new: Floats) -> Floats:
        is_moved = np.isfinite(length) & (length > 0)
        ahead = np.interp((since + np.where(is_moved, length, 0)) % self.week, old, new - old)
        return np.where(is_moved, np.maximum(length + ahead - np.interp(since % self.week, old, new - old), 0), length)


def _by_week_and_hour(data: Observations, started: Floats, ages: Floats, hour: float) -> tuple[Floats, Floats]:
    """The endings seen, and those that Nelson and Aalen's hazard expects, as arrays [weeks ago, hour of the week]."""
    totals, counts = np.unique(ages[~data.censored], return_counts=True)
    at_risk = np.searchsorted(np.sort(data.entry), totals) - np.searchsorted(np.sort(ages), totals)
    hazard = np.append(0, np.cumsum(counts / at_risk))
    first, last = (hazard[np.searchsorted(totals, age, side="right")] for age in (data.entry, ages))
    # Each item's expected endings are placed at a few ages that part them equally.
    levels = first[:, None] + (last - first)[:, None] * (np.arange(_POINTS) + 0.5) / _POINTS
    due_at = started[:, None] + totals[np.searchsorted(hazard[1:], levels)]
    latest = (started + ages)[~data.censored].max() / hour // _HOURS

    def count(times: Floats, weight: Floats) -> Floats:
        weeks, hours = np.divmod(np.floor(times / hour + 1e-6), _HOURS)
        is_counted = (weeks <= latest) & (weeks > latest - _WEEKS)
        cells = ((latest - weeks) * _HOURS + hours)[is_counted].astype(np.intp)
        return np.bincount(cells, weight[is_counted], _WEEKS * _HOURS).reshape(_WEEKS, _HOURS).astype(np.float64)

    return count(started + ages, np.where(data.censored, 0.0, 1.0)), count(
        due_at.ravel(), ((last - first) / _POINTS).repeat(_POINTS)
    )


def _pace(ended: Floats, expected: Floats) -> Floats:
    """Each hour leans on its day of the week times its hour of the day. So a log of dates alone has a pace by day."""
    seen, due = ended.reshape(7, 24), expected.reshape(7, 24) * (ended.sum() + 1) / (expected.sum() + 1)
    days, hours = ((seen.sum(axis, keepdims=True) + 1) / (due.sum(axis, keepdims=True) + 1) for axis in (1, 0))
    usual = days * hours
    return (usual * (seen + _STRENGTH) / (usual * due + _STRENGTH)).ravel()
