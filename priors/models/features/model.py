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
from baserate.priors.models.features.terms import GROUP, Term, coded_together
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
    ways: tuple[Floats, ...] = ()
    """For each way of ending, the terms' effects on its log odds; empty where they have none."""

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
            hazard, extras = self._known(values)
        else:
            hazard, extras = (np.empty((len(left_out), size)) for size in (len(self.variance), 1 + len(self.ways)))
            patterns, pattern_of = np.unique(left_out, axis=0, return_inverse=True)
            for number, pattern in enumerate(patterns):
                rows = np.flatnonzero(pattern_of == number)
                hazard[rows], extras[rows] = self._averaged([column[rows] for column in values], pattern)
        plain = self.ensemble.plain
        variance = cumulative(np.diff(hazard) * (np.diff(self.variance) / np.maximum(np.diff(plain.hazard), 1e-300)))
        served = Blend(Curve(plain.knots, hazard, plain.endless), variance)
        served = self.recency.serve(served) if self.recency else served
        return ItemBlend(served.curve, served.variance, extras[:, 0], leanings=extras[:, 1:])

    def _known(self, values: Values) -> tuple[Floats, Floats]:
        """The cumulative hazards, and in a row for each item its `odds_error` and then its `leanings`."""
        placed = self.ensemble.place(values)
        doubt = relative_doubt(placed)
        hazard, extras = mixture(self.ensemble.candidates(values, placed), self.weights), np.sqrt(doubt)[:, None]
        widening = np.sqrt(1 + _DOUBT_SPREADS * np.maximum(doubt - self.usual_doubt, 0) + _DRIFT * bool(self.recency))
        hazard[widening > 1] = _widened(hazard[widening > 1], widening[widening > 1])
        if self.ways:
            coded = coded_together(self.terms, values)
            extras = np.hstack([extras, scipy.special.softmax([coded.sum_of(table) for table in self.ways], axis=0).T])
        return hazard, extras

    def _averaged(self, values: Values, left_out: Bools) -> tuple[Floats, Floats]:
        """The mixture over the values that items like these had for the terms that are left out."""
        if not left_out.any():
            return self._known(values)
        _, firsts, same = np.unique(np.nan_to_num(np.hstack(values), nan=np.inf), True, True, axis=0)
        found = []
        for some in np.array_split(firsts, len(firsts) * DONORS // ITEMS_AT_ONCE + 1):
            filled = self.background.fill(self.ensemble, [column[some] for column in values], left_out)
            hazard, extras = (each.reshape(DONORS, len(some), -1) for each in self._known(filled))
            found.append((mixture(hazard, np.full(DONORS, 1 / DONORS)), extras.mean(axis=0)))
        hazards, all_extras = zip(*found, strict=True)
        return np.concatenate(hazards)[same], np.concatenate(all_extras)[same]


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
