"""From all items to those that end in a chosen way, while it is not yet known how the open ones will end.

An open item is at risk of a chosen ending only as far as it is likely to have one. So that every row still counts once,
that is not done by weights: in order of age, just the expected share of the open rows keep their time at risk.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.features import NO_LABEL, Feature, Labels
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, Curve, cumulative
from baserate.priors.models.endings import Endings
from baserate.priors.models.features.model import ItemPrior
from baserate.priors.models.group_prior import Fitter
from baserate.priors.models.risk import RiskTable

_KNOTS = 300
_MOST_OWN_GROUPS = 300
_LEAST_ENDINGS = 10


def likely_to_end_otherwise(data: Observations, rejected: Bools, codes: Ints, features: Mapping[str, Feature]) -> Bools:
    """The unfinished rows that stand for items which will end as the `rejected` rows did. `codes` are groups."""
    ways = Labels(np.where(data.censored, NO_LABEL, rejected.astype(np.intp)), ("chosen", "rejected"))
    whole, chance = Endings.of(data, ways), np.zeros(len(data))
    chance[data.censored] = _chance_rejected(data, whole)
    grouped = {**features, "": Labels(codes, tuple(map(str, range(codes.max() + 1))))} if codes.any() else features
    if features and (own_chances := _by_features(Items(data, outcomes=ways, features=grouped), whole)) is not None:
        chance = own_chances
    elif codes.any():
        members = Groups(codes, tuple(range(codes.max() + 1))).rows()
        for rows in sorted(members, key=len, reverse=True)[:_MOST_OWN_GROUPS]:
            own = data.take(rows)
            if own.censored.any() and (~own.censored).sum() >= _LEAST_ENDINGS:
                chance[rows[own.censored]] = _chance_rejected(own, whole.for_group(own, ways.take(rows)))
    waiting = np.flatnonzero(data.censored)
    waiting = waiting[np.lexsort((-data.lower[waiting], codes[waiting]))]
    chosen, owed = np.zeros(len(data), bool), 0.0
    for row, weight, share in zip(
        waiting.tolist(), data.weight[waiting].tolist(), chance[waiting].tolist(), strict=True
    ):
        owed += weight * share
        if owed > weight / 2:
            chosen[row], owed = True, owed - weight
    return chosen


def _by_features(items: Items, endings: Endings) -> Floats | None:
    """For each unfinished row, its own chance of a rejected ending. None where there are too few rows to learn from."""
    from baserate.priors.models.features.learning import learn  # It imports LightGBM, which takes a second.

    data, waiting = items.observations, np.flatnonzero(items.observations.censored)
    (whole,) = Fitter().parts([data.tally()], [None])
    # Features that say nothing of the total may still say how an item ends.
    if not len(waiting) or not (model := learn(items, whole, inf, endings, must_win=False)):
        return None
    chance = np.zeros(len(data))
    for _, rows, part in model.for_runs(items.features, [("", waiting, whole)]):
        assert isinstance(part, ItemPrior) and part.served
        own = replace(endings, leanings=part.leanings)
        chance[rows] = own.chance_in_the_end(part.served.curve, 1, data.lower[rows], "survival")
    return chance


def _chance_rejected(data: Observations, endings: Endings) -> Floats:
    """For each unfinished row, by the life table of all endings. Beyond the last one, only the last shares matter."""
    totals = data.upper[~data.censored]
    quantiles = np.quantile(totals, np.linspace(0, 1, _KNOTS), method="inverted_cdf")
    knots = np.union1d(np.geomspace(totals.min() / 2, totals.max(), _KNOTS // 3), quantiles) * ATOM
    ended, at_risk = RiskTable(data, knots).counts(np.full(len(knots) - 1, 1 / _KNOTS))
    curve = Curve(knots, cumulative(-np.log1p(-ended / (at_risk + 0.5))))
    return endings.chance_in_the_end(curve, 1, data.lower[data.censored], "survival")
