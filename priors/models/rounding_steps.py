"""Rows that enter or are censored inside the interval to which finished rows were rounded.

Nothing shows where in such an interval the endings fell. Left free, an estimate puts them all after the censored rows
have gone, and forecasts come out short. A life table counts them as at risk for a share of the whole interval.
"""

from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.observations import Observations


class RoundingSteps:
    """The different intervals of the finished rows, in the order of their middles."""

    def __init__(self, data: Observations) -> None:
        self._done = done = data.take(~data.censored)
        self._is_cut = (done.lower == done.entry) & (done.entry > 0) & (done.lower < done.upper)
        whole = done.take((done.lower < done.upper) & ~self._is_cut)
        self._middle, first = np.unique((whole.lower + whole.upper) / 2, return_index=True)
        self._low, self._high = whole.lower[first], whole.upper[first]
        overlaps = self._high[:-1] > self._low[1:] * (1 + 1e-9)
        self._is_alone = ~(np.append(overlaps, False) | np.append(False, overlaps))

    def finished(self) -> Observations:
        """The finished rows. One that entered within the step in which it ended has that whole step as its interval."""
        done = self._done
        if not (len(self._middle) and self._is_cut.any()):
            return done
        step, inside = self._step_of(done.lower)
        widen = self._is_cut & inside & np.isclose(done.upper, self._high[step], rtol=1e-9, atol=0)
        return replace(done, lower=np.where(widen, self._low[step], done.lower))

    def at_edges(self, x: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """Points and their weights, with each point inside a step shared between the step's two edges."""
        if not len(self._middle):
            return x, weight
        step, inside = self._step_of(x)
        low, high = self._low[step[inside]], self._high[step[inside]]
        late = weight[inside] * (x[inside] - low) / (high - low)
        return np.concatenate([x[~inside], low, high]), np.concatenate([weight[~inside], weight[inside] - late, late])

    def _step_of(self, x: Floats) -> tuple[Ints, Bools]:
        """The nearest interval, and whether it is a step around x: centred on it, or overlapping no other."""
        step = np.searchsorted((self._middle[1:] + self._middle[:-1]) / 2, x)
        is_step = self._is_alone[step] | np.isclose(x, self._middle[step], rtol=1e-7, atol=0)
        return step, is_step & (self._low[step] < x) & (x < self._high[step])
