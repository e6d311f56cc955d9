"""A feature model at the present. A new mix of items that each behave as before is no change."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.curve import Curve
from baserate.priors.models.features.ensemble import mixture
from baserate.priors.models.features.model import FeatureModel
from baserate.priors.models.features.sample import Sample
from baserate.priors.models.lexis import Axes, Lexis, together
from baserate.priors.models.recency import Recency, find_recency

_HALF_LIFE = 0.15
"""As a share of the rows, in the order of their starts."""
_RECENT_SHARE = 0.5
_MOST_CLASSES, _ITEMS_PER_CLASS = 32, 50
_LEAST_ENDINGS = 20
_MOST_CURVES = 4000
_PRIOR_ENDINGS = 30.0
_CUTS, _AHEAD = 12, 0.1
_BENEFIT_OF_DOUBT = 5.0


def recent_weights(rows: int) -> Floats:
    """For rows in the order of their starts: partly even, partly fading. They add up to their effective number."""
    fading = np.exp2(-np.arange(rows)[::-1] / rows / _HALF_LIFE)
    weight = 1 - _RECENT_SHARE + _RECENT_SHARE * fading / fading.mean()
    return weight * weight.sum() / (weight @ weight)


def recency_of(model: FeatureModel, sample: Sample, rows: Timeline, half_life: float | None) -> Recency | None:
    """The change among items that the model ranks alike. `rows` are the sample's; `half_life` is as in `Fitter`."""
    usable, plain = rows.comparable(), model.ensemble.plain
    if rows.take(usable).endings < _LEAST_ENDINGS or not (axes := Axes.of(rows.take(usable), plain)):
        return None
    location = model.ensemble.place(sample.values)[0].location
    some = np.argsort(location, kind="stable")[:: len(sample) // _MOST_CURVES + 1]
    curves = model.serve(sample.values_of(some)).curve
    classes = int(np.clip(len(sample) // _ITEMS_PER_CLASS, 1, _MOST_CLASSES))
    # By width, not by count: like items may be in order of time, and to split them among unlike ones makes up a change.
    low, high = np.quantile(location, [0.01, 0.99])
    class_of = np.searchsorted(np.linspace(low, high, classes + 1)[1:-1], location)

    def table_of(one: int) -> Lexis:
        alike = curves.hazard[class_of[some] == one]
        usual = replace(plain, hazard=mixture(alike, np.ones(len(alike))))
        return Lexis.of(rows.take(usable & (class_of == one)), usual, axes)

    table = together(list(map(table_of, np.unique(class_of[some]))))
    if not (recency := find_recency(table, half_life)):
        return None
    factor = recency.factor * _way_back(curves, rows.take(some), axes)
    return replace(recency, factor=factor ** (_trust(table) if half_life is None else 1))


def _trust(table: Lexis) -> float:
    """The power, from 0 to 1, to which such a factor would best have been raised at past dates.

    In a log of bursts, what has just happened says little about what comes next.
    """
    axes, powers = table.axes, np.linspace(1, 0, 11)
    ahead, scores = max(round(axes.periods * _AHEAD), 1), np.zeros(len(powers))
    for cut in np.unique(np.linspace(ahead / 4, axes.periods * 0.6, _CUTS).round().astype(int)):
        then = replace(axes, now=axes.now - cut * axes.period, periods=axes.periods - cut)
        if found := find_recency(Lexis(then, table.ended[cut:], table.expected[cut:]), None):
            ended, expected = (
                counts[max(cut - ahead, 0) : cut].sum(axis=0) for counts in (table.ended, table.expected)
            )
            factors = found.factor ** powers[:, None]
            scores += np.log(factors) @ ended - factors @ expected
    return float(powers[np.argmax(scores + _BENEFIT_OF_DOUBT * powers)])


def _way_back(curves: Curve, rows: Timeline, axes: Axes) -> Floats:
    """By age, the endings of all history over those that the curves expect, which lean to recent rows already."""
    edges = np.array([0, *axes.edges, np.inf])
    expected = np.diff(curves.hazard_at(np.clip(edges, rows.data.entry[:, None], rows.age[:, None]))).sum(axis=0)
    ended = np.bincount(np.searchsorted(axes.edges, rows.age), ~rows.data.censored, len(expected))
    nearby = np.exp(-0.5 * (np.subtract.outer(*[np.arange(len(ended))] * 2) / 2) ** 2)
    return (nearby @ ended + _PRIOR_ENDINGS) / (nearby @ expected + _PRIOR_ENDINGS)
