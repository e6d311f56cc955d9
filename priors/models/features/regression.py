"""Features that shift and stretch one shape along an axis of totals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.models.features.terms import Coded

MOST_STRETCH = 3.0
"""Of the log of an item's scale, from the usual one."""


class Placement(NamedTuple):
    """Where each item lies on the axis."""

    location: Floats
    scale: Floats
    doubt: Floats
    """The variance of the estimate of its location."""

    def moved(self, by: Floats) -> Placement:
        """By so many of each item's own scale."""
        return self._replace(location=self.location + by * self.scale)

    def take(self, rows: Ints) -> Placement:
        return Placement(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Effects:
    """Tables with a value for each place of the terms."""

    location: Floats
    doubt: Floats
    log_scale: Floats
    location_bends: Floats
    log_scale_by_location: Floats
    doubt_bends: Floats
    log_scale_by_doubt: Floats
    usual_scale: float

    def place(self, coded: Coded) -> Placement:
        location, doubt = coded.sum_of(self.location), coded.sum_of(self.doubt)
        log_scale = coded.sum_of(self.log_scale) + np.interp(location, self.location_bends, self.log_scale_by_location)
        log_scale += np.interp(np.log(doubt), self.doubt_bends, self.log_scale_by_doubt)
        return Placement(location, self.usual_scale * np.exp(np.clip(log_scale, -MOST_STRETCH, MOST_STRETCH)), doubt)


@dataclass(frozen=True, eq=False)
class Shape:
    """An item's cumulative hazard at a knot is that of the residual (axis - location) / scale."""

    axis: Floats
    """At each knot."""
    residuals: Floats
    hazard: Floats
    """At each of `residuals`."""

    def hazards(self, placed: Placement, knots: Ints | slice = slice(None)) -> Floats:
        """An array [item, knot]. The chosen knots must include the first."""
        residuals = (self.axis[knots] - placed.location[:, None]) / placed.scale[:, None]
        hazard = np.interp(residuals, self.residuals, self.hazard)
        return hazard - hazard[:, :1]


def relative_doubt(placed: Sequence[Placement]) -> Floats:
    """The variance of each item's location over the square of its scale, averaged over the regressions."""
    return np.mean([where.doubt / where.scale**2 for where in placed], axis=0)
