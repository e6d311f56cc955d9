"""The rows that a feature model learns from: one for each item, in a fixed order, and dealt into folds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.features import Feature, LabelLists, Labels
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations
from baserate.priors.models.features.terms import GROUP, Coded, Term, coded_together

MOST_ITEMS = 200_000
_MOST_JUDGED = 8000
_FOLDS, _FEW_FOLDS, _MANY_ITEMS = 5, 3, 8000
_FEW_ITEMS, _SHORT_STRETCHES = 1000, 15
"""With few items, a handful of long stretches would be too few trials to judge by."""


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Ints
    """Among the items."""
    data: Observations
    terms: tuple[Term, ...]
    values: tuple[Floats, ...]
    """For each term, from `Term.as_numbers`."""
    folds: Ints
    started: Floats | None
    """Rising; None unless every row has a start."""
    weight: Floats
    """Of each row in the fits."""

    @classmethod
    def of(cls, items: Items) -> Sample:
        """A row that counts several items is written out. Of more than MOST_ITEMS, an even spread is taken."""
        data, started, features = items.observations, items.started, dict(items.features)
        if items.groups:
            features[GROUP] = Labels(items.groups.codes, items.groups.names)
        ties = [items.outcomes.codes] if items.outcomes else []
        if started is not None and not (np.isfinite(started).all() and np.ptp(started) > 0):
            started = None
        signature = np.sum([_signature(features[x]) * np.sqrt(2 + k) for k, x in enumerate(sorted(features))], axis=0)
        order = np.lexsort(
            [*ties, data.weight, data.entry, data.upper, data.lower, signature, *([] if started is None else [started])]
        )
        size, random = min(round(data.n), MOST_ITEMS), np.random.default_rng(0)
        counted = np.cumsum(data.weight[order])
        rows = order[np.searchsorted(counted, (np.arange(size) + 0.5) * counted[-1] / size)]
        count = _FOLDS if size < _MANY_ITEMS else _FEW_FOLDS
        if started is None:
            rows, folds = random.permutation(rows), np.arange(size) % count
        else:
            # Items that start together are alike in ways that will not last, so they are held out together.
            started = started[rows]
            stretches = count if size >= _FEW_ITEMS else _SHORT_STRETCHES
            folds = np.searchsorted(started, started) * stretches // size % count
            if np.bincount(folds, minlength=count).min() < size / count / 4:
                folds = random.permutation(size) % count
        taken = {name: features[name].take(rows) for name in sorted(features)}
        terms = tuple(Term.of(name, feature) for name, feature in taken.items())
        values = tuple(term.as_numbers(taken[term.name]) for term in terms)
        return cls(rows, replace(data.take(rows), weight=np.ones(size)), terms, values, folds, started, np.ones(size))

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def coded(self) -> Coded:
        return coded_together(self.terms, self.values)

    @cached_property
    def judged(self) -> list[Ints]:
        """For each fold, an even spread of its rows that is enough to judge by."""
        step = len(self) // _MOST_JUDGED + 1
        return [np.flatnonzero(self.folds == fold)[::step] for fold in range(self.folds.max() + 1)]

    def values_of(self, rows: Ints) -> list[Floats]:
        return [column[rows] for column in self.values]


def _signature(feature: Feature) -> Floats:
    """A number for each row that tells its value from the others."""
    if isinstance(feature, LabelLists):
        rows = np.repeat(np.arange(len(feature.offsets) - 1), np.diff(feature.offsets))
        return np.sin(np.bincount(rows, (feature.codes + 1) ** 3 % 1_000_003, len(feature.offsets) - 1))
    return np.sin(feature.codes if isinstance(feature, Labels) else np.nan_to_num(feature, nan=-0.123))
