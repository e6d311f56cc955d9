"""Fits a regression: location and scale under logistic noise, then the noise's real shape from held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM
from baserate.priors.models.features.regression import MOST_STRETCH, Effects, Placement, Shape
from baserate.priors.models.features.ridge import Estimate, Ridge
from baserate.priors.models.features.sample import Sample
from baserate.priors.models.features.terms import NUMBER, Coded, Term, first_places, joined
from baserate.priors.models.group_prior import Fitter

_FAR = 35.0
"""A residual that stands for an infinite one."""
_ROUNDS = 6
_SMALL = 3000
"""Below this many rows a fold is fitted afresh, penalties too. Above, one step from the fit to all rows does."""
_SCALE_NOISE = 0.8
_MOST_RESIDUALS = 4000
_SHAPES = Fitter(families=["loglogistic", "lognormal", "weibull"])


@dataclass(frozen=True)
class Bounds:
    """The rows on an axis. No bound is infinite: a far one stands in."""

    lower: Floats
    upper: Floats
    entry: Floats

    @classmethod
    def of(cls, data: Observations, axis: Callable[[Floats], Floats]) -> Bounds:
        def on_axis(x: Floats) -> Floats:
            return np.where(x == 0, -1e12, np.where(np.isinf(x), 1e12, axis(np.clip(x, 1e-300, 1e300))))

        upper = np.where(data.lower == data.upper, data.upper * ATOM, data.upper)
        return cls(on_axis(data.lower), on_axis(upper), on_axis(data.entry))

    def residuals(self, location: Floats, scale: Floats | float) -> tuple[Floats, Floats, Floats]:
        lower, upper, entry = (
            np.clip((x - location) / scale, -_FAR, _FAR) for x in (self.lower, self.upper, self.entry)
        )
        return lower, upper, entry

    def of_location(self, location: Floats, scale: Floats | float) -> tuple[Floats, Floats]:
        """The slope and the curvature of each row's log-likelihood.

        With logistic noise, the chance of lying between a and b is F(b) S(a) (1 - exp(a - b)), which also gives the
        density when a = b.
        """
        a, b, e = map(expit, self.residuals(location, scale))
        slope = a + b - 1 - e
        return slope / scale, _steady(slope, a * (1 - a) + b * (1 - b) - e * (1 - e)) / scale**2

    def of_log_scale(self, location: Floats, scale: Floats | float) -> tuple[Floats, Floats]:
        a, b, e = self.residuals(location, scale)
        width = np.clip((self.upper - self.lower) / scale, 1e-9, _FAR)
        fa, sb, fe = expit(a), expit(-b), expit(e)
        pull = a * fa - b * sb - e * fe
        curvature = pull + a**2 * fa * (1 - fa) + b**2 * sb * (1 - sb) - e**2 * fe * (1 - fe)
        slope = pull - width / np.expm1(width)
        return slope, _steady(slope, curvature)


def _steady(slope: Floats, curvature: Floats) -> Floats:
    """The squared slope has the same mean as the curvature, and keeps a step short where that vanishes."""
    return 0.65 * np.maximum(curvature, 0) + 0.35 * np.minimum(slope**2, 4 * np.abs(slope)) + 1e-9


@dataclass(frozen=True, eq=False)
class Regressed:
    effects: Effects
    shape: Shape
    by_fold: list[Effects]
    """Each fitted without that fold."""
    held_out: Placement


def regress(sample: Sample, coded: Coded, bounds: Bounds, axis: Floats) -> Regressed:
    """`coded` and `bounds` are the sample's features and totals, and `axis` is where the knots lie."""
    terms, folds, weight = sample.terms, sample.folds, sample.weight
    weights = [weight * (folds != fold) for fold in range(folds.max() + 1)]
    locations, doubts, scale = _fit_locations(terms, coded, bounds, weight, weights)
    location, doubt = (
        _held_out([coded.sum_of(table) for table in tables[1:]], folds) for tables in (locations, doubts)
    )
    scale = _common_scale(bounds, location, scale, weight, 0, steps=4)
    extra = [
        Term("", NUMBER, False, bends=np.unique(np.quantile(x, np.linspace(0.01, 0.99, n))))
        for x, n in ((location, 7), (np.log(doubt), 4))
    ]
    more = joined(extra, [term.coded(x[:, None]) for term, x in zip(extra, (location, np.log(doubt)), strict=True)])
    size = first_places(terms)[-1]
    widened = Coded(
        np.hstack([coded.places, more.places[:, 1:] + size - 1]), np.hstack([coded.shares, more.shares[:, 1:]])
    )
    ridge = Ridge([*terms, *extra], widened, _SCALE_NOISE)

    def of_log_scale(estimate: Estimate) -> tuple[Floats, Floats]:
        return bounds.of_log_scale(
            location, scale * np.exp(np.clip(ridge.fitted(estimate), -MOST_STRETCH, MOST_STRETCH))
        )

    whole = _climb(ridge, ridge.start(0), of_log_scale, weight, _ROUNDS - 2, 2)
    effects = []
    for at, doubted, estimate in zip(
        locations, doubts, [whole, *_refit(ridge, whole, of_log_scale, weights)], strict=True
    ):
        own, by_location, by_doubt = np.split(ridge.table(estimate), [size, size + extra[0].size])
        effects.append(
            Effects(at, doubted, own, extra[0].bends, by_location[:-2], extra[1].bends, by_doubt[:-2], scale)
        )
    held_out = Placement(location, _held_out([each.place(coded).scale for each in effects[1:]], folds), doubt)
    return Regressed(effects[0], _shape(bounds, axis, held_out), effects[1:], held_out)


def _fit_locations(
    terms: Sequence[Term], coded: Coded, bounds: Bounds, weight: Floats, weights: Sequence[Floats]
) -> tuple[list[Floats], list[Floats], float]:
    """The tables of locations and of their doubts, for all rows and then without each fold; and the common scale."""
    typical = np.where(bounds.upper < 1e9, bounds.upper, bounds.lower)
    typical = typical[np.abs(typical) < 1e9]
    scale = max(float(typical.std()) * 0.55, 1e-3)
    ridge = Ridge(terms, coded, scale * 1.8)
    estimate = ridge.start(float(typical.mean()))

    def of_location(estimate: Estimate) -> tuple[Floats, Floats]:
        return bounds.of_location(ridge.fitted(estimate), scale)

    for _ in range(_ROUNDS):
        estimate = _climb(ridge, estimate, of_location, weight, 1, 2)
        scale = _common_scale(bounds, ridge.fitted(estimate), scale, weight, estimate.freedom, steps=2)
    estimates, curvature = [estimate, *_refit(ridge, estimate, of_location, weights)], of_location(estimate)[1]
    doubts = [ridge.errors(each, curvature * used) for each, used in zip(estimates, [weight, *weights], strict=True)]
    return [ridge.table(each) for each in estimates], doubts, scale


Derivatives = Callable[[Estimate], tuple[Floats, Floats]]


def _climb(
    ridge: Ridge, estimate: Estimate, derivatives: Derivatives, weight: Floats, rounds: int, updates: int
) -> Estimate:
    for _ in range(rounds):
        slope, curvature = derivatives(estimate)
        estimate = ridge.step(estimate, slope * weight, curvature * weight, updates)
    return estimate


def _refit(ridge: Ridge, whole: Estimate, derivatives: Derivatives, weights: Sequence[Floats]) -> list[Estimate]:
    rounds, updates = (3, 2) if len(weights[0]) < _SMALL else (2, 0)
    return [_climb(ridge, whole, derivatives, weight, rounds, updates) for weight in weights]


def _common_scale(bounds: Bounds, location: Floats, scale: float, weight: Floats, freedom: float, steps: int) -> float:
    """Each coefficient that the rows determine has used up one of them."""
    for _ in range(steps):
        slope, curvature = bounds.of_log_scale(location, scale)
        scale *= np.exp(np.clip((weight @ slope + freedom) / (weight @ curvature + 1), -1, 1))
    return max(float(scale), 1e-4)


def _held_out(by_fold: Sequence[Floats], folds: Ints) -> Floats:
    return np.array(by_fold)[folds, np.arange(len(folds))]


def _shape(bounds: Bounds, axis: Floats, held_out: Placement) -> Shape:
    """The featureless model, fitted to the exponentials of the residuals."""
    step = len(bounds.lower) // _MOST_RESIDUALS + 1
    a, b, e = (z[::step] for z in bounds.residuals(held_out.location, held_out.scale))
    a, e = (np.where(z > -_FAR, np.exp(z / 4), 0) for z in (a, e))
    b = np.where(bounds.upper[::step] < 1e9, np.exp(b / 4), np.inf)
    (part,) = _SHAPES.parts([Observations(a, b, np.ones(len(a)), np.where(e < a, e, a * 0.999)).tally()], [None])
    if part.served:
        residuals, hazard = 4 * np.log(part.served.curve.knots), part.served.curve.hazard
    else:
        residuals = np.linspace(-_FAR, _FAR, 141)
        hazard = np.logaddexp(0, residuals)
    return Shape(axis, np.append(residuals, 1e14), np.append(hazard, hazard[-1] + 1e14))
