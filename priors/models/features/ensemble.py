"""The candidates that each give an item a distribution, and their mixture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.models.curve import Curve, cumulative
from baserate.priors.models.features.regression import Effects, Placement, Shape
from baserate.priors.models.features.terms import GAP_CODE, NUMBER, Term, coded_together, first_places
from baserate.priors.models.features.trees import Leaves

Values = Sequence[Floats]
"""For each term, an array [item, slot] from `Term.as_numbers`."""


@dataclass(frozen=True, eq=False)
class Boosted:
    """Trees that multiply a hazard by a factor for each stage."""

    start: int
    """Whose hazard: 0 for the featureless curve, and from 1 a regression."""
    stages: Ints
    """The knots at which they begin, and the last knot."""
    leaves: Leaves


@dataclass(frozen=True, eq=False)
class Shifted:
    """Trees that move the location which the first regression gives, and the shape of the noise that is left."""

    shape: Shape
    leaves: Leaves


@dataclass(frozen=True, eq=False)
class Ensemble:
    terms: tuple[Term, ...]
    plain: Curve
    """The featureless curve. Every candidate has its knots."""
    shapes: tuple[Shape, ...]
    effects: tuple[Effects, ...]
    """One for each shape."""
    boosted: tuple[Boosted, ...] = ()
    shifted: tuple[Shifted, ...] = ()

    def place(self, values: Values) -> list[Placement]:
        coded = coded_together(self.terms, values)
        return [effects.place(coded) for effects in self.effects]

    def tree_inputs(self, values: Values, placed: Sequence[Placement]) -> list[Ints]:
        """The terms' own codes; then, by the first regression, each label's effect, and the location and scale."""
        effects = self.effects[0]
        sizes = [
            term.coded(column).sum_of(effects.location[first:]) / effects.usual_scale
            for term, column, first in zip(self.terms, values, first_places(self.terms), strict=False)
            if term.kind != NUMBER and len(term.levels) > 3
        ]
        sizes.append((placed[0].location - effects.location[0]) / effects.usual_scale)
        sizes.append(2 * np.log(placed[0].scale / effects.usual_scale))
        own = [codes for term, column in zip(self.terms, values, strict=True) for codes in term.tree_codes(column)]
        return [*own, *(np.clip(31.5 + 10 * np.arcsinh(size), 0, GAP_CODE - 1).astype(np.intp) for size in sizes)]

    def candidates(self, values: Values, placed: Sequence[Placement]) -> list[Floats]:
        """Cumulative hazards [item, knot]: the featureless one, each regression's, and those of the trees."""
        found = [np.broadcast_to(self.plain.hazard, (len(values[0]), len(self.plain.knots)))]
        found += [shape.hazards(where) for shape, where in zip(self.shapes, placed, strict=True)]
        inputs = self.tree_inputs(values, placed) if self.boosted or self.shifted else []
        for trees in self.boosted:
            factors = np.exp(trees.leaves.sums(inputs, len(trees.stages) - 1))
            found.append(cumulative(np.diff(found[trees.start]) * np.repeat(factors, np.diff(trees.stages), axis=1)))
        for shift in self.shifted:
            found.append(shift.shape.hazards(placed[0].moved(shift.leaves.sums(inputs, 1)[:, 0])))
        return found


def mixture(hazards: Sequence[Floats] | Floats, weights: Floats) -> Floats:
    """The cumulative hazard of a mixture. It stays exact far out, where every chance is too small to hold."""
    least, used = reduce(np.minimum, hazards), zip(hazards, weights, strict=True)
    mixed = least - np.log(sum(weight * np.exp(np.maximum(least - hazard, -50)) for hazard, weight in used))
    return np.maximum.accumulate(mixed - mixed[..., :1], axis=-1)
