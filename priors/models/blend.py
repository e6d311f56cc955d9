"""The served model: the data's own hazard where many rows are at risk, and the fitted families' where few are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations
from baserate.priors.families import get_family
from baserate.priors.models.curve import ATOM, Curve, cumulative
from baserate.priors.models.fits import Fit
from baserate.priors.models.pooling import Pool
from baserate.priors.models.risk import RiskTable
from baserate.priors.models.unseen import unseen_variance

_STRENGTH = 24.0
"""The families count as this many rows at risk in every cell."""
_TEMPER = 3.0
"""Akaike's weights assume that some family is true. None is, and flatter weights forecast better."""
_EDGE_PENALTY = 6.0
"""A power law puts x_min on the smallest row, which flatters it more than an ordinary parameter does."""
_NEIGHBOURS = 10.0
_LEAST_WEIGHT = 0.01
_MOST_DATA_KNOTS = 400
_ROWS_PER_CELL = 20
_LEAST_HEAP = 1 / 200
_MOST_ROUNDS = 30
_LAST_HAZARD = 1e12
_POPULATION_ROWS = 1e9
_CURVES_AT_ONCE = 512
_BELOW, _ABOVE = np.linspace(0, 1, 40), np.linspace(0, 1, 80)


@dataclass(frozen=True, eq=False)
class Blend:
    curve: Curve
    variance: Floats
    """The sampling variance of the cumulative hazard at each knot."""
    odds_error: Floats | None = None
    """For a curve of each item: the standard error that its features' effects add to the log odds of having ended."""


def blend(data: Observations, base: Curve) -> Blend:
    """Joins a tally of rows with `base`, the average of its fitted families, into one proper distribution.

    In each cell, the chance of ending is (ended + k * the families' chance) / (at risk + k). This is the posterior mean
    of a beta process centred on the families.
    """
    if data.population:
        data = replace(data, weight=data.weight * (_POPULATION_ROWS / data.n))
    table = RiskTable(data, base.knots)
    rises = np.diff(base.hazard)
    expected = rises * _local_ratio(rises, *table.counts(np.clip(rises, 1e-12, 3)))
    for _ in range(_MOST_ROUNDS):
        ended, at_risk = table.counts(np.clip(rises, 1e-12, 3))
        with np.errstate(divide="ignore"):
            survivors = np.logaddexp(np.log(at_risk - ended), np.log(_STRENGTH) - expected)
        before, rises = rises, np.maximum(np.log(at_risk + _STRENGTH) - survivors, 0)
        if not table.has_wide_rows or np.abs(rises - before).max() < 1e-4:
            break
    informed = at_risk + min(_STRENGTH, data.n - data.n_censored + 1) / 4
    hazard, variance = cumulative(rises), cumulative(rises / informed)
    if data.unseen is not None:
        variance = variance + unseen_variance(hazard, ended, at_risk, variance)
    return Blend(Curve(base.knots, hazard, base.endless), variance)


def _local_ratio(rises: Floats, ended: Floats, at_risk: Floats) -> Floats:
    """Endings seen over endings expected, among the ten or so on each side of a cell, and shrunk towards 1.

    It mends a poor fit where it is used most: the tail goes on from the level of the last rows.
    """
    seen, expected = cumulative(ended), cumulative(at_risk * -np.expm1(-rises))
    place = (seen + expected) / 2

    def nearby(total: Floats) -> Floats:
        return np.interp(place[1:] + _NEIGHBOURS, place, total) - np.interp(place[:-1] - _NEIGHBOURS, place, total)

    return (nearby(seen) + _NEIGHBOURS) / (nearby(expected) + _NEIGHBOURS)


def averages(samples: Sequence[tuple[Observations, Sequence[Fit], Pool | None]]) -> list[Curve]:
    """For each sample, the mixture of its fits and its pool, each weighted by how well it is expected to predict."""
    knots = [_knots(data) for data, _, _ in samples]
    shares = [_shares(*sample) for sample in samples]
    curves = iter(family_curves([(fit, at) for (fits, _), at in zip(shares, knots, strict=True) for fit, _ in fits]))
    return [
        _mixture(
            [(next(curves), weight) for _, weight in fits]
            + [(Curve(at, curve.hazard_at(at), curve.endless), weight) for curve, weight in borrowed]
        )
        for (fits, borrowed), at in zip(shares, knots, strict=True)
    ]


def _shares(
    data: Observations, fits: Sequence[Fit], pool: Pool | None
) -> tuple[list[tuple[Fit, float]], list[tuple[Curve, float]]]:
    """The fits that count, and the pool's curve if that does, each with its weight."""
    worked = [fit for fit in fits if not fit.failure]
    if data.entry.any():
        # A component can settle on the few rows that entered first and take most of the mass, as Kaplan-Meier does.
        worked = [fit for fit in worked if fit.family != "lognormal_mixture"] or worked
    scores = np.array([_score(fit, data) for fit in worked])
    lead = scores.max(initial=-np.inf)
    weights = np.exp((scores - lead) / _TEMPER)
    offered, score = pool.offer(data) if pool else (None, -np.inf)
    borrowed = np.exp(-np.logaddexp(0, lead - score))
    weights = np.append(weights / weights.sum() * (1 - borrowed), borrowed)
    # However slight its weight, the heaviest tail would rule far out.
    weights[weights < _LEAST_WEIGHT * weights.max()] = 0
    counted = [(fit, weight) for fit, weight in zip(worked, weights.tolist(), strict=False) if weight]
    return counted, [(offered, weights[-1])] if offered and weights[-1] else []


def _mixture(parts: Sequence[tuple[Curve, float]]) -> Curve:
    """Of weighted curves that share their knots."""
    logs = np.log([weight for _, weight in parts])[:, None] - np.array([curve.hazard for curve, _ in parts])
    hazard = -np.logaddexp.reduce(logs)
    keep = slice(int(np.searchsorted(hazard, _LAST_HAZARD / 2)) + 1)
    endless = any(curve.endless for curve, _ in parts)
    return Curve(parts[0][0].knots[keep], np.maximum.accumulate(hazard[keep]) - hazard[0], endless)


def family_curves(wanted: Sequence[tuple[Fit, Floats]]) -> list[Curve]:
    """The curve of each fit at its knots. Fits of one family are evaluated together, which is several times faster."""
    places = defaultdict(list)
    for place, (fit, _) in enumerate(wanted):
        places[fit.family, place // _CURVES_AT_ONCE].append(place)
    curves = {}
    for (family, _), alike in places.items():
        fits, knots = zip(*(wanted[place] for place in alike), strict=True)
        sizes = [len(at) for at in knots]
        parameters = np.array([list(fit.parameters.values()) for fit in fits]).T.repeat(sizes, axis=1)
        hazards = np.fmin(-get_family(family).log_survival(np.concatenate(knots), *parameters), _LAST_HAZARD)
        for place, fit, at, end in zip(alike, fits, knots, accumulate(sizes), strict=True):
            hazard = hazards[end - len(at) : end]
            curves[place] = Curve(at, hazard - hazard[0], endless=fit.parameters.get("cure", 0) > 0)
    return [curves[place] for place in range(len(wanted))]


def _score(fit: Fit, data: Observations) -> float:
    """The log-likelihood less Akaike's penalty, corrected for small samples."""
    if data.population:
        return fit.log_likelihood * (_POPULATION_ROWS / data.n)
    size, finished = len(fit.parameters), data.n - data.n_censored
    penalty = size + size * (size + 1) / max(finished - size - 1, 0.25) + _EDGE_PENALTY * (fit.family == "power_law")
    return fit.log_likelihood - penalty


def _knots(data: Observations) -> Floats:
    """The rows' own bounds, an even grid in log x across them, and ever wider cells on both sides."""
    bounds = np.concatenate([data.lower, data.upper[~data.censored], data.entry])
    bounds = bounds[bounds > 0]
    low, high = (np.log(bounds.min()), np.log(bounds.max())) if len(bounds) else (0.0, 0.0)
    step = max(high - low, 0.01) / 100
    grid = np.concatenate(
        [low - step * (14 / step) ** _BELOW, np.arange(low + step / 2, high, step), high + step * (30 / step) ** _ABOVE]
    )
    return np.union1d(np.exp(grid), _data_knots(data))


def _data_knots(data: Observations) -> Floats:
    """Both bounds of the intervals, a point mass at each heap, and narrow cells wherever exact rows crowd."""
    done = data.take(~data.censored)
    is_exact = done.lower == done.upper
    is_heap = done.weight > max(1, _LEAST_HEAP * data.n)
    marked, plain = done.take(~is_exact | is_heap), done.take(is_exact & ~is_heap)
    if len(marked) > _MOST_DATA_KNOTS:
        total = np.cumsum(marked.weight)
        marked = marked.take(np.searchsorted(total, np.linspace(0, total[-1], _MOST_DATA_KNOTS)))
    knots = [marked.lower, np.where(marked.lower == marked.upper, marked.upper * ATOM, marked.upper)]
    if cells := min(int(plain.n / _ROWS_PER_CELL), _MOST_DATA_KNOTS // 2):
        middles = np.cumsum(plain.weight) - plain.weight / 2
        knots.append(np.interp(np.linspace(0, plain.n, cells + 2)[1:-1], middles, plain.lower))
    found = np.concatenate(knots)
    return found[found > 0]
