"""The open items taken together: how many will be done by a time, and when a share of them will be."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.items import Items
from baserate.priors.models.backtest import Backtest
from baserate.priors.models.counts import Count
from baserate.priors.models.curve import Curve
from baserate.priors.models.empirical import estimate
from baserate.priors.models.prior import Prior

_RANGE = np.array([0.5, 0.1, 0.9])
_GROUP_SPREAD = 0.2
"""A group also moves on its own, which the back-test of all items cannot see."""
_MOST_ITEMS = 20_000
_LEAST_KEPT = 50
_SEARCHED = (-18.0, 30.0)
"""In logs, around the longest total that was seen."""
_HALVINGS = 16
_MOST_RISE = 700.0
_NEXT_TO_NONE = 1e-12
"""A weight of 0 would leave a group with no items to take a share of."""


class Backlog:
    """Answers have a row for all items, and then one for each of `groups`. There must be at least one item.

    Where only some ways of ending are kept, `done` and the shares are of the items that will end in such a way.
    `leaving` is the hazard of leaving in a way that the prior does not count as an ending; here it counts as one.
    """

    def __init__(self, prior: Prior, items: Items, backtest: Backtest, leaving: Curve | None = None) -> None:
        self._prior, self._backtest, self.leaving = prior, backtest, leaving
        data = items.observations
        by_group = np.bincount(items.groups.codes, data.weight) if items.groups else np.empty(0)
        self._open = np.append(data.n, by_group)[:, None]
        if items.ends_otherwise is not None:
            data = replace(data, weight=data.weight * np.where(items.ends_otherwise, _NEXT_TO_NONE, 1))
        self._items = items = replace(items, observations=data, open_columns=None)
        self._all = _Runs(prior, items, leaving)
        self.groups: tuple[str, ...] = items.groups.names if items.groups else ()
        parts = [prior.parts.get(name, prior.whole).observations for name in self.groups]
        endings = np.array([data.n - data.n_censored if data else 0 for data in parts])
        self._own_variance = np.append(0, _GROUP_SPREAD**2 * (len(prior.parts) > 1) + 1 / (endings + 5))[:, None]

    def done_within(self, horizon: float) -> dict[str, Floats]:
        """The number open, the number that count, the number expected to end within `horizon`, and its 80% range."""
        horizons = np.full((len(self.groups) + 1, 1), horizon)
        kept, spread = self._all.count(horizons), self._spread(horizons)
        # How many will end in a kept way is a matter of chance too.
        doubt = (1 - kept.open / self._open) * kept.expected**2 / kept.open
        count = replace(kept, open=self._open, variance_alone=kept.variance_alone + doubt)
        found = {"open": self._open, "counted": np.round(kept.open, 3), "done": count.expected}
        found |= {"done_p10": count.quantile(0.1, spread), "done_p90": count.quantile(0.9, spread)}
        return {name: values[:, 0] for name, values in found.items()}

    def time_until(self, shares: Floats) -> Floats:
        """How long until each share of the items is done, as an array [row, share, (median, p10, p90)].

        It is inf where so many never end.
        """
        runs = self._all if len(self._items) <= _MOST_ITEMS else _Runs(self._prior, _thinned(self._items), self.leaving)
        share, chance = np.repeat(shares, len(_RANGE)), np.tile(_RANGE, len(shares))
        shape, centre = (len(self.groups) + 1, len(share)), np.log(self._prior.whole.seen[1] or 1)
        low, high = (np.full(shape, centre + bound) for bound in _SEARCHED)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            count = runs.count(np.exp(middle))
            is_reached = 1 - count.below(np.ceil(share * count.open - 1e-6), self._spread(np.exp(middle))) >= chance
            low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
        is_never = (high == centre + _SEARCHED[1]) & self._prior.whole.model().endless
        return np.where(is_never, np.inf, np.exp(high)).reshape(shape[0], len(shares), len(_RANGE))

    def is_extrapolated(self, waits: Floats) -> Bools:
        """For waits as an array [row, wait], whether over a tenth of the endings lie beyond any total seen."""
        waits, longest = np.minimum(waits, 1e300), self._prior.whole.seen[1] * (1 + 1e-9)
        return self._all.count(waits, longest).expected < 0.9 * self._all.count(waits).expected

    def _spread(self, horizons: Floats) -> Floats:
        return np.sqrt(self._backtest.spread(horizons) ** 2 + self._own_variance)


def hazard_of_leaving(items: Items) -> Curve | None:
    """By age, of ending in another way than the one that counts, or of leaving the export. None where no item did."""
    data = items.observations
    if items.withdrawn is None or not (left := items.withdrawn & (data.lower > data.entry) & (data.weight > 0)).any():
        return None
    ages = data.lasted
    watched = replace(data, lower=ages, upper=np.where(left, ages, np.inf)).take(ages > data.entry)
    return estimate(watched.tally()).curve


class _Runs:
    """The items in the order of their groups, with the curve of each run of them."""

    def __init__(self, prior: Prior, items: Items, leaving: Curve | None) -> None:
        self._leaving = leaving
        items = items.take(np.arange(len(items))[items.groups.order()]) if items.groups else items
        self._worked = partial(items.rhythm.worked, items.as_of or 0)
        self._ages, self._weight, self._sampling = items.observations.lower, items.observations.weight, prior.sampling
        self._codes = items.groups.codes if items.groups else None
        self._curves = [(rows, part.served.curve) for _, rows, part in prior.for_items(items) if part.served]
        self._start = self._levels(self._ages[:, None])

    def count(self, horizons: Floats, longest: float = np.inf) -> Count:
        """For horizons as an array [row of the answer, time]. Only totals up to `longest` are counted."""
        times, horizons = horizons.shape[1], self._worked(horizons)
        of_items = [horizons[:1]] if self._codes is None else [horizons[:1], horizons[1 + self._codes]]
        levels = self._levels(np.hstack([np.minimum(self._ages[:, None] + wait, longest) for wait in of_items]))
        rises = np.clip(levels - self._start, 0, _MOST_RISE)
        firsts: Ints = np.array([0])
        if self._codes is not None:
            firsts = np.append(0, len(rises) + np.flatnonzero(np.diff(self._codes, prepend=-1)))
        return Count.of(
            np.vstack(np.hsplit(rises, rises.shape[1] // times)), np.tile(self._weight, len(of_items)), firsts
        )

    def _levels(self, totals: Floats) -> Floats:
        levels = np.zeros(totals.shape)
        for rows, curve in self._curves:
            levels[rows] = curve.level(totals[rows], self._sampling)
        if self._leaving:
            levels += self._leaving.hazard_at(np.minimum(totals, self._leaving.knots[-1]))
        return levels


def _thinned(items: Items) -> Items:
    """Every so many items of each group in order of age, each with the weight of those that it stands for."""
    data = items.observations
    codes = items.groups.codes if items.groups else np.zeros(len(items), np.intp)
    order, sizes = np.lexsort((data.lower, codes)), np.bincount(codes)
    stride = np.clip(sizes // _LEAST_KEPT, 1, len(items) // _MOST_ITEMS + 1)
    place = np.arange(len(items)) - (np.cumsum(sizes) - sizes)[codes[order]]
    firsts = np.flatnonzero(place % stride[codes[order]] == 0)
    kept = items.take(order[(firsts + np.append(firsts[1:], len(items))) // 2])
    return replace(kept, observations=replace(kept.observations, weight=np.add.reduceat(data.weight[order], firsts)))
