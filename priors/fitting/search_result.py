"""What a search for the maximum of the likelihood finds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints


@dataclass(eq=False)
class SearchResult:
    """Where each group's search ended. `is_peak` is false if the likelihood was flat there, or steps ran out."""

    theta: Floats
    value: Floats
    covariance: Floats
    is_peak: Bools
    is_unfinished: Bools
    is_held: Bools
    """[group, parameter]: whether a bound stopped it."""

    @classmethod
    def nowhere(cls, groups: int, size: int) -> SearchResult:
        theta, covariance = np.full((groups, size), np.nan), np.zeros((groups, size, size))
        is_peak, is_unfinished = np.zeros((2, groups), bool)
        return cls(theta, np.full(groups, -np.inf), covariance, is_peak, is_unfinished, np.zeros((groups, size), bool))

    def take(self, groups: Ints | Bools) -> SearchResult:
        return SearchResult(*(column[groups] for column in vars(self).values()))

    def put(self, groups: Ints, other: SearchResult) -> None:
        for name, column in vars(self).items():
            column[groups] = getattr(other, name)

    def keep_better(self, groups: Ints, other: SearchResult) -> None:
        """Takes `other`'s results where they are higher. In a tie within rounding, a peak wins."""
        margin = 1e-9 * (self.is_peak[groups] * 1.0 - other.is_peak)
        is_better = other.value > self.value[groups] + margin
        self.put(groups[is_better], other.take(is_better))
