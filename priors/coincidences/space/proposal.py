"""The distribution from which the importance sampler draws clusters."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.space.posterior import AREA, WISHART_DEGREES, blocks, log_shape_prior

_T_DEGREES = 5
_LOG_T_CONSTANT = math.lgamma(_T_DEGREES / 2 + 3) - math.lgamma(_T_DEGREES / 2) - 3 * math.log(_T_DEGREES * math.pi)
_LEAST_ROAMING = 0.15
_TRUST_IN_OLD_SHAPE = 15.0
"""In effective draws: a component moves far only on the word of many more than these."""


@dataclass(frozen=True)
class Proposal:
    """A mixture of Student's t around peaks, and a last, roaming component: a shape from the prior near any point.

    Far from the points the roaming density falls exactly as the integrand does, so no weight there can be large.
    """

    centres: Floats
    roots: Floats
    shares: Floats
    roaming_logit: float

    def draw(self, points: Floats, count: int, random: np.random.Generator) -> Floats:
        *around_peaks, roaming = random.multinomial(count, self.shares)
        component = np.repeat(np.arange(len(self.centres)), around_peaks)
        z = random.standard_normal((len(component), 6))
        z /= np.sqrt(random.chisquare(_T_DEGREES, (len(component), 1)) / _T_DEGREES)
        near = self.centres[component] + np.einsum("nij,nj->ni", self.roots[component], z)
        # The prior is zero to machine precision long before exp(2 log a) would overflow.
        np.clip(near[:, 2:4], -40, 40, out=near[:, 2:4])
        return np.concatenate([near, self._roam(points, roaming, random)])

    def _roam(self, points: Floats, count: int, random: np.random.Generator) -> Floats:
        a, c = (np.sqrt(random.chisquare(degrees, count)) for degrees in (WISHART_DEGREES - 1, WISHART_DEGREES))
        u, v, bc = random.standard_normal((3, count))
        x, y = points[random.integers(len(points), size=count)].T
        logit = random.logistic(self.roaming_logit, size=count)
        return np.array([x + u / a, y + (v + bc * u / a) / c, np.log(a), np.log(c), bc / c, logit]).T

    def log_roaming(self, parameters: Floats, mean_odds: Floats) -> Floats:
        """The roaming component's share times its density. `mean_odds` is the mean over the points."""
        offset = np.abs(parameters[:, 5] - self.roaming_logit)
        log_centre = np.log(mean_odds / AREA) - parameters[:, 5]
        return (
            np.log(self.shares[-1]) + log_centre + log_shape_prior(parameters) - offset - 2 * np.log1p(np.exp(-offset))
        )

    def near_peaks(self, parameters: Floats) -> Floats:
        """Each other component's share times its density, as [component, draw]."""
        inverse = np.linalg.inv(self.roots)
        scale = self.shares[:-1] * np.exp(_LOG_T_CONSTANT - np.linalg.slogdet(self.roots)[1])
        offset = inverse @ self.centres[:, :, None]
        closeness = np.empty((len(scale), len(parameters)))
        for rows in blocks(len(parameters), 6 * len(scale)):
            z = (inverse.reshape(-1, 6) @ parameters[rows].T).reshape(len(scale), 6, -1) - offset
            closeness[:, rows] = 1 + np.einsum("kin,kin->kn", z, z) / _T_DEGREES
        return scale[:, None] * closeness ** -(_T_DEGREES / 2 + 3)

    def refitted(self, parameters: Floats, credit: Floats) -> Proposal:
        """One step of EM towards weighted draws. `credit[component, draw]` sums to 1, with the roaming row last."""
        totals = credit.sum(axis=1)
        weights = credit / np.maximum(totals, 1e-300)[:, None]
        effective = weights.sum(axis=1) / np.maximum((weights**2).sum(axis=1), 1e-300)
        trust = effective / (effective + _TRUST_IN_OLD_SHAPE)
        centres, roots = self.centres.copy(), self.roots.copy()
        for k in np.flatnonzero(totals[:-1] > 1e-3):
            z = np.linalg.inv(roots[k]) @ (parameters - centres[k]).T
            mean = trust[k] * (z @ weights[k])
            spread = trust[k] * (z * weights[k]) @ z.T + (1 - trust[k]) * np.eye(6) - np.outer(mean, mean)
            centres[k] += roots[k] @ mean
            roots[k] = roots[k] @ np.linalg.cholesky(spread)
        logit = self.roaming_logit + trust[-1] * (weights[-1] @ parameters[:, 5] - self.roaming_logit)
        return Proposal(centres, roots, _defended(0.8 * totals + 0.2 * self.shares), logit)

    def joined(self, centres: Floats, roots: Floats, shares: Floats) -> Proposal:
        """With more components, whose `shares` are relative to 1 for all the present ones."""
        return Proposal(
            np.concatenate([centres, self.centres]),
            np.concatenate([roots, self.roots]),
            _defended(np.concatenate([shares, self.shares])),
            self.roaming_logit,
        )


def roaming_only(points: int) -> Proposal:
    """Chance clusters hold about the square root of the number of points."""
    return Proposal(np.empty((0, 6)), np.empty((0, 6, 6)), np.ones(1), -math.log(points) / 2 - 0.7)


def _defended(shares: Floats) -> Floats:
    roaming = min(max(shares[-1] / shares.sum(), _LEAST_ROAMING), 0.9)
    return np.append(shares[:-1] / shares[:-1].sum() * (1 - roaming), roaming)
