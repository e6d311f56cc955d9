"""The trees of an ensemble: what they are taught, on the hazard and on the location."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import ATOM, Curve
from baserate.priors.models.features.boosting import Lesson, boost
from baserate.priors.models.features.bounds import Bounds
from baserate.priors.models.features.ensemble import Boosted, Ensemble, Shifted
from baserate.priors.models.features.regressing import fit_shape
from baserate.priors.models.features.regression import Placement
from baserate.priors.models.features.sample import Sample
from baserate.priors.models.features.terms import LABEL
from baserate.priors.models.features.trees import Leaves

_MOST_STAGES = 12


@dataclass(frozen=True)
class Stays:
    """A row for each item and each stage of life in which it was watched."""

    stages: Ints
    """The knots that bound the stages. The last stage goes on beyond its upper one."""
    item: Ints
    stage: Ints
    share: Floats
    """Of the stage's hazard, how much the item was exposed to."""
    ended: Floats

    @classmethod
    def of(cls, data: Observations, served: Curve, knots: Ints) -> Stays:
        """An item that ended somewhere in an interval is given a point in it, drawn from the featureless curve."""
        hazard = served.hazard[knots]
        entry, low, high = (served.hazard_at(x) for x in (data.entry, data.lower, data.upper * ATOM))
        drawn = low - np.log1p(np.random.default_rng(0).random(len(data)) * np.expm1(low - high))
        left, endings = np.where(data.censored, low, drawn), drawn[~data.censored]
        count = int(np.clip(np.sqrt(len(endings)) / 3, 4, _MOST_STAGES))
        shares = np.minimum(np.arange(1, count + 1) / count, 0.995)
        ends = np.searchsorted(hazard, np.quantile(endings, shares))
        stages = np.unique([0, *np.clip(ends, 1, len(knots) - 1)])
        edges = np.append(hazard[stages[:-1]], np.inf)
        first, last = (np.searchsorted(edges, x, side="right")[:, None] - 1 for x in (entry, left))
        numbers = np.arange(len(stages) - 1)
        item, stage = np.nonzero((first <= numbers) & (numbers <= last))
        exposed = np.minimum(left[item], edges[stage + 1]) - np.maximum(entry[item], edges[stage])
        share = exposed / np.maximum(np.diff(hazard[stages]), 1e-300)[stage]
        return cls(stages, item, stage, share, np.where(~data.censored[item] & (stage == last[item, 0]), 1.0, 0.0))


class Grower:
    """Grows trees for the ensemble of all rows, and for those that left out each fold, in that order.

    A fold's trees start from that fold's regressions, so that nothing about its own rows can reach them.
    """

    def __init__(self, sample: Sample, ensembles: Sequence[Ensemble]) -> None:
        self._sample, self._whole = sample, ensembles[0]
        self._placed = [ensemble.place(sample.values) for ensemble in ensembles]
        self._inputs = [e.tree_inputs(sample.values, where) for e, where in zip(ensembles, self._placed, strict=True)]

    def on_hazard(self, stays: Stays, start: int) -> list[Boosted]:
        """`start` is as in `Boosted`. Empty where no tree helps."""
        lessons, plain, weight = [], self._whole.plain, self._sample.weight[stays.item]
        for inputs, placed in zip(self._inputs, self._placed, strict=True):
            rises = np.diff(plain.hazard[stays.stages])[stays.stage]
            if start:
                hazards = self._whole.shapes[start - 1].hazards(placed[start - 1], stays.stages)
                rises = np.diff(hazards)[stays.item, stays.stage]
            offset = np.log(np.maximum(rises * stays.share, 1e-6))
            lessons.append(Lesson(inputs, stays.item, stays.stage, stays.ended, weight, offset))
        stages = np.append(stays.stages[:-1], len(plain.knots) - 1)
        return [Boosted(start, stages, leaves) for leaves in self._boost("poisson", lessons)]

    def on_location(self, bounds: Bounds) -> list[Shifted]:
        """For the first regression. The trees learn each item's Newton step, in units of its scale."""
        lessons, items = [], np.arange(len(self._sample))
        placed = [each[0] for each in self._placed]
        for inputs, where in zip(self._inputs, placed, strict=True):
            slope, curvature = bounds.of_location(where.location, where.scale)
            information = curvature * where.scale**2 + 0.01
            step, weight = slope * where.scale / information, 3 * information * self._sample.weight
            lessons.append(Lesson(inputs, items, 0 * items, step, weight, np.zeros(len(items))))
        if not (found := self._boost("l2", lessons)):
            return []
        held = self._sample.judged
        moved = [
            where.take(rows).moved(leaves.sums([codes[rows] for codes in inputs], 1)[:, 0])
            for rows, where, inputs, leaves in zip(held, placed[1:], self._inputs[1:], found[1:], strict=True)
        ]
        axis = self._whole.shapes[0].axis
        shape = fit_shape(bounds.take(np.concatenate(held)), axis, Placement(*np.hstack(moved)))
        return [Shifted(shape, leaves) for leaves in found]

    def _boost(self, objective: str, lessons: Sequence[Lesson]) -> list[Leaves]:
        sample = self._sample
        kinds = [t.kind for t, v in zip(sample.terms, sample.values, strict=True) for _ in t.tree_codes(v[:1])]
        unordered = [place for place, kind in enumerate(kinds) if kind == LABEL]
        return boost(objective, unordered, lessons[0], lessons[1:], sample.folds)
