"""The peaks of the posterior over clusters and their widths, by Newton's method from many starts at once."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.space.posterior import WISHART_DEGREES, blocks, log_integrand, log_peak_odds

_MOST_STEPS = 60
_LONGEST_STEP = 1.5
_SMALLEST_GAIN = 0.02
NEGLIGIBLE = 12.0
"""A peak whose log mass is this far below the highest adds nothing to the sum."""


class Peaks(NamedTuple):
    """Gaussian approximations to the integrand: `parameters + root @ z` for a standard normal z."""

    parameters: Floats
    height: Floats
    root: Floats
    pull: Floats
    """The Newton step, in units of z."""

    def take(self, rows: Ints) -> Peaks:
        return Peaks(*(field[rows] for field in self))

    def log_mass(self) -> Floats:
        """Laplace's approximation to each peak's part of the Bayes factor."""
        return self.height + np.linalg.slogdet(self.root)[1] + 3 * math.log(2 * math.pi)


def find_peaks(points: Floats, starts: Floats) -> Peaks:
    """The distinct peaks above the starts that are not negligible, the heaviest first."""
    peaks = approximate(points, starts)
    reach = np.ones(len(starts))
    for _ in range(_MOST_STEPS):
        climbing = np.flatnonzero(reach * (peaks.pull**2).sum(axis=1) > 2 * _SMALLEST_GAIN)
        if not climbing.size:
            break
        here = peaks.take(climbing)
        step = (here.root @ here.pull[:, :, None])[:, :, 0]
        length = np.abs(np.linalg.solve(_frame(here.parameters), step[:, :, None])).max(axis=(1, 2))
        scale = reach[climbing] * np.minimum(1, _LONGEST_STEP / length)
        there = approximate(points, here.parameters + scale[:, None] * step)
        higher = there.height > here.height
        for field, new in zip(peaks, there, strict=True):
            field[climbing[higher]] = new[higher]
        reach[climbing] = np.where(higher, np.minimum(1, 2 * reach[climbing]), reach[climbing] / 3)
    return _distinct(peaks)


def _distinct(peaks: Peaks) -> Peaks:
    peaks = peaks.take(np.argsort(-peaks.height))
    gaps = np.linalg.solve(peaks.root, peaks.parameters.T - peaks.parameters[:, :, None])
    beside_a_higher = np.triu((gaps**2).sum(axis=1) < 1, k=1).any(axis=0)
    mass = np.where(beside_a_higher, -np.inf, peaks.log_mass())
    return peaks.take(np.argsort(-mass)[: np.count_nonzero(mass > mass.max() - NEGLIGIBLE)])


def approximate(points: Floats, parameters: Floats) -> Peaks:
    """The integrand's height, slope and width at each row, which need not be a peak."""
    parts = [_likelihood(points, parameters[rows]) for rows in blocks(len(parameters), 4 * len(points))]
    log_product, slope, curvature = map(np.concatenate, zip(*parts, strict=True))
    _add_prior(parameters, len(points), slope, curvature)
    values, vectors = np.linalg.eigh(curvature)
    # Taking sizes alone makes every step go uphill; the floor keeps a flat direction about as wide as the cluster.
    local_root = vectors / np.sqrt(np.maximum(np.abs(values), 1))[:, None, :]
    height = log_integrand(parameters, log_product, len(points))
    return Peaks(parameters.copy(), height, _frame(parameters) @ local_root, (slope[:, None, :] @ local_root)[:, 0])


def _frame(parameters: Floats) -> Floats:
    """Maps changes d in the cluster's own units to changes of its parameters. Derivatives are taken in d, where

    u becomes exp(d2) (u - d0),    v becomes exp(d3) (v - d1 - d4 (u - d0)),    logit alpha gains d5.
    """
    a, c = np.exp(parameters.T[2:4])
    frame = np.tile(np.eye(6), (len(parameters), 1, 1))
    frame[:, 0, 0], frame[:, 1, 0], frame[:, 1, 1], frame[:, 4, 4] = 1 / a, parameters[:, 4] / a, 1 / c, a / c
    return frame


def _likelihood(points: Floats, parameters: Floats) -> tuple[Floats, Floats, Floats]:
    """sum log(1 + odds), and the gradient and Hessian of log(prod(1 + odds) - 1)."""
    x0, y0, log_a, log_c, b, _ = parameters.T[:, :, None]
    dx = points[:, 0] - x0
    u, v = np.exp(log_a) * dx, np.exp(log_c) * (points[:, 1] - y0 - b * dx)
    uu, vv = u * u, v * v
    odds = np.exp(np.maximum(log_peak_odds(parameters)[:, None] - (uu + vv) / 2, -100))
    belongs = odds / (1 + odds)
    scores = np.stack([u, v, 1 - uu, 1 - vv, u * v, np.ones_like(u)], axis=1)
    slope = (scores @ belongs[:, :, None])[:, :, 0]
    curvature = (scores * (belongs / (1 + odds))[:, None, :]) @ scores.transpose(0, 2, 1)
    curvature += (slope @ _SECOND_DERIVATIVES).reshape(-1, 6, 6)
    log_product = np.log1p(odds).sum(axis=1)
    without_empty = -1 / np.expm1(-log_product)[:, None]
    slope *= without_empty
    curvature *= without_empty[:, :, None]
    curvature -= np.exp(-log_product)[:, None, None] * slope[:, :, None] * slope[:, None, :]
    return log_product, slope, curvature


def _second_derivatives() -> Floats:
    """A point's log odds has second derivatives that are linear in its first: (u, v, 1 - uu, 1 - vv, uv, 1)."""
    u, v, one_less_uu, one_less_vv, uv, one = np.eye(6)
    uu, vv = one - one_less_uu, one - one_less_vv
    entries = {(0, 0): -one, (1, 1): -one, (2, 2): -2 * uu, (3, 3): -2 * vv, (4, 4): -uu}
    entries |= {(0, 2): 2 * u, (1, 3): 2 * v, (0, 4): -v, (1, 4): -u, (3, 4): 2 * uv}
    table = np.zeros((6, 6, 6))
    for (row, column), entry in entries.items():
        table[:, row, column] = table[:, column, row] = entry
    return table.reshape(6, 36)


_SECOND_DERIVATIVES = _second_derivatives()


def _add_prior(parameters: Floats, points: int, slope: Floats, curvature: Floats) -> None:
    """Adds the derivatives of the shape's prior and of alpha (1 - alpha)^(N + 1)."""
    a, c = np.exp(parameters.T[2:4])
    bc, share = parameters[:, 4] * c, expit(parameters[:, 5])
    slope[:, 2] += WISHART_DEGREES - 1 - a * a
    slope[:, 3] += WISHART_DEGREES + 1 - c * c - bc * bc
    slope[:, 4] -= a * bc
    slope[:, 5] += 1 - (points + 2) * share
    curvature[:, 2, 2] -= 2 * a * a
    curvature[:, 3, 3] -= 2 * (c * c + bc * bc)
    curvature[:, [3, 4], [4, 3]] -= (2 * a * bc)[:, None]
    curvature[:, 4, 4] -= a * a
    curvature[:, 5, 5] -= (points + 2) * share * (1 - share)
