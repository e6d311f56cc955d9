"""Fits the candidates of an ensemble, to all rows and without each fold."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, Curve
from baserate.priors.models.features.bounds import Bounds, Transform, log_odds_axis
from baserate.priors.models.features.ensemble import Ensemble
from baserate.priors.models.features.growing import Grower, Stays
from baserate.priors.models.features.regressing import regress
from baserate.priors.models.features.sample import Sample

_KNOTS = 80
_HEAP = 0.01


def fit_candidates(sample: Sample, served: Curve, knots: Ints) -> tuple[Ensemble, list[Ensemble]]:
    """The ensemble from all rows, and for each fold the one that left it out."""
    plain = Curve(served.knots[knots], served.hazard[knots], served.endless)
    # Along log x features speed time up, and along the log odds they move items among the totals that are common.
    axes: list[Transform] = [log_odds_axis(served)] if served.endless else [np.log, log_odds_axis(served)]
    bounds = [Bounds.of(sample.data, axis) for axis in axes]
    fits = [regress(sample, on_axis, axis(plain.knots)) for on_axis, axis in zip(bounds, axes, strict=True)]
    whole = Ensemble(sample.terms, plain, tuple(fit.shape for fit in fits), tuple(fit.effects for fit in fits))
    by_fold = zip(*(fit.by_fold for fit in fits), strict=True)
    ensembles = [whole, *(replace(whole, effects=effects) for effects in by_fold)]
    grower = Grower(sample, ensembles)
    stays = Stays.of(sample.data, served, knots)
    for start in (0, len(fits)):
        if found := grower.on_hazard(stays, start):
            ensembles = [replace(e, boosted=(*e.boosted, trees)) for e, trees in zip(ensembles, found, strict=True)]
    if shifts := grower.on_location(bounds[0]):
        ensembles = [replace(e, shifted=(*e.shifted, trees)) for e, trees in zip(ensembles, shifts, strict=True)]
    return ensembles[0], ensembles[1:]


def choose_knots(served: Curve, data: Observations) -> Ints:
    """Enough of a curve's knots to follow it: by share, by size, into both tails, and on both sides of each heap."""
    bounds = np.concatenate([data.lower, data.upper[~data.censored]])
    logs = np.log(np.clip(served.knots, bounds[bounds > 0].min(), bounds.max() * ATOM**2))
    shares = -np.expm1(-served.hazard_at(np.exp(logs)))
    outside = np.cumsum(np.diff(logs, prepend=logs[0]) == 0)
    measures = ((0.5, shares), (0.28, logs), (0.22, outside))
    place = np.sum([part * (x - x[0]) / max(np.ptp(x), 1e-300) for part, x in measures], axis=0)
    heaps = np.flatnonzero((np.diff(shares) > _HEAP) & (served.knots[1:] < served.knots[:-1] * ATOM**2))
    last = len(served.knots) - 1
    spread = np.minimum(np.searchsorted(place, np.linspace(0, place[-1], _KNOTS)), last)
    return np.unique(np.concatenate([[0, 1, last], spread, heaps, heaps + 1]))
