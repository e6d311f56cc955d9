"""Endings seen and endings expected, by calendar period and by age: a Lexis table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.curve import Curve

AGE_BINS = 30
_BINS_IN_BAND = 5
_PERIODS = 256
_STRETCHES, _ROUNDS = 8, 6
_LEAST_CYCLES = 3
_MOST_RISE = 20.0
_PRIOR_ENDINGS = 10.0
_DUE_IN_SILENCE = 20.0


@dataclass(frozen=True, eq=False)
class Axes:
    """Period 0 ends `now`, and the periods count back from it."""

    now: float
    period: float
    periods: int
    cycle: int
    """The periods in a week, or in a short log a day; 1 where the log has no such rhythm to allow for."""
    edges: Floats
    """The ages between one bin and the next."""
    ages: Floats
    """The middle of each bin."""
    step: float
    """From one bin to the next, in log age or log cumulative hazard, whichever grows faster."""
    day: float | None
    shortest: float
    """The least time that can show a change: a week, or less where items are far shorter than that."""

    @property
    def ends(self) -> Floats:
        """The time at which each period ends."""
        return self.now - np.arange(self.periods) * self.period

    @classmethod
    def of(cls, rows: Timeline, curve: Curve) -> Axes | None:
        """None where the rows have no extent in time."""
        # A stretch at the end in which nothing started or ended may not have been watched.
        now = float(np.max(rows.started + np.where(rows.data.censored, 0, rows.age)))
        span = min(now - rows.started.min(), 1.5 * (now - float(np.quantile(rows.started, 0.01))))
        if not span > 0 or not rows.age.max() > curve.knots[0]:
            return None
        period, cycle = _period(span, rows.day)
        logs = np.log(curve.knots)
        pace = np.maximum(np.diff(logs), np.diff(np.log(np.clip(curve.hazard, 0.02, 10))))
        place = np.append(0, np.cumsum(pace))
        youngest = np.interp(0.03, curve.hazard, place)
        oldest = max(np.interp(np.log(rows.age.max()), logs, place), youngest + 1)
        marks, half_step = np.linspace(youngest, oldest, 2 * AGE_BINS + 1, retstep=True)
        ages = np.exp(np.interp(marks, place, logs))
        shortest = min(7 * (rows.day or 0), 5 * curve.predict(0).item())
        periods, step = int(span / period) + 1, 2 * float(half_step)
        return cls(now, period, periods, cycle, ages[2:-1:2], ages[1::2], step, rows.day, shortest)


@dataclass(frozen=True, eq=False)
class Lexis:
    """`ended` and `expected` are arrays [period, age bin]. The expectation is that of a process that never changed."""

    axes: Axes
    ended: Floats
    expected: Floats

    @classmethod
    def of(cls, rows: Timeline, curve: Curve, axes: Axes, trust: float = _PRIOR_ENDINGS) -> Lexis:
        """Counts the rows in one pass, by the period of their start and a fine grid of ages.

        An ending and the exposure around it always fall into the same cell, so each cell's ratio is unbiased. At each
        age the curve counts as `trust` endings, beside those that were seen there in all periods.
        """
        rows = rows.take(axes.now - rows.started < axes.periods * axes.period)
        data, periods = rows.data, axes.periods
        knots = np.union1d(axes.edges, np.arange(periods + 1.0) * axes.period).astype(np.float64)
        cells = len(knots) - 1
        levels = curve.hazard_at(knots)
        cohort = (np.maximum(axes.now - rows.started, 0) / axes.period).astype(np.intp).clip(max=periods - 1)

        def count(index: np.ndarray, weight: Floats) -> Floats:
            return np.bincount(index, weight, periods * cells).reshape(periods, cells).astype(float, copy=False)

        def exposure_until(age: Floats) -> tuple[np.ndarray, Floats]:
            age = np.minimum(age, np.maximum(axes.now - rows.started, 0))
            cell = np.minimum(np.searchsorted(knots, age, side="right") - 1, cells - 1)
            index = cohort * cells + cell
            leaving = count(index, data.weight)
            passing = np.cumsum(leaving[:, ::-1], axis=1)[:, ::-1] - leaving
            partial = count(index, data.weight * np.minimum(curve.hazard_at(age) - levels[cell], _MOST_RISE))
            return index, passing * np.minimum(np.diff(levels), _MOST_RISE) + partial

        index, expected = exposure_until(rows.age)
        if data.entry.any():
            expected = np.maximum(expected - exposure_until(data.entry)[1], 0)
        period = np.maximum(np.arange(periods)[:, None] - (knots[:-1] / axes.period + 1e-9).astype(np.intp), 0)
        target = (period * AGE_BINS + np.searchsorted(axes.edges, knots[:-1], side="right")).ravel()
        ended, expected = (
            np.bincount(target, fine.ravel(), periods * AGE_BINS).reshape(periods, AGE_BINS).astype(np.float64)
            for fine in (count(index, data.weight * ~data.censored), expected)
        )
        table = cls(axes, ended, expected)._levelled(trust)._without_rhythm()
        return table._watched(np.bincount(cohort, None, periods))._levelled(trust)

    def bands(self) -> tuple[Floats, Floats]:
        """`ended` and `expected` in a few broad bands of age."""
        return _in_bands(self.ended), _in_bands(self.expected)

    def scaled(self, ended: Floats | float = 1.0, expected: Floats | float = 1.0) -> Lexis:
        """With each count multiplied by a factor for its period and band."""
        shape = (self.axes.periods, AGE_BINS // _BINS_IN_BAND)
        first, second = (np.broadcast_to(by, shape).repeat(_BINS_IN_BAND, axis=1) for by in (ended, expected))
        return Lexis(self.axes, self.ended * first, self.expected * second)

    def _levelled(self, trust: float) -> Lexis:
        """Expects as many endings at each age as were seen, but for the curve's own say, which is `trust` endings."""
        ratio = (self.ended.sum(axis=0) + trust) / (self.expected.sum(axis=0) + trust)
        return replace(self, expected=self.expected * ratio)

    def _without_rhythm(self) -> Lexis:
        """Expects fewer endings at the times of the week that always have fewer, so that a weekend is no change."""
        if self.axes.cycle == 1:
            return self
        phase = np.arange(self.axes.periods) % self.axes.cycle
        ended, expected = (np.equal.outer(np.arange(self.axes.cycle), phase) @ counts for counts in self.bands())
        common = ((ended.sum(axis=1) + 1) / (expected.sum(axis=1) + 1))[:, None]
        rhythm = (ended + _PRIOR_ENDINGS * common) / (expected + _PRIOR_ENDINGS)
        rhythm *= (expected.sum(axis=0) + 1e-9) / ((rhythm * expected).sum(axis=0) + 1e-9)
        return self.scaled(expected=rhythm[phase])

    def _watched(self, starts: np.ndarray) -> Lexis:
        """Without the time before the first ending, or stretches with many endings due and no start or ending."""
        ended = self.ended.sum(axis=1)
        is_silent = (ended == 0) & (starts == 0)
        stretch = np.cumsum(~is_silent)
        due = np.bincount(stretch, self.expected.sum(axis=1) * is_silent)[stretch]
        is_watched = ~(is_silent & (due > _DUE_IN_SILENCE))
        before_first = np.cumsum(ended[::-1])[::-1] == 0
        if self.expected[before_first].sum() > _DUE_IN_SILENCE:
            # The period of the first ending, and the one that overlaps it, were watched only in part.
            is_watched[max(int((~before_first).sum()) - 2, 0) :] = False
        return self.scaled(is_watched[:, None], is_watched[:, None])


def together(tables: Sequence[Lexis]) -> Lexis:
    """One table for classes of items that each have their own hazard, and whose mix may change over time.

    The classes' levels are fitted in turn with a factor for time, or a class that is all recent would hide a change.
    """
    axes = tables[0].axes
    ended, expected = np.array([table.ended for table in tables]), np.array([table.expected for table in tables])
    stretch = np.arange(axes.periods) * _STRETCHES // axes.periods
    is_same = np.equal.outer(stretch, stretch)
    seen, trend = is_same @ _in_bands(ended.sum(axis=0)), np.ones(ended.shape[1:])
    for _ in range(_ROUNDS):
        level = (ended.sum(axis=1) + 0.1) / ((expected * trend).sum(axis=1) + 0.1)
        due = (expected * level[:, None]).sum(axis=0)
        trend = ((seen + 1) / (is_same @ _in_bands(due) + 1)).repeat(_BINS_IN_BAND, axis=1)
    return Lexis(axes, ended.sum(axis=0), due)._levelled(0.1)


def _in_bands(counts: Floats) -> Floats:
    return counts.reshape(len(counts), -1, _BINS_IN_BAND).sum(axis=2)


def _period(span: float, day: float | None) -> tuple[float, int]:
    """The length of a period, which divides the week or the day where it can, and how many make that cycle."""
    wanted = span / _PERIODS
    for cycle in (7 * day, day) if day else ():
        if span >= _LEAST_CYCLES * cycle and (parts := round(cycle / wanted)):
            return cycle / parts, parts
    return wanted, 1
