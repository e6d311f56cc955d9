"""The x_min whose power law is nearest the data above it (Clauset, Shalizi and Newman 2009), without trying each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baserate.priors.arrays import Floats, Ints

FEWEST_ITEMS = 10
FEWEST_VALUES = 3
_DIRECT_TERMS = 8
_STEP = 1e-4


def log_scaled_zeta(gamma: Any, first: Any) -> Floats:
    """log of the sum of (k / first)^-gamma over k = first, first + 1, ...; Hurwitz's zeta itself would underflow."""
    direct = sum(np.exp(-gamma * np.log1p(k / first)) for k in range(1, _DIRECT_TERMS))
    end = first + _DIRECT_TERMS
    # The Euler-Maclaurin formula gives the remaining terms.
    later = (gamma + 1) * (gamma + 2) / end**2 * (1 / 720 - (gamma + 3) * (gamma + 4) / end**2 / 30240)
    rest = end / (gamma - 1) + 1 / 2 + gamma / end * (1 / 12 - later)
    return np.log1p(direct + rest * np.exp(-gamma * np.log1p(_DIRECT_TERMS / first)))


def discrete_moments(gamma: Floats, first: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of log(k / first) under a discrete power law."""
    step = _STEP * (gamma - 1)
    below, middle, above = (log_scaled_zeta(gamma + side * step, first) for side in (-1, 0, 1))
    return (below - above) / (2 * step), (below - 2 * middle + above) / step**2


@dataclass(eq=False)
class Tails:
    """Every candidate tail of sorted, distinct, positive values. Candidate i has x_min = values[i]."""

    values: Floats
    weight: Floats
    discrete: bool

    @cached_property
    def logs(self) -> Floats:
        return np.log(self.values)

    @cached_property
    def beyond(self) -> Floats:
        """The weight at or above each value."""
        return self.weight[::-1].cumsum()[::-1]

    @cached_property
    def count(self) -> int:
        """How many candidates leave enough of a tail."""
        return max(min(int((self.beyond >= FEWEST_ITEMS).sum()), len(self.values) - FEWEST_VALUES + 1), 0)

    @cached_property
    def gammas(self) -> Floats:
        """Each candidate's maximum-likelihood exponent."""
        gaps = np.log1p(np.diff(self.values) / self.values[:-1]) * self.beyond[1:]
        mean_log = gaps[::-1].cumsum()[::-1][: self.count] / self.beyond[: self.count]
        if not self.discrete:
            return 1 + 1 / mean_log
        first = self.values[: self.count]
        # This start is exact for a geometric tail, and Newton's method on the log of the mean is nearly linear.
        spacing = np.log1p(1 / first)
        gammas = 1 + np.log1p(spacing / mean_log) / spacing
        moving = np.arange(self.count)
        for _ in range(50):
            mean, variance = discrete_moments(gammas[moving], first[moving])
            step = np.log(mean / mean_log[moving]) * mean / variance / (gammas[moving] - 1)
            gammas[moving] = 1 + (gammas[moving] - 1) * np.exp(step)
            if not len(moving := moving[np.abs(step) > 1e-5]):
                break
        return gammas

    @cached_property
    def log_norms(self) -> Floats:
        return log_scaled_zeta(self.gammas, self.values[: self.count])

    def log_reach(self, candidate: Any, values: Floats, logs: Floats) -> Floats:
        """The log of the fitted probability of reaching at least these values."""
        gamma, above = self.gammas[candidate], logs - self.logs[candidate]
        if not self.discrete:
            return (1 - gamma) * above
        return log_scaled_zeta(gamma, values) - self.log_norms[candidate] - gamma * above

    def gaps(self, candidate: Any, at: Any) -> Floats:
        """How far a candidate's fitted share at or above values[at] lies from the observed one."""
        fitted = np.exp(self.log_reach(candidate, self.values[at], self.logs[at]))
        return np.abs(fitted - self.beyond[at] / self.beyond[candidate])

    def nearest(self) -> tuple[int, float]:
        """The candidate with the smallest Kolmogorov-Smirnov distance, and that distance."""
        return self._search(np.inf, first_will_do=False)

    def any_nearer_than(self, distance: float) -> bool:
        return self._search(distance, first_will_do=True)[1] < distance

    def _search(self, least: float, first_will_do: bool) -> tuple[int, float]:
        """Branch and bound. The gap at any one value is a floor under a candidate's distance, and the value where
        one candidate is furthest off gives a high floor for its neighbours too, so few are ever measured in full.
        """
        best, alive, floors = -1, np.arange(self.count), np.zeros(self.count)
        for share in (0.6, 0.25, 0.85):
            floors = np.maximum(floors, self.gaps(alive, self._where_share_is_left(alive, share)))
        while len(alive):
            most_promising = floors.argmin()
            if floors[most_promising] > least:
                break
            candidate = int(alive[most_promising])
            gaps = self.gaps(candidate, slice(candidate, None))
            if (gaps.max(), candidate) < (least, best):
                least, best = float(gaps.max()), candidate
                if first_will_do:
                    break
            keep = floors <= least
            keep[most_promising] = False
            alive, floors, furthest = alive[keep], floors[keep], candidate + int(gaps.argmax())
            reaching = slice(alive.searchsorted(furthest))
            floors[reaching] = np.maximum(floors[reaching], self.gaps(alive[reaching], furthest))
        return best, least

    def _where_share_is_left(self, candidates: Ints, share: float) -> Ints:
        return np.minimum((-self.beyond).searchsorted(-share * self.beyond[candidates]), len(self.values) - 1)
