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
    """The cumulative hazard at each knot, from 0. As an array [item, knot] it is a curve for each item, and the first
    axis of every t or x then runs over those items, or has length 1."""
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
        share = np.insert(rise / steep * -np.expm1(-steep), rise.shape[-1], 1.0, axis=-1)
        return -log_sum_from(np.log(np.maximum(share, _TINY)) - self.hazard - self._logs)

    @property
    def per_item(self) -> bool:
        return self.hazard.ndim == 2

    def levels(self, sampling: str) -> Floats:
        """The level at each knot."""
        return self.hazard if sampling == "survival" else self._uniform_levels

    def hazard_at(self, x: Floats) -> Floats:
        return self._level(x, "survival")

    def _level(self, x: Floats, sampling: str) -> Floats:
        levels = self.levels(sampling)
        if sampling == "uniform" and ((levels[..., 1] - levels[..., 0] > _MOST_IN_FIRST_CELL) & (x.T == 0)).any():
            raise improper_at_zero()
        return interpolate(np.log(np.maximum(x, _TINY)), self._logs, levels)

    def _total(self, t: Floats, rise: Floats, sampling: str) -> Floats:
        # A quantile that falls on a flat stretch is that stretch's start, whichever way its level was rounded.
        target = self._level(t, sampling)[:, None] + rise * (1 - _ROUNDING)
        beyond = np.inf if self.endless else None
        return np.exp(interpolate(target, self.levels(sampling), self._logs, right=beyond))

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


def interpolate(x: Floats, xp: Floats, fp: Floats, right: float | None = None) -> Floats:
    """`np.interp`, where `xp` or `fp` may be arrays [item, knot]. The first axis of `x` then runs over the items.

    >>> interpolate(np.array([1.0, 1.0]), np.array([[0.0, 2.0], [0.0, 4.0]]), np.array([0.0, 8.0])).tolist()
    [4.0, 2.0]
    """
    if xp.ndim == fp.ndim == 1:
        return np.interp(x, xp, fp, right=right)
    x, knots = np.atleast_1d(x), xp.shape[-1]
    first = (np.arange(len(xp if xp.ndim == 2 else fp)) * knots).reshape(-1, *[1] * (x.ndim - 1))
    if xp.ndim == 1:
        cell = np.clip(np.searchsorted(xp, x, side="right") - 1, 0, knots - 2) + 0 * first
    else:
        # A binary search in all rows at once.
        cell, span, flat = np.broadcast_to(first, np.broadcast_shapes(first.shape, x.shape)), knots - 1, xp.ravel()
        while span > 1:
            cell = cell + span // 2 * (flat.take(cell + span // 2) <= x)
            span -= span // 2
        cell = cell - first
    x0, x1, f0, f1 = (a.take((cell + first if a.ndim == 2 else cell) + step) for a in (xp, fp) for step in (0, 1))
    inside = f0 + (np.clip(x, x0, x1) - x0) / np.maximum(x1 - x0, _TINY) * (f1 - f0)
    found = np.where(x >= x1, f1, inside)
    return found if right is None else np.where(x > x1, right, found)


def log_sum_from(logs: Floats) -> Floats:
    """For each place, the log of the sum of exp(logs) from there to the end."""
    return np.logaddexp.accumulate(logs[..., ::-1], axis=-1)[..., ::-1]


def cumulative(steps: Floats) -> Floats:
    """From a value per cell to the running sum at each knot."""
    return np.cumulative_sum(steps, axis=-1, dtype=np.float64, include_initial=True)
