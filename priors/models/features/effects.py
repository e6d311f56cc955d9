"""Which features matter to a model, and how."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.models.features.model import FeatureModel
from baserate.priors.models.features.terms import GROUP, LIST, NUMBER, Term

_ITEMS = 200
_FAR_BEYOND = 10.0
"""A total that never comes counts as this many times the longest that was seen."""
_MOST_LEVELS = 12
_LEAST_SHARING = 3
"""A label that fewer items have shows no effect, and may be one item's own text, such as its title."""
_NUMBER_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
_SHARES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class Effect:
    feature: str
    kind: str
    importance: float
    """The feature's share of all the movement in forecasts when one feature at a time is shuffled."""
    factors: list[tuple[str | float | None, float]]
    """Common values, with how many times as long as usual items would take if all had that value. None is a gap."""


def effects_of(model: FeatureModel) -> list[Effect]:
    """A record for each feature, the most important first."""
    everything = model.background.values
    rows = np.random.default_rng(0).permutation(model.background.items)[:_ITEMS]
    values, plain = [column[rows] for column in everything], model.ensemble.plain
    # Where many items never end or are still running, the quartiles are those of the part that was seen.
    quantiles = _SHARES * model.share_seen

    def log_totals(place: int, column: Floats) -> Floats:
        changed = [*values[:place], column, *values[place + 1 :]]
        curve = model.serve(changed).curve
        return np.log(np.minimum(curve.predict(0, quantiles), _FAR_BEYOND * plain.predict(0, 0.999 * model.share_seen)))

    usual = log_totals(0, values[0])
    moved = np.array([np.mean(np.abs(log_totals(k, np.roll(v, 1, axis=0)) - usual)) for k, v in enumerate(values)])
    found = []
    for place, term in enumerate(model.terms):
        factors = []
        for value, number in _common_values(term, everything[place]):
            column, rival = np.full((len(rows), 1), number), usual
            if term.kind == LIST:
                others = np.sort(np.where(values[place] == number, np.nan, values[place]))
                column, rival = np.hstack([column, others]), log_totals(place, others)
            factors.append((value, float(np.exp(np.mean(log_totals(place, column) - rival)))))
        name = "group" if term.name == GROUP else term.name
        found.append(Effect(name, term.kind, float(moved[place] / max(moved.sum(), 1e-300)), factors))
    return sorted(found, key=lambda effect: -effect.importance)


def _common_values(term: Term, column: Floats) -> list[tuple[str | float | None, float]]:
    """As the user knows each, and as the model does."""
    known = column[~np.isnan(column)]
    found: list[tuple[str | float | None, float]] = [
        (label, place)
        for place, label in enumerate(term.levels[:_MOST_LEVELS])
        if np.count_nonzero(known == place) >= _LEAST_SHARING
    ]
    if term.kind == NUMBER and len(known):
        found = [(x, x) for x in np.unique(np.quantile(known, _NUMBER_SHARES, method="inverted_cdf")).tolist()]
    return found + [(None, np.nan)] * bool(term.kind != LIST and np.isnan(column).mean() > 0.02)
