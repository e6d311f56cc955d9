"""Fills in the features that a question leaves out, from items that are like the one asked about."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.models.features.ensemble import Ensemble, Values
from baserate.priors.models.features.terms import NUMBER, Term, first_places

DONORS = 24
_CLEAR = 2.0
"""A given feature guides the choice where the F statistic of its classes is above this."""


@dataclass(frozen=True, eq=False)
class Background:
    """The features of an even spread of the items that were learned from."""

    items: int
    columns: tuple[Floats, ...]
    """For each term, its array [item, slot], flattened."""

    @property
    def values(self) -> list[Floats]:
        return [column.reshape(self.items, -1) for column in self.columns]

    def fill(self, ensemble: Ensemble, values: Values, left_out: Bools) -> list[Floats]:
        """The items DONORS times over, with the terms that are `left_out` taken from a different donor each time.

        The donors stand at even quantiles of what those terms do to the total. Where a given feature says something
        about that, as a project does about its tasks, donors that share its value count for more.
        """
        terms, known, location = ensemble.terms, self.values, ensemble.effects[0].location
        effect = np.sum(
            [
                terms[k].coded(known[k]).sum_of(location[first_places(terms)[k] :])
                for k in np.flatnonzero(left_out).tolist()
            ],
            0,
        )
        order = np.argsort(effect, kind="stable")
        weights = np.ones((len(values[0]), self.items))
        for k in np.flatnonzero(~left_out).tolist():
            classes = _classes(terms[k], known[k])[order]
            if trust := _trust(classes, effect[order]):
                weights *= 1 + (_classes(terms[k], values[k])[:, None] == classes) * (self.items * trust)
        shares = np.cumsum(weights / weights.sum(axis=1, keepdims=True))
        targets = np.arange(len(weights)) + (np.arange(DONORS)[:, None] + 0.5) / DONORS
        donors = order[np.searchsorted(shares, targets.ravel()) % self.items]
        return [
            theirs[donors] if is_left else np.tile(own, (DONORS, 1))
            for own, theirs, is_left in zip(values, known, left_out, strict=True)
        ]


def _classes(term: Term, values: Floats) -> Ints:
    if term.kind == NUMBER and len(term.cuts) > 12:
        return term.tree_codes(values)[0] * 10 // (len(term.cuts) + 1)
    return term.tree_codes(values)[0] if term.kind == NUMBER else term.coded(values).places[:, 0]


def _trust(classes: Ints, effect: Floats) -> float:
    """The variance between classes over that within them, from a one-way analysis of variance."""
    counts, centred = np.bincount(classes), effect - effect.mean()
    used = np.count_nonzero(counts)
    if not 1 < used < len(effect):
        return 0.0
    between = np.sum(np.bincount(classes, centred) ** 2 / np.maximum(counts, 1))
    within = max(centred @ centred - between, 1e-3 * between, 1e-300) / (len(effect) - used)
    ratio = between / (used - 1) / within
    return float((ratio - 1) * used / len(effect)) if ratio > _CLEAR else 0.0
