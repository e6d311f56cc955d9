"""How many endings were due in a stretch of the calendar, given the items at risk and the hazard of the rest.

A stretch in which many were due and none was recorded was not watched.
"""

import numpy as np

from baserate.priors.arrays import Bools, Floats

_ENOUGH_ROWS = 50_000
_MOST_FOR_ONE_ITEM = 3.0
"""One item that outlasts all others is an oddity of that item, and says little of what was watched."""


class Hazard:
    """Nelson and Aalen's cumulative hazard, from totals so far and the ages at which the rows came into view."""

    def __init__(self, totals: Floats, finished: Bools, entry: Floats | None = None) -> None:
        some = slice(None, None, len(totals) // _ENOUGH_ROWS + 1)
        totals, finished = totals[some], finished[some]
        self._ages, ended = np.unique(totals[finished], return_counts=True)
        entered = len(totals) if entry is None else np.searchsorted(np.sort(entry[some]), self._ages, "right")
        at_risk = entered - np.searchsorted(np.sort(totals), self._ages)
        self._cumulative = np.append(0, np.cumsum(ended / np.maximum(at_risk, ended)))

    def due(self, since: Floats | float, until: Floats) -> Floats:
        """For each item, the endings due strictly between two ages."""
        first, last = np.searchsorted(self._ages, since, "right"), np.searchsorted(self._ages, until)
        return np.clip(self._cumulative[last] - self._cumulative[first], 0, _MOST_FOR_ONE_ITEM)
