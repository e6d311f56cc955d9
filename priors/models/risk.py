"""Observations counted into cells: how many ended in each, out of how many at risk."""

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, cumulative
from baserate.priors.models.rounding_steps import RoundingSteps

_TINY = 1e-200


class RiskTable:
    """Cell j runs from knot j up to, but not including, knot j + 1.

    A row that enters or is censored inside a cell is at risk for that part of it. At a tie, ending comes before both.
    """

    def __init__(self, data: Observations, knots: Floats) -> None:
        self._knots = knots
        self._cells = len(knots) - 1
        steps = RoundingSteps(data)
        done, running = steps.finished(), data.take(data.censored)
        first, end = self._span(done)
        is_wide = end - first > 1
        self._first, self._end, self._weight = first[is_wide], end[is_wide], done.weight[is_wide]
        self._placed = self._count(first[~is_wide], done.weight[~is_wide])[:-1]
        self._others = self._present_until(*steps.at_edges(running.lower * ATOM, running.weight))
        if data.entry.any():
            entered = np.where(data.entry < data.upper, data.entry * ATOM, data.entry)
            self._others -= self._present_until(*steps.at_edges(entered, data.weight))

    @property
    def has_wide_rows(self) -> bool:
        """Whether some rows may have ended in more than one cell."""
        return len(self._weight) > 0

    def counts(self, rises: Floats) -> tuple[Floats, Floats]:
        """(ended, at risk) by cell. Wide rows are shared among their cells as the hazard `rises` expects."""
        ended = self._placed
        if self.has_wide_rows:
            survival = np.exp(-cumulative(rises))
            mass = survival[:-1] * -np.expm1(-rises)
            per_mass = self._weight / np.maximum(
                survival[self._first] - survival[self._end], 1e-14 * survival[self._first] + _TINY
            )
            covering = np.cumsum(self._count(self._first, per_mass) - self._count(self._end, per_mass))[:-1]
            ended = ended + mass * np.maximum(covering, 0)
        return ended, np.maximum(_sum_from(ended) + self._others, ended)

    def _position(self, x: Floats) -> Floats:
        return np.interp(x, self._knots, np.arange(self._cells + 1.0))

    def _span(self, done: Observations) -> tuple[Ints, Ints]:
        """The cells of each row: between the knots nearest to its bounds, and at least the cell of its middle."""
        low, high = self._position(done.lower), self._position(done.upper)
        first, end = np.rint(low).astype(np.intp), np.rint(high).astype(np.intp)
        middle = np.minimum((low + high) / 2, self._cells - 1).astype(np.intp)
        is_narrow = end <= first
        return np.where(is_narrow, middle, first), np.where(is_narrow, middle + 1, end)

    def _count(self, knot: Ints, weight: Floats) -> Floats:
        return np.bincount(knot, weight, minlength=self._cells + 1).astype(np.float64, copy=False)

    def _present_until(self, x: Floats, weight: Floats) -> Floats:
        """By cell, the weight of the rows that stay from the start until x."""
        part, whole = np.modf(self._position(x))
        cell = whole.astype(np.intp)
        return _sum_from(self._count(cell, weight))[1:] + self._count(cell, weight * part)[:-1]


def _sum_from(values: Floats) -> Floats:
    return np.cumsum(values[::-1])[::-1]
