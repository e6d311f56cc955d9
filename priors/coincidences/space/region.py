"""The rectangle in which points could have fallen, and the scaling that makes their unit irrelevant."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.checks import RowError
from baserate.priors.errors import InputError

MOST_POINTS = 2_000_000
_LONGEST_ASPECT = 1e5


@dataclass(frozen=True)
class Region:
    x0: float
    x1: float
    y0: float
    y1: float

    def __post_init__(self) -> None:
        width, height = self.x1 - self.x0, self.y1 - self.y0
        if not (0 < width < math.inf and 0 < height < math.inf):
            raise InputError(f"The region {self} has no area. Give X0,X1,Y0,Y1 with X0 below X1 and Y0 below Y1.")
        if max(width / height, height / width) > _LONGEST_ASPECT:
            raise InputError(
                f"The region {self} is over {_LONGEST_ASPECT:,.0f} times as long as it is wide. "
                "Put x and y in the same unit."
            )

    def __str__(self) -> str:
        return ",".join(f"{edge:.12g}" for edge in (self.x0, self.x1, self.y0, self.y1))

    @classmethod
    def of(cls, edges: Region | ArrayLike) -> Region:
        if isinstance(edges, Region):
            return edges
        try:
            x0, x1, y0, y1 = map(float, np.ravel(edges))
        except (TypeError, ValueError):
            raise InputError("A region is four numbers, X0,X1,Y0,Y1, such as -5,5,-5,5.") from None
        return cls(x0, x1, y0, y1)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x0 / 2 + self.x1 / 2, self.y0 / 2 + self.y1 / 2

    def unit(self, area: float) -> float:
        """The length that becomes 1 when the region is scaled evenly to `area`."""
        return math.sqrt(self.x1 - self.x0) * math.sqrt((self.y1 - self.y0) / area)

    def checked(self, points: ArrayLike) -> Floats:
        """Rows of (x, y), all inside the region or on its edge."""
        try:
            given = np.asarray(points, dtype=float)
        except (TypeError, ValueError):
            raise InputError("The points must be rows of two numbers, x and y.") from None
        if given.ndim != 2 or given.shape[1] != 2 or not len(given):
            raise InputError(f"Give one or more rows of two numbers, x and y, not an array of shape {given.shape}.")
        outside = np.flatnonzero(~((given >= (self.x0, self.y0)) & (given <= (self.x1, self.y1))).all(axis=1))
        if outside.size:
            x, y = given[outside[0]]
            if math.isnan(x) or math.isnan(y):
                raise RowError(int(outside[0]), "the point lacks a coordinate. Fill it in or remove the row.")
            raise RowError(
                int(outside[0]),
                f"the point ({x:.12g}, {y:.12g}) is outside the region {self} (points outside: {outside.size:,}). "
                "Give the whole area in which points could have fallen, as X0,X1,Y0,Y1, or remove the row.",
            )
        return given

    def scaled(self, points: ArrayLike, area: float) -> Floats:
        """The points once the region is centred on the origin and scaled evenly to `area`."""
        given = self.checked(points)
        if len(given) > MOST_POINTS:
            raise InputError(
                f"{len(given):,} points are more than the limit of {MOST_POINTS:,}. Score a random sample."
            )
        return (given - self.centre) / self.unit(area)
