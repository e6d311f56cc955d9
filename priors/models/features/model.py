"""The served feature model: a curve for each item, averaged over whatever is not known about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy  # Its modules load on first use, and every command imports this one.

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.features import NO_LABEL, Feature, Labels
from baserate.priors.models.blend import Blend
from baserate.priors.models.curve import Curve, cumulative
from baserate.priors.models.empirical import Empirical
from baserate.priors.models.features.donors import DONORS, Background
from baserate.priors.models.features.ensemble import Ensemble, Values, mixture
from baserate.priors.models.features.regression import relative_doubt
from baserate.priors.models.features.terms import GROUP, Coded, Term, coded_together
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.recency import Recency

ITEMS_AT_ONCE = 1024
# Held-out rows seldom have a new label, and lie amid the rows that were learned from. The future is less kind, so
# curves are widened for an item whose effects are in doubt, and for all where the process has been changing.
_DOUBT_SPREADS, _DRIFT = 0.15, 0.08

Run = tuple[str, Ints, GroupPrior]
"""Items that are forecast together: their group, their row numbers and their prior."""


@dataclass(frozen=True)
class Gain:
    """How the features did on held-out items, against the same prior without them."""

    items: float
    loss_saved: float
    """The share of the pinball loss on log totals."""
    coverage_80: float
    log_likelihood: float
    """The gain for an average item."""
    standard_error: float


@dataclass(frozen=True, eq=False)
class Ways:
    """The log odds of each way of ending: the terms' `effects`, added to `bases` in the bins of the total."""

    effects: tuple[Floats, ...]
    edges: Floats
    bases: tuple[Floats, ...]

    def shares(self, coded: Coded) -> Floats:
        """As an array [item, way, bin]."""
        own = np.column_stack([coded.sum_of(table) for table in self.effects])
        return scipy.special.softmax(own[:, :, None] + np.array(self.bases), axis=1)

    def averaged(self, shares: Floats, curves: Curve) -> Floats:
        """Of `shares` [donor, item, way, bin], with each donor weighted by its chance of ending in the bin."""
        edges = np.broadcast_to(self.edges, (len(curves.hazard), len(self.edges)))
        chances = -np.diff(np.exp(-curves.hazard_at(edges)), prepend=1, append=0).reshape(*shares.shape[:2], 1, -1)
        return np.sum(shares * (chances + 1e-300), axis=0) / np.sum(chances + 1e-300, axis=0)


@dataclass(frozen=True, eq=False)
class FeatureModel:
    ensemble: Ensemble
    weights: Floats
    """Of the ensemble's candidates."""
    variance: Floats
    """Of the featureless curve, at the ensemble's knots."""
    background: Background
    gain: Gain
    share_seen: float
    """Of all totals, the share that is no longer than the longest that was seen to end."""
    usual_doubt: float
    """The `relative_doubt` that the held-out items have allowed for already."""
    recency: Recency | None = None
    ways: Ways | None = None
    """None where the features say nothing of outcomes."""

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.ensemble.terms

    @property
    def given_terms(self) -> list[Term]:
        """The features that a question may give, which are all but the group."""
        return [term for term in self.terms if term.name != GROUP]

    def for_runs(self, features: Mapping[str, Feature], runs: Sequence[Run]) -> Iterator[Run]:
        """The same items in runs of at most ITEMS_AT_ONCE, with a curve for each. A run's group may be "", for any."""
        order = np.concatenate([rows for _, rows, _ in runs])
        run_of = np.repeat(np.arange(len(runs)), [len(rows) for _, rows, _ in runs])
        names = tuple(name for name, _, _ in runs)
        groups = Labels(np.where(list(map(bool, names)), np.arange(len(runs)), NO_LABEL)[run_of], names)
        values, left_out = self.values_of({k: v.take(order) for k, v in features.items()} | {GROUP: groups}, len(order))
        for first in range(0, len(order), ITEMS_AT_ONCE):
            some = slice(first, first + ITEMS_AT_ONCE)
            served = self.serve([column[some] for column in values], left_out[some])
            numbers, starts, counts = np.unique(run_of[some], return_index=True, return_counts=True)
            for number, start, end in zip(numbers, starts, starts + counts, strict=True):
                name, _, part = runs[number]
                yield name, order[some][start:end], ItemPrior.of(part, served, slice(start, end))

    def values_of(self, features: Mapping[str, Feature], items: int) -> tuple[list[Floats], Bools]:
        """The features as numbers, and an array [item, term] of which are left out.

        A gap counts as left out where the rows that were learned from had none.
        """
        values = [
            term.as_numbers(features[term.name]) if term.name in features else np.full((items, 1), np.nan)
            for term in self.terms
        ]
        can_be_gap = np.array([term.has_gaps and term.name in features for term in self.terms])
        return values, np.column_stack([np.isnan(column[:, 0]) for column in values]) & ~can_be_gap

    def serve(self, values: Values, left_out: Bools | None = None) -> ItemBlend:
        """A curve for each item, with its sampling error. By default no feature is left out."""
        if left_out is None or not left_out.any():
            hazard, errors, leanings = self._known(values)
        else:
            shapes = (self.variance.shape, (), np.shape(self.ways.bases) if self.ways else (0,))
            hazard, errors, leanings = (np.empty((len(left_out), *shape)) for shape in shapes)
            patterns, pattern_of = np.unique(left_out, axis=0, return_inverse=True)
            for number, pattern in enumerate(patterns):
                rows = np.flatnonzero(pattern_of == number)
                hazard[rows], errors[rows], leanings[rows] = self._averaged([each[rows] for each in values], pattern)
        plain = self.ensemble.plain
        variance = cumulative(np.diff(hazard) * (np.diff(self.variance) / np.maximum(np.diff(plain.hazard), 1e-300)))
        served = Blend(Curve(plain.knots, hazard, plain.endless), variance)
        served = self.recency.serve(served) if self.recency else served
        return ItemBlend(served.curve, served.variance, errors, leanings=leanings)

    def _known(self, values: Values) -> tuple[Floats, ...]:
        """Each item's cumulative hazard, `odds_error` and `leanings`."""
        placed = self.ensemble.place(values)
        doubt = relative_doubt(placed)
        hazard = mixture(self.ensemble.candidates(values, placed), self.weights)
        widening = np.sqrt(1 + _DOUBT_SPREADS * np.maximum(doubt - self.usual_doubt, 0) + _DRIFT * bool(self.recency))
        hazard[widening > 1] = _widened(hazard[widening > 1], widening[widening > 1])
        leanings = self.ways.shares(coded_together(self.terms, values)) if self.ways else hazard[:, :0]
        return hazard, np.sqrt(doubt), leanings

    def _averaged(self, values: Values, left_out: Bools) -> tuple[Floats, ...]:
        """The mixture over the values that items like these had for the terms that are left out."""
        if not left_out.any():
            return self._known(values)
        _, firsts, same = np.unique(np.nan_to_num(np.hstack(values), nan=np.inf), True, True, axis=0)
        found = []
        for some in np.array_split(firsts, len(firsts) * DONORS // ITEMS_AT_ONCE + 1):
            filled = self.background.fill(self.ensemble, [column[some] for column in values], left_out)
            known = self._known(filled)
            hazard, errors, leanings = (each.reshape(DONORS, len(some), *each.shape[1:]) for each in known)
            curves = replace(self.ensemble.plain, hazard=known[0])
            leanings = self.ways.averaged(leanings, curves) if self.ways else leanings[0]
            found.append((mixture(hazard, np.full(DONORS, 1 / DONORS)), errors.mean(axis=0), leanings))
        return tuple(np.concatenate(parts)[same] for parts in zip(*found, strict=True))


def _widened(hazard: Floats, by: Floats) -> Floats:
    """The same medians, with the log odds of having ended divided by a number for each item."""
    odds = np.expm1(np.clip(hazard, 1e-300, 30)) ** (1 / by[:, None])
    widened = np.log1p(odds) + np.maximum(hazard - 30, 0) / by[:, None]
    return widened - widened[:, :1]


@dataclass(frozen=True, eq=False)
class ItemBlend(Blend):
    leanings: Floats = field(kw_only=True)
    """As `Endings` has them; without columns where the features say nothing of outcomes."""


@dataclass(frozen=True, eq=False)
class ItemPrior(GroupPrior):
    """A group's prior for particular items: `best` has a curve for each, and every other model is the group's own."""

    group: GroupPrior = field(kw_only=True)
    leanings: Floats | None = field(kw_only=True)

    @classmethod
    def of(cls, group: GroupPrior, served: ItemBlend, rows: slice) -> ItemPrior:
        """For some of the items in `served`."""
        assert served.odds_error is not None
        curve = replace(served.curve, hazard=served.curve.hazard[rows])
        own = Blend(curve, served.variance[rows], served.odds_error[rows])
        leanings = served.leanings[rows] if served.leanings.size else None
        return cls(group.observations, group.fits, own, group.recency, group=group, leanings=leanings)

    @cached_property
    def unweighted(self) -> Blend | None:
        return self.group.unweighted

    @cached_property
    def empirical(self) -> Empirical:
        return self.group.empirical

    @cached_property
    def seen(self) -> tuple[float, float]:
        return self.group.seen
