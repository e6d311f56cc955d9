"""Competing ways of ending: which way an ending at each total takes, and what follows for an item that has lasted t.

With F the distribution of the total and p_k(x) the share of the endings at x that are of kind k, the chance of ending
in that way by x is the integral of p_k dF. For Kaplan and Meier's F and raw shares, that is Aalen and Johansen's.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.features import NO_LABEL, Labels
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations
from baserate.priors.models.blend import Blend
from baserate.priors.models.curve import ATOM, Curve, cumulative, interpolate, log_sum_from

_ENDINGS_PER_BIN = 25
_MOST_BINS = 120
_COARSE_BINS = 8
_STRENGTH = 8.0
"""In each bin, the coarser estimate counts as this many endings."""
_TILT_STRENGTH = 2.0
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Endings:
    """The ways in which one group's items end, by their total."""

    names: tuple[str, ...]
    counts: Floats
    """How many items were seen to end in each way."""
    edges: Floats
    """The totals that part the bins. The first bin starts at 0 and the last has no end."""
    shares: Floats
    """[way, bin]: of the endings in a bin, the share of each way."""
    leanings: Floats | None = None
    """[item, way, wide bin]: for particular items, what their features make of the `wide_shares`."""

    @property
    def wide_edges(self) -> Floats:
        """A few of the `edges`, with the last among them."""
        return self.edges[:: -(len(self.edges) // _COARSE_BINS + 1)][::-1]

    @property
    def wide_shares(self) -> Floats:
        """[way, wide bin]: the mean of the `shares`, never quite 0."""
        firsts = np.append(0, np.searchsorted(self.edges, self.wide_edges, side="right"))
        sums = np.add.reduceat(self.shares, firsts, axis=1) + _TINY
        return sums / sums.sum(axis=0)

    @classmethod
    def of(cls, data: Observations, outcomes: Labels) -> Endings:
        """From the rows that have an outcome. Narrow bins lean on wide ones, and those on the overall shares."""
        ended = _Ended.of(data, outcomes)
        counts = np.bincount(ended.codes, ended.weight, len(outcomes.names)).astype(np.float64)
        flat = cls(outcomes.names, counts, np.empty(0), (counts / counts.sum())[:, None])
        coarse = flat._refined(ended, ended.edges(_COARSE_BINS, 4 * _ENDINGS_PER_BIN))
        return coarse._refined(ended, ended.edges(_MOST_BINS, _ENDINGS_PER_BIN))

    def for_group(self, data: Observations, outcomes: Labels) -> Endings:
        """For some of the rows, which lean on these shares as far as they are few."""
        ended = _Ended.of(data, outcomes)
        return self._refined(ended, np.union1d(ended.edges(_MOST_BINS, _ENDINGS_PER_BIN), self.wide_edges))

    def shares_at(self, totals: Floats) -> Floats:
        """[way, total], or with `leanings` [way, item, total]."""
        shares = self.shares[:, np.searchsorted(self.edges, totals, side="right")]
        if self.leanings is None:
            return shares
        odds = (self.leanings / self.wide_shares).swapaxes(0, 1)
        leaning = shares[:, None] * odds[:, :, np.searchsorted(self.wide_edges, totals, side="right")]
        return leaning / leaning.sum(axis=0)

    def chance_in_the_end(self, curve: Curve, way: int, t: Floats, sampling: str) -> Floats:
        """For each t, the chance that an item which has lasted so long ever ends in this way."""
        knots, levels = self._cut(curve, curve.levels(sampling))
        logs = self._log_mass_from(knots, levels, way, curve.endless) + levels
        return np.exp(np.minimum(interpolate(np.log(np.maximum(t, _TINY)), np.log(knots), logs), 0))

    def chances_by_edges(self, curve: Curve) -> Floats:
        """[way, bin]: the chance that a new item has ended in that way by the bin's end."""
        surviving = np.exp(-curve.hazard_at(np.concatenate([[0], self.edges, [np.inf]])))
        surviving[-1] *= curve.endless
        return np.cumsum(-np.diff(surviving) * self.shares, axis=1)

    def among(self, served: Blend, way: int) -> Blend:
        """The distribution of the totals of the items that end in this way."""
        knots, hazard = self._cut(served.curve, served.curve.hazard)
        logs = self._log_mass_from(knots, hazard, way, served.curve.endless)
        own = np.maximum.accumulate(logs[..., :1] - logs, axis=-1)
        # Variance grows by a cell's rise over its rows at risk, of which only a share will end in this way.
        per_row = np.diff(self._cut(served.curve, served.variance)[1]) / np.maximum(np.diff(hazard), _TINY)
        variance = cumulative(np.diff(own) * per_row * np.exp(-np.clip(logs + hazard, -20, 0))[..., :-1])
        return replace(served, curve=Curve(knots, own), variance=variance)

    def _cut(self, curve: Curve, values: Floats) -> tuple[Floats, Floats]:
        """The curve's knots with the edges among them, and `values` at each."""
        knots = np.union1d(curve.knots, self.edges[(self.edges > curve.knots[0]) & (self.edges < curve.knots[-1])])
        return knots, interpolate(np.log(knots)[(None,) * (values.ndim - 1)], np.log(curve.knots), values)

    def _log_mass_from(self, knots: Floats, levels: Floats, way: int, endless: bool) -> Floats:
        """At each knot, the log of the mass that ends later and in this way."""
        rises = np.diff(levels, append=levels[..., -1:] + (0 if endless else np.inf))
        return log_sum_from(np.log(np.maximum(-np.expm1(-rises) * self.shares_at(knots)[way], _TINY)) - levels)

    def _refined(self, ended: _Ended, edges: Floats) -> Endings:
        ways, bins = len(self.names), len(edges) + 1
        cells = ended.codes * bins + np.searchsorted(edges, ended.middle, side="right")
        seen = np.bincount(cells, ended.weight, ways * bins).reshape(ways, bins)
        inner = np.sqrt(edges[1:] * edges[:-1])
        leaning = self.shares_at(np.concatenate([edges[:1] / 2, inner, edges[-1:]]) if len(edges) else np.zeros(1))
        tilt = (seen.sum(axis=1) + _TILT_STRENGTH) / (leaning @ seen.sum(axis=0) + _TILT_STRENGTH)
        leaning = leaning * tilt[:, None] / (tilt @ leaning)
        shares = (seen + _STRENGTH * leaning) / (seen.sum(axis=0) + _STRENGTH)
        return Endings(self.names, seen.sum(axis=1), edges, shares)


@dataclass(frozen=True, eq=False)
class _Ended:
    """The rows that have an outcome, shortest first."""

    lower: Floats
    upper: Floats
    middle: Floats
    weight: Floats
    codes: Ints

    @classmethod
    def of(cls, data: Observations, outcomes: Labels) -> _Ended:
        rows = np.flatnonzero((outcomes.codes != NO_LABEL) & ~data.censored)
        rows = rows[np.argsort(data.lower[rows] + data.upper[rows])]
        lower, upper = data.lower[rows], data.upper[rows]
        return cls(lower, upper, (lower + upper) / 2, data.weight[rows], outcomes.codes[rows])

    def edges(self, most_bins: int, least_endings: int) -> Floats:
        """Bins with equal numbers of endings, and narrower ones at the end, where each ending stands for more items."""
        passed = np.cumsum(self.weight)
        if not len(passed) or (bins := min(int(passed[-1] / least_endings), most_bins)) < 2:
            return np.empty(0)
        left = least_endings * 1.5 ** np.arange(1, 40)
        places = np.append(np.arange(1, bins) / bins * passed[-1], passed[-1] - left[left < passed[-1] / bins * 2])
        rows = np.searchsorted(passed, places)
        # Tied rows, such as timeouts, get a bin of their own.
        tied = rows[self.middle[rows] == self.middle[np.maximum(rows - least_endings // 2, 0)]]
        edges = np.union1d(self.upper[rows] * np.where(self.lower == self.upper, ATOM, 1)[rows], self.lower[tied])
        return edges[(edges > 0) & (edges <= self.middle[-1])]


@dataclass(frozen=True, eq=False)
class EndingsByGroup(Mapping[str, Endings]):
    """The `Endings` of all rows under "", and of each group, which are worked out when asked for."""

    data: Observations
    outcomes: Labels
    groups: Groups | None

    @cached_property
    def _whole(self) -> Endings:
        return Endings.of(self.data, self.outcomes)

    @cached_property
    def _rows(self) -> dict[str, Ints]:
        return dict(zip(self.groups.names, self.groups.rows(), strict=True)) if self.groups else {}

    def __getitem__(self, group: str) -> Endings:
        if not group:
            return self._whole
        return self._whole.for_group(self.data.take(self._rows[group]), self.outcomes.take(self._rows[group]))

    def __iter__(self) -> Iterator[str]:
        return iter(["", *self._rows])

    def __len__(self) -> int:
        return len(self._rows) + 1
