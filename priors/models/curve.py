"""A distribution given by its cumulative hazard at knots, and linear in log x between them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations
from baserate.priors.models.model import Model, improper_at_zero

ATOM = 1 + 1e-12
"""A point mass at x is a cell from x to x * ATOM, so that it still lies ahead of an item that has lasted exactly x."""

_TINY = 1e-300
_ROUNDING = 1e-11
# Under the uniform rule a density that is positive at 0 gives every decade above 0 the same mass, the first cell too.
_MOST_IN_FIRST_CELL = 1e-3


@dataclass(frozen=True, eq=False)
class Curve(Model):
    knots: Floats
    """Positive and rising."""
    hazard: Floats
    """The cumulative hazard at each knot, from 0."""
    endless: bool = False
    """Whether the mass beyond the last knot never ends. Otherwise it ends there."""

    @cached_property
    def _logs(self) -> Floats:
        return np.log(self.knots)

    @cached_property
    def _uniform_levels(self) -> Floats:
        # Within a cell survival is a power of x, so the integral of p(x) / x has a closed form.
        rise = np.diff(self.hazard)
        steep = np.maximum(rise + np.diff(self._logs), _TINY)
        share = np.append(rise / steep * -np.expm1(-steep), 1.0)
        return -log_sum_from(np.log(np.maximum(share, _TINY)) - self.hazard - self._logs)

    def levels(self, sampling: str) -> Floats:
        """The level at each knot."""
        return self.hazard if sampling == "survival" else self._uniform_levels

    def hazard_at(self, x: Floats) -> Floats:
        return self._level(x, "survival")

    def _level(self, x: Floats, sampling: str) -> Floats:
        levels = self.levels(sampling)
        if sampling == "uniform" and levels[1] - levels[0] > _MOST_IN_FIRST_CELL and not x.all():
            raise improper_at_zero()
        return np.interp(np.log(np.maximum(x, _TINY)), self._logs, levels)

    def _total(self, t: Floats, rise: Floats, sampling: str) -> Floats:
        # A quantile that falls on a flat stretch is that stretch's start, whichever way its level was rounded.
        target = self._level(t, sampling)[:, None] + rise * (1 - _ROUNDING)
        beyond = np.inf if self.endless else None
        return np.exp(np.interp(target, self.levels(sampling), self._logs, right=beyond))

    def log_likelihood(self, data: Observations) -> float:
        """On the same scale as a family's: a density for exact rows, a probability for the others."""
        low = self.hazard_at(data.lower)
        exact = data.lower == data.upper
        step = data.lower * 1e-6
        rise = self.hazard_at(np.where(exact, data.lower + step, data.upper)) - low
        chance = np.where(data.censored, 1, -np.expm1(-rise) / np.where(exact, step, 1))
        return float(data.weight @ (np.log(np.maximum(chance, _TINY)) - low + self.hazard_at(data.entry)))

    def continued_by(self, tail: Curve) -> Curve:
        """This curve, and beyond its last knot the hazard of `tail`."""
        beyond = tail.knots > self.knots[-1]
        rise = tail.hazard[beyond] - tail.hazard_at(self.knots[-1:])
        return Curve(
            np.append(self.knots, tail.knots[beyond]), np.append(self.hazard, self.hazard[-1] + rise), tail.endless
        )


def log_sum_from(logs: Floats) -> Floats:
    """For each place, the log of the sum of exp(logs) from there to the end."""
    return np.logaddexp.accumulate(logs[::-1])[::-1]


def cumulative(steps: Floats) -> Floats:
    """From a value per cell to the running sum at each knot."""
    return np.concatenate([[0.0], np.cumsum(steps)])
