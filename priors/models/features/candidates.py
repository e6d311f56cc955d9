"""Fits the candidates of an ensemble, to all rows and without each fold."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, Curve
from baserate.priors.models.features.boosting import Start, Stays, boost
from baserate.priors.models.features.bounds import Axis, Bounds, log_odds_axis
from baserate.priors.models.features.ensemble import Boosted, Ensemble
from baserate.priors.models.features.regressing import regress
from baserate.priors.models.features.sample import Sample
from baserate.priors.models.features.terms import LABEL

_KNOTS = 80
_HEAP = 0.01
_ENOUGH_HELD_OUT = 5000
_STAGES = 12
_STARTS = (0, 2)


def fit_candidates(sample: Sample, served: Curve, knots: Ints) -> tuple[Ensemble, dict[int, Ensemble]]:
    """The ensemble from all rows, and those that left out a fold, for as many folds as it takes to judge them."""
    plain = Curve(served.knots[knots], served.hazard[knots], served.endless)
    # Along log x features speed time up, and along the log odds they move items among the totals that are common.
    axes: list[Axis] = [log_odds_axis(served)] if served.endless else [np.log, log_odds_axis(served)]
    fits = [regress(sample, Bounds.of(sample.data, axis), axis(plain.knots)) for axis in axes]
    whole = Ensemble(sample.terms, plain, tuple(fit.shape for fit in fits), tuple(fit.effects for fit in fits))
    count = sample.folds.max() + 1
    judged = range(max(count - int(np.ceil(_ENOUGH_HELD_OUT * count / len(sample))), 0), count)
    by_fold = {fold: replace(whole, effects=tuple(fit.by_fold[fold] for fit in fits)) for fold in judged}
    return _with_trees(sample, served, knots, whole, by_fold)


def _with_trees(
    sample: Sample, served: Curve, knots: Ints, whole: Ensemble, by_fold: dict[int, Ensemble]
) -> tuple[Ensemble, dict[int, Ensemble]]:
    stages, stays = _stays(sample, served, knots)
    kinds = [
        term.kind for term, column in zip(sample.terms, sample.values, strict=True) for _ in term.tree_codes(column[:1])
    ]
    unordered = [place for place, kind in enumerate(kinds) if kind == LABEL]
    ensembles = [whole, *by_fold.values()]
    placed = [ensemble.place(sample.values) for ensemble in ensembles]
    inputs = [ensemble.tree_inputs(sample.values, where) for ensemble, where in zip(ensembles, placed, strict=True)]
    for origin in sorted({min(start, len(whole.shapes)) for start in _STARTS}):
        hazards = [
            whole.shapes[origin - 1].hazards(where[origin - 1], stages) if origin else whole.plain.hazard[stages]
            for where in placed
        ]
        rises = (np.broadcast_to(np.diff(hazard), (len(sample), len(stages) - 1)) for hazard in hazards)
        first, *rest = map(Start, inputs, rises)
        if found := boost(stays, unordered, first, dict(zip(by_fold, rest, strict=True)), sample.folds):
            trees = (Boosted(origin, np.append(stages[:-1], len(knots) - 1), leaves) for leaves in found)
            ensembles = [replace(one, boosted=(*one.boosted, more)) for one, more in zip(ensembles, trees, strict=True)]
    return ensembles[0], dict(zip(by_fold, ensembles[1:], strict=True))


def choose_knots(served: Curve, data: Observations) -> Ints:
    """Enough of a curve's knots to follow it: by share, by size, into both tails, and on both sides of each heap."""
    bounds = np.concatenate([data.lower, data.upper[~data.censored]])
    logs = np.log(np.clip(served.knots, bounds[bounds > 0].min(), bounds.max()))
    shares = -np.expm1(-served.hazard_at(np.exp(logs)))
    outside = np.cumsum(np.diff(logs, prepend=logs[0]) == 0)
    measures = ((0.5, shares), (0.28, logs), (0.22, outside))
    place = np.sum([part * (x - x[0]) / max(np.ptp(x), 1e-300) for part, x in measures], axis=0)
    heaps = np.flatnonzero((np.diff(shares) > _HEAP) & (served.knots[1:] < served.knots[:-1] * ATOM**2))
    last = len(served.knots) - 1
    spread = np.minimum(np.searchsorted(place, np.linspace(0, place[-1], _KNOTS)), last)
    return np.unique(np.concatenate([[0, 1, last], spread, heaps, heaps + 1]))


def _stays(sample: Sample, served: Curve, knots: Ints) -> tuple[Ints, Stays]:
    """The knots that cut life into stages with about equally many endings, and each item's stay in each stage.

    An item that ended somewhere in an interval is given a point in it, drawn from the featureless curve.
    """
    data, hazard = sample.data, served.hazard[knots]
    entry, low, high = (served.hazard_at(x) for x in (data.entry, data.lower, data.upper * ATOM))
    drawn = low - np.log1p(np.random.default_rng(0).random(len(data)) * np.expm1(low - high))
    left, endings = np.where(data.censored, low, drawn), drawn[~data.censored]
    count = int(np.clip(np.sqrt(len(endings)) / 3, 4, _STAGES))
    ends = np.searchsorted(hazard, np.quantile(endings, np.minimum(np.arange(1, count + 1) / count, 0.99)))
    stages = np.unique([0, *np.clip(ends, 1, len(knots) - 1)])
    edges = np.append(hazard[stages[:-1]], np.inf)
    first, last = (np.searchsorted(edges, x, side="right")[:, None] - 1 for x in (entry, left))
    numbers = np.arange(len(stages) - 1)
    item, stage = np.nonzero((first <= numbers) & (numbers <= last))
    exposed = np.minimum(left[item], edges[stage + 1]) - np.maximum(entry[item], edges[stage])
    share = exposed / np.maximum(np.diff(hazard[stages]), 1e-300)[stage]
    return stages, Stays(item, stage, share, ~data.censored[item] & (stage == last[item, 0]), sample.weight[item])
