"""The distribution of the data themselves: Kaplan-Meier's estimate, and Turnbull's where intervals overlap."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations
from baserate.priors.errors import InputError
from baserate.priors.families import get_family
from baserate.priors.models.curve import ATOM, Curve, cumulative
from baserate.priors.models.fits import Fit
from baserate.priors.models.risk import RiskTable
from baserate.priors.models.rounding_steps import RoundingSteps

# Where everyone at risk ends, a trace survives, so that rows which enter later can still be forecast.
_TRACE = 1e-14
_MOST_OVERLAPPING_KNOTS = 2000
_MOST_ROUNDS = 500
_SETTLED = 1e-7


@dataclass(frozen=True, eq=False)
class Empirical:
    """An exact value is a point mass; the mass of an interval is spread evenly over it."""

    knots: Floats
    hazard: Floats
    """Cumulative, at each knot."""
    exposed: Floats
    """The weight at risk in each cell."""

    def survival(self, x: ArrayLike) -> Floats:
        """The share with a total above x."""
        return np.interp(np.multiply(x, ATOM), self.knots, np.exp(-self.hazard))

    def quantile(self, q: ArrayLike) -> Floats:
        """The smallest total that a share q does not pass; inf where censoring hides it."""
        return np.interp(np.subtract(q, 1e-12), -np.expm1(-self.hazard), self.knots, right=np.inf)

    def at_risk(self, x: ArrayLike) -> Floats:
        """The weight under observation at x. Past the last finished row it is 0."""
        return np.append(self.exposed, 0)[np.searchsorted(self.knots[1:], np.asarray(x), side="right")]

    @cached_property
    def curve(self) -> Curve:
        """Up to the last finished row, with enough knots inside intervals to keep their mass even."""
        rises, widths = np.diff(self.hazard), np.diff(self.knots)
        is_spread = (rises > 0) & (widths > 1e-9 * self.knots[1:])
        if not is_spread.any():
            return Curve(self.knots, self.hazard)
        by_size = np.geomspace(self.knots[0], self.knots[-1], 800)
        by_share = self.quantile(-np.expm1(-np.arange(0.04, min(self.hazard[-1], 14), 0.04)))
        inner = np.setdiff1d(np.append(by_size, by_share), self.knots)
        cell = np.clip(np.searchsorted(self.knots, inner) - 1, 0, len(rises) - 1)
        inner, cell = inner[is_spread[cell]], cell[is_spread[cell]]
        hazard = self.hazard[cell] - np.log1p((inner - self.knots[cell]) / widths[cell] * np.expm1(-rises[cell]))
        return Curve(np.insert(self.knots, cell + 1, inner), np.insert(self.hazard, cell + 1, hazard))


def estimate(data: Observations) -> Empirical:
    """The nonparametric maximum-likelihood estimate."""
    done = RoundingSteps(data).finished()
    if not len(done):
        raise InputError("All rows are censored, so nothing shows how long an item lasts. Wait until some finish.")
    ends = np.where(done.lower == done.upper, done.upper * ATOM, done.upper)
    knots = _knots(done.lower, ends)
    table = RiskTable(data, knots)
    if table.has_wide_rows:
        return _turnbull(data, ends)
    ended, at_risk = table.counts(np.zeros(len(knots) - 1))
    return Empirical(knots, cumulative(_rises(ended, at_risk)), at_risk)


def distance(empirical: Empirical, fit: Fit) -> float:
    """The largest gap between a fit's survival curve and the data's, as far as the data reach.

    Both are taken from where the first rows are at risk, so the gap means the same under censoring and late entry.
    """
    seen = slice(int(np.argmax(empirical.exposed > 0)), None)
    with np.errstate(all="ignore"):
        logs = get_family(fit.family).log_survival(empirical.knots[seen], *fit.parameters.values())
    return float(np.abs(np.exp(logs - logs[0]) - np.exp(-empirical.hazard[seen])).max())


def _knots(*bounds: Floats) -> Floats:
    positive = np.unique(np.concatenate(bounds))
    positive = positive[positive > 0]
    return np.append(positive[0] * 1e-6, positive)


def _rises(ended: Floats, at_risk: Floats) -> Floats:
    share = np.divide(ended, at_risk, out=np.zeros(len(ended)), where=ended > 0)
    return -np.log1p(-np.minimum(share, 1 - _TRACE))


def _turnbull(data: Observations, ends: Floats) -> Empirical:
    starts = np.where(data.censored, data.lower * ATOM, data.lower)
    ends = np.append(ends, data.entry[data.entry > 0])
    knots = _knots(starts[starts < ends.max()], ends)
    knots = knots[np.unique(np.linspace(0, len(knots) - 1, _MOST_OVERLAPPING_KNOTS).round().astype(int))]
    table = RiskTable(data, knots)
    # Only a cell that runs from some row's start to some row's end can hold mass at the maximum.
    holds_mass = np.ones(len(knots) - 1, dtype=bool)
    if len(knots) < _MOST_OVERLAPPING_KNOTS:
        holds_mass = np.isin(knots[:-1], np.maximum(starts, knots[0])) & np.isin(knots[1:], ends)
    rises = np.where(holds_mass, 1 / holds_mass.sum(), 0)

    def improve(rises: Floats) -> Floats:
        return _rises(*table.counts(rises))

    for _ in range(_MOST_ROUNDS):
        before, rises = rises, improve(rises)
        if np.abs(np.exp(-cumulative(rises)) - np.exp(-cumulative(before))).max() < _SETTLED:
            break
    return Empirical(knots, cumulative(rises), table.counts(rises)[1])
