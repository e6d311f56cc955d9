"""How many of a set of open items end within some time, given that items move together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from baserate.priors.arrays import Floats, Ints

_LEAST_VARIANCE = 1e-9
_LEAST_SHAPE = 0.2


@dataclass(frozen=True, eq=False)
class Count:
    """The number of items that end. The fields are arrays of one shape, with a place for each set of items.

    One unknown factor multiplies all the items' hazards. Its `spread` is the standard deviation of its log. The count
    is a beta variable with the mean and variance that follow, rounded to a whole number.
    """

    open: Floats
    expected: Floats
    variance_alone: Floats
    """If the items were independent."""
    variance_shared: Floats
    """What a spread of 1 adds to that, by the delta method."""

    @classmethod
    def of(cls, rises: Floats, weight: Floats, firsts: Ints) -> Count:
        """From the rises in cumulative hazard, as an array [item, time]. Each set of items starts at one of `firsts`.

        >>> Count.of(np.full((100, 1), np.log(2)), np.ones(100), np.array([0])).quantile(0.9, spread=0).item()
        56.0
        """
        survival = np.exp(-rises)
        slope = survival * rises

        def total(values: Floats | float) -> Floats:
            return np.add.reduceat(weight[:, None] * values, firsts)

        expected = total(1 - survival)
        shared = np.maximum(total(slope) ** 2 - total(slope**2), 0)
        return cls(total(1.0) + 0 * expected, expected, total(survival * (1 - survival)), shared)

    def below(self, count: Floats, spread: Floats | float) -> Floats:
        """The chance that fewer than `count` end."""
        return scipy.special.betainc(*self._shapes(spread), np.clip(count / (self.open + 1), 0, 1))

    def quantile(self, share: float, spread: Floats | float) -> Floats:
        found = np.floor(scipy.special.betaincinv(*self._shapes(spread), share) * (self.open + 1))
        return np.minimum(found, self.open)

    def _shapes(self, spread: Floats | float) -> tuple[Floats, Floats]:
        mean = (self.expected + 0.5) / (self.open + 1)
        variance = np.maximum(self.variance_alone + np.square(spread) * self.variance_shared, _LEAST_VARIANCE)
        size = mean * (1 - mean) * (self.open + 1) ** 2 / variance - 1
        size = np.maximum(size, _LEAST_SHAPE / np.minimum(mean, 1 - mean))
        return mean * size, (1 - mean) * size
