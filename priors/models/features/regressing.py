"""Fits a regression: location and scale under logistic noise, then the noise's real shape from held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.features.bounds import ENDLESS, FAR, Bounds
from baserate.priors.models.features.regression import MOST_STRETCH, Effects, Placement, Shape
from baserate.priors.models.features.ridge import Estimate, Ridge
from baserate.priors.models.features.sample import Sample
from baserate.priors.models.features.terms import NUMBER, Coded, Term, coded_together, first_places
from baserate.priors.models.group_prior import Fitter

_ROUNDS = 6
_SMALL = 3000
"""Below this many rows a fold is fitted afresh, penalties too. Above, two steps from the fit to all rows do."""
_SCALE_NOISE = 0.8
_BEND_SHARES = np.linspace(0.01, 0.99, 6)
_MOST_RESIDUALS = 4000
_SHAPES = Fitter(families=["loglogistic", "lognormal", "weibull"])


@dataclass(frozen=True, eq=False)
class Regressed:
    effects: Effects
    shape: Shape
    by_fold: list[Effects]
    """Each fitted without that fold."""


def regress(sample: Sample, bounds: Bounds, axis: Floats) -> Regressed:
    """`bounds` are the sample's totals on some axis, and `axis` is where the knots lie on it."""
    terms, coded, folds, weight = sample.terms, sample.coded, sample.folds, sample.weight
    weights = [weight * (folds != fold) for fold in range(folds.max() + 1)]
    locations, doubts, scale = _fit_locations(terms, coded, bounds, weight, weights)
    location, doubt = (
        _held_out([coded.sum_of(table) for table in tables[1:]], folds) for tables in (locations, doubts)
    )
    scale = _common_scale(bounds, location, scale, weight, 0, steps=4)
    # The scale may also depend on the location, and on how sure that is.
    more = [location[:, None], np.log(doubt)[:, None]]
    extra = [Term("", NUMBER, False, bends=np.unique(np.quantile(x, _BEND_SHARES))) for x in more]
    size = first_places(terms)[-1]
    ridge = Ridge([*terms, *extra], coded_together([*terms, *extra], [*sample.values, *more]), _SCALE_NOISE)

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
    return Regressed(effects[0], fit_shape(bounds, axis, held_out), effects[1:])


def _fit_locations(
    terms: Sequence[Term], coded: Coded, bounds: Bounds, weight: Floats, weights: Sequence[Floats]
) -> tuple[list[Floats], list[Floats], float]:
    """The tables of locations and of their doubts, for all rows and then without each fold; and the common scale."""
    typical = np.where(bounds.upper < ENDLESS, bounds.upper, bounds.lower)
    typical = typical[np.abs(typical) < ENDLESS]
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
    for number in range(rounds):
        slope, curvature = derivatives(estimate)
        if updates or not number:  # Under fixed penalties the estimate moves too little to change the curvature.
            gram = ridge.gram(curvature * weight)
        estimate = ridge.step(estimate, slope * weight, gram, updates)
    return estimate


def _refit(ridge: Ridge, whole: Estimate, derivatives: Derivatives, weights: Sequence[Floats]) -> list[Estimate]:
    rounds, updates = (3, 2) if len(weights[0]) < _SMALL else (2, 0)
    return [_climb(ridge, whole, derivatives, weight, rounds, updates) for weight in weights]


def _common_scale(bounds: Bounds, location: Floats, scale: float, weight: Floats, freedom: float, steps: int) -> float:
    """Each coefficient that the rows determine has used up one of them."""
    for _ in range(steps):
        slope, curvature = bounds.of_log_scale(location, scale)
        scale *= float(np.exp(np.clip((weight @ slope + freedom) / (weight @ curvature + 1), -1, 1)))
    return max(float(scale), 1e-4)


def _held_out(by_fold: Sequence[Floats], folds: Ints) -> Floats:
    return np.array(by_fold)[folds, np.arange(len(folds))]


def fit_shape(bounds: Bounds, axis: Floats, held_out: Placement) -> Shape:
    """The featureless model, fitted to the exponentials of the residuals."""
    step = len(bounds.lower) // _MOST_RESIDUALS + 1
    a, b, e = (z[::step] for z in bounds.residuals(held_out.location, held_out.scale)[:3])
    a, e = (np.where(z > -FAR, np.exp(z / 4), 0) for z in (a, e))
    b = np.where(bounds.upper[::step] < ENDLESS, np.exp(b / 4), np.inf)
    (part,) = _SHAPES.parts([Observations(a, b, np.ones(len(a)), np.where(e < a, e, a * 0.999)).tally()], [None])
    if part.served:
        residuals, hazard = 4 * np.log(part.served.curve.knots), part.served.curve.hazard
    else:
        residuals = np.linspace(-FAR, FAR, 141)
        hazard = np.logaddexp(0, residuals)
    return Shape(axis, np.append(residuals, 1e14), np.append(hazard, hazard[-1] + 1e14))
