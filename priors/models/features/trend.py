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
from baserate.priors.models.lexis import Axes, Lexis
from baserate.priors.models.recency import Recency, find_recency

_HALF_LIFE = 0.15
"""As a share of the rows, in the order of their starts."""
_RECENT_SHARE = 0.5
_MOST_CLASSES, _LEAST_IN_CLASS = 8, 100
_MOST_CURVES = 4000
_PRIOR_ENDINGS = 30.0
_POWER = 1.0
_DEBIAS = 1.0


def recent_weights(rows: int) -> Floats:
    """For rows in the order of their starts: partly even, partly fading. They add up to their effective number."""
    fading = np.exp2(-np.arange(rows)[::-1] / rows / _HALF_LIFE)
    weight = 1 - _RECENT_SHARE + _RECENT_SHARE * fading / fading.mean()
    return weight * weight.sum() / (weight @ weight)


def recency_of(model: FeatureModel, sample: Sample, rows: Timeline, half_life: float | None) -> Recency | None:
    """The change among items that the model ranks alike. `rows` are the sample's; `half_life` is as in `Fitter`."""
    usable = np.flatnonzero(rows.comparable())
    rows, plain = rows.take(usable), model.ensemble.plain
    if len(usable) < _LEAST_IN_CLASS or not (axes := Axes.of(rows, plain)):
        return None
    order = np.argsort(model.ensemble.place(sample.values_of(usable))[0].location, kind="stable")
    some = order[:: len(order) // _MOST_CURVES + 1]
    curves = model.serve(sample.values_of(usable[some]), np.zeros((len(some), len(model.terms)), bool)).curve
    classes = min(_MOST_CLASSES, len(order) // _LEAST_IN_CLASS)
    first, *others = (
        Lexis.of(rows.take(members), replace(plain, hazard=mixture(alike, np.ones(len(alike)))), axes)
        for members, alike in zip(np.array_split(order, classes), np.array_split(curves.hazard, classes), strict=True)
    )
    recency = find_recency(sum(others, first), half_life)
    return recency and replace(
        recency, factor=(recency.factor * _way_back(curves, rows.take(some), axes) ** _DEBIAS) ** _POWER
    )


def _way_back(curves: Curve, rows: Timeline, axes: Axes) -> Floats:
    """By age, the endings of all history over those that the curves expect, which lean to recent rows already."""
    edges = np.array([0, *axes.edges, np.inf])
    expected = np.diff(curves.hazard_at(np.clip(edges, rows.data.entry[:, None], rows.age[:, None]))).sum(axis=0)
    ended = np.bincount(np.searchsorted(axes.edges, rows.age), ~rows.data.censored, len(expected))
    nearby = np.exp(-0.5 * (np.subtract.outer(*[np.arange(len(ended))] * 2) / 2) ** 2)
    return (nearby @ ended + _PRIOR_ENDINGS) / (nearby @ expected + _PRIOR_ENDINGS)
