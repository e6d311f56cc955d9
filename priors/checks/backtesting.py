"""Cuts a log at past dates, forecasts how many of the items open then would end, and counts how many did."""

from dataclasses import astuple, replace

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.checks.folds import thinned
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.backtest import Backtest
from baserate.priors.models.counts import Count
from baserate.priors.models.curve import Curve
from baserate.priors.models.present import at_present
from baserate.priors.models.prior import Prior

_CUTS = 16
_FIRST_CUT = 0.25
_HORIZONS = np.array([1 / 9, 1 / 3, 1, 3])
_HORIZONS_IN_SPAN = 16
_LEAST_ENDINGS = 20
_MOST_ROWS = 20_000
_FAMILIES = ("lognormal", "weibull", "loglogistic")


def backtest_of(prior: Prior) -> Backtest:
    """The prior's stored back-test, or else one made from its items. It is empty where they have no past.

    Each cut refits all groups together, without features, on a sample of the rows as they stood then.
    """
    if prior.backtest is not None:
        return prior.backtest
    rows = None if prior.items is None else Timeline.of(prior.items)
    if rows is None or (rows := rows.take(rows.comparable())).endings < _LEAST_ENDINGS:
        return Backtest.empty()
    sample = rows.take(thinned(rows.data, np.arange(len(rows.data)), rows.started, _MOST_ROWS))
    entered, left = rows.started + rows.data.entry, rows.started + rows.age
    now = float(np.max(np.where(rows.data.censored, rows.started, left)))
    first = float(np.quantile(entered, 0.005))
    usual = float(f"{min(_usual_wait(sample), (now - first) / _HORIZONS_IN_SPAN):.2g}")
    if not usual > 0:
        return Backtest.empty()
    cuts = np.linspace(first + _FIRST_CUT * (now - first), now - usual, _CUTS)
    assert prior.items
    found, rhythm = [], prior.items.working_week
    for cut, curve in _past_curves(prior, sample, cuts):
        was_open = rows.take(np.flatnonzero((entered < cut) & (left > cut)))
        horizons = usual * _HORIZONS[cut + usual * _HORIZONS <= now + 1e-6 * usual]
        if len(was_open.data):
            ages = (cut - was_open.started)[:, None]
            rises = curve.level(ages + rhythm.worked(cut, horizons), prior.sampling) - curve.level(ages, prior.sampling)
            count = Count.of(rises, was_open.data.weight, np.array([0]))
            found.append(np.vstack([*astuple(count), cut + 0 * horizons, horizons, _done(was_open, cut, horizons)]))
    return Backtest(*np.hstack(found)) if found else Backtest.empty()


def _usual_wait(rows: Timeline) -> float:
    """How long an item that is found open has to go. Long items are found open more often."""
    return float(np.quantile(rows.age, 0.5, weights=rows.age * rows.data.weight + 1e-300, method="inverted_cdf")) / 2


def _past_curves(prior: Prior, rows: Timeline, cuts: Floats) -> list[tuple[float, Curve]]:
    known = {float(cut): rows.known_at(cut) for cut in cuts}
    known = {cut: past.take(past.data.weight > 0) for cut, past in known.items() if past.endings >= _LEAST_ENDINGS}
    fitter = replace(prior.fitter, families=_FAMILIES)
    parts = fitter.parts([past.data.tally() for past in known.values()], [None] * len(known))
    models = (at_present(part, past, fitter.half_life).served for part, past in zip(parts, known.values(), strict=True))
    return [(cut, served.curve) for cut, served in zip(known, models, strict=True) if served]


def _done(rows: Timeline, cut: float, horizons: Floats) -> Floats:
    """How many ended within each horizon. Rows that were lost from sight sooner count as in Kaplan-Meier's estimate."""
    waits = rows.started + rows.age - cut
    order = np.lexsort((rows.data.censored, waits))
    weight, has_ended = rows.data.weight[order], ~rows.data.censored[order]
    survival = np.append(1, np.cumprod(1 - has_ended * weight / np.cumsum(weight[::-1])[::-1]))
    return np.round(rows.data.n * (1 - survival[np.searchsorted(waits[order], horizons, side="right")]), 6)
