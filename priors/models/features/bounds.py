"""The likelihood of every kind of row under logistic noise, along an axis of totals.

The chance of lying between the residuals a and b is F(b) S(a) (1 - exp(a - b)), which also gives the density when
a = b. A row's likelihood is that of its own bounds over that of the window in which it could have been seen.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, Curve

Transform = Callable[[Floats], Floats]

FAR = 35.0
"""The residual that stands for an infinite one."""
ENDLESS = 1e12
"""The place on an axis that stands for an infinite total, and its negative for a total of 0."""
_DAMPING = 0.004
"""Where features settle the total entirely there is no curvature, and an undamped step would undo all effects."""


def log_odds_axis(curve: Curve) -> Transform:
    """The log odds of having ended by x. With logistic noise and no effects, it gives the curve back."""

    def log_odds(x: Floats) -> Floats:
        hazard = curve.hazard_at(x)
        return np.minimum(hazard, 1e8) + np.log(np.maximum(-np.expm1(-hazard), 1e-12))

    return log_odds


@dataclass(frozen=True)
class Bounds:
    """The rows' places on an axis. Each total is from `lower` to `upper`, and was seen from `entry` to `limit`."""

    lower: Floats
    upper: Floats
    entry: Floats
    limit: Floats

    @classmethod
    def of(cls, data: Observations, axis: Transform, limits: Floats | None = None) -> Bounds:
        def on_axis(x: Floats) -> Floats:
            return np.where(x == 0, -ENDLESS, np.where(np.isinf(x), ENDLESS, axis(np.clip(x, 1e-300, 1e300))))

        upper = np.where(data.lower == data.upper, data.upper * ATOM, data.upper)
        limit = np.full(len(data), ENDLESS) if limits is None else on_axis(limits * ATOM)
        return cls(on_axis(data.lower), on_axis(upper), on_axis(data.entry), limit)

    def take(self, rows: Ints) -> Bounds:
        return Bounds(self.lower[rows], self.upper[rows], self.entry[rows], self.limit[rows])

    def residuals(self, location: Floats, scale: Floats | float) -> list[Floats]:
        """Of `lower`, `upper`, `entry` and `limit`."""
        return [np.clip((x - location) / scale, -FAR, FAR) for x in (self.lower, self.upper, self.entry, self.limit)]

    def of_location(self, location: Floats, scale: Floats | float) -> tuple[Floats, Floats]:
        """The slope and the curvature of each row's log-likelihood in its location."""
        slope, curvature = self._derivatives(_in_location, location, scale)
        return slope / scale, curvature / scale**2

    def of_log_scale(self, location: Floats, scale: Floats | float) -> tuple[Floats, Floats]:
        return self._derivatives(_in_log_scale, location, scale)

    def _derivatives(
        self, between: Callable[[Floats, Floats], Floats], location: Floats, scale: Floats | float
    ) -> tuple[Floats, Floats]:
        found = between((self.lower - location) / scale, (self.upper - location) / scale)
        if self.entry.max() > -ENDLESS or self.limit.min() < ENDLESS:
            found -= between((self.entry - location) / scale, (self.limit - location) / scale)
        slope, curvature = found
        # The squared slope has the same mean as the curvature, and keeps a step short where that vanishes.
        return slope, 0.65 * np.maximum(curvature, 0) + 0.35 * np.minimum(slope**2, 4 * np.abs(slope)) + _DAMPING


def _in_location(a: Floats, b: Floats) -> Floats:
    a, b = expit(a), expit(b)
    return np.array([a + b - 1, a * (1 - a) + b * (1 - b)])


def _in_log_scale(a: Floats, b: Floats) -> Floats:
    width, a, b = np.clip(b - a, 1e-9, FAR), np.clip(a, -FAR, FAR), np.clip(b, -FAR, FAR)
    below, above = expit(a), expit(-b)
    pull = a * below - b * above
    return np.array([pull - width / np.expm1(width), pull + a**2 * below * (1 - below) + b**2 * above * (1 - above)])
