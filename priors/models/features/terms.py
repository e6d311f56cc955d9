"""A feature's values as places in a table of effects, and as the few codes that trees split on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.features import NO_LABEL, Feature, LabelLists, Labels

NUMBER, LABEL, LIST = "number", "label", "list"
GROUP = "(group)"
"""The name of the feature that holds an item's group."""
GAP_CODE = 63
"""A tree's input has the codes 0 to 63, so that a set of them is one 64-bit number."""
MOST_VALUES = 150
"""A number with no more different values has an effect for each."""

_BENDS = 16
_MOST_LEVELS = 20_000
_MOSTLY_UNIQUE = 0.8
"""Where this share of the labels occur once, as titles and keys do, those will not come again and are not kept."""
_MOST_LABELS_IN_ROW = 32
_LEVELS_FOR_TREES = 32
_LIST_LEVELS_FOR_TREES = 12
_SKEWED = 1.0


class Coded(NamedTuple):
    """Arrays [row, slot]. A row's effect is the sum over its slots of share * table[place]."""

    places: Ints
    shares: Floats

    def sum_of(self, table: Floats) -> Floats:
        return np.einsum("rs,rs->r", self.shares, table.take(self.places))

    def take(self, rows: Ints) -> Coded:
        return Coded(self.places[rows], self.shares[rows])


@dataclass(frozen=True, eq=False)
class Term:
    """One feature. Its table has a place for each bend or level, then one for a gap and one for an unseen label.

    A number's effect is linear between its bends, and level beyond the first and the last.
    """

    name: str
    kind: str
    has_gaps: bool
    """Whether an empty cell is a value of its own. In a list it always is."""
    levels: tuple[str, ...] = ()
    """The commonest first."""
    bends: Floats = field(default_factory=lambda: np.zeros(0))
    cuts: Floats = field(default_factory=lambda: np.zeros(0))
    """Where trees may split a number."""
    log_unit: float = 0.0
    """If not 0, the number is skewed, and lines are straight in asinh(number / log_unit), a log that allows 0."""

    @classmethod
    def of(cls, name: str, feature: Feature) -> Term:
        """The term that suits these values."""
        if isinstance(feature, Labels | LabelLists):
            counts = np.bincount(feature.codes[feature.codes != NO_LABEL], minlength=len(feature.names))
            if np.sum(counts == 1) > _MOSTLY_UNIQUE * counts.sum():
                counts[counts == 1] = 0
            common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
            levels = tuple(feature.names[code] for code in common)
            if isinstance(feature, LabelLists):
                return cls(name, LIST, True, levels)
            return cls(name, LABEL, bool((feature.codes == NO_LABEL).any()), levels)
        known = feature[~np.isnan(feature)]
        if not len(known):
            return cls(name, NUMBER, True, bends=np.zeros(1))
        values, log_unit = np.unique(known), _log_unit(known)
        if len(values) <= min(MOST_VALUES, max(_BENDS, len(known) / 3)):
            bends = values
        else:
            shares = np.linspace(0.002, 0.998, _BENDS)
            bends = np.union1d(_quantiles(known, shares), _quantiles(values, shares[3:-1:3]))
        return cls(name, NUMBER, len(known) < len(feature), (), bends, _cuts(known), log_unit)

    @property
    def gap(self) -> int:
        """The place of a gap."""
        return len(self.levels) + len(self.bends)

    @property
    def size(self) -> int:
        return self.gap + 2

    @cached_property
    def _place_of(self) -> dict[str, int]:
        return {label_key(level): place for place, level in enumerate(self.levels)}

    def knows(self, label: str) -> bool:
        return label_key(label) in self._place_of

    def straightened(self, numbers: Floats) -> Floats:
        return np.arcsinh(numbers / self.log_unit) if self.log_unit else numbers

    def as_numbers(self, feature: Feature) -> Floats:
        """An array [row, slot] that says all that matters of each value: the number itself, or its labels' places.

        A gap is NaN, as are the slots that a short list leaves over.
        """
        if not isinstance(feature, Labels | LabelLists):
            return feature[:, None]
        known = [self._place_of.get(label_key(name), self.gap + 1) for name in feature.names]
        places = np.array([*known, np.nan])[feature.codes]
        if isinstance(feature, Labels):
            return places[:, None]
        lengths = np.diff(feature.offsets)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        slots = np.arange(len(rows)) - feature.offsets[rows]
        padded = np.full((len(lengths), np.clip(lengths.max(initial=1), 1, _MOST_LABELS_IN_ROW)), np.nan)
        kept = slots < _MOST_LABELS_IN_ROW
        padded[rows[kept], slots[kept]] = places[np.lexsort((places, rows))][kept]
        return padded

    def coded(self, values: Floats) -> Coded:
        """The places of values from `as_numbers`."""
        is_gap = np.isnan(values)
        if self.kind != NUMBER:
            shares = np.where(is_gap & (self.kind == LIST), 0.0, 1.0)
            return Coded(np.where(is_gap, self.gap, values).astype(np.intp), shares)
        values = np.clip(values, self.bends[0], self.bends[-1])
        position = np.interp(self.straightened(values), self.straightened(self.bends), np.arange(float(self.gap)))
        share, place = np.modf(np.where(is_gap, self.gap, position))
        return Coded(place.astype(np.intp) + np.arange(2), np.hstack([1 - share, share]))

    def tree_codes(self, values: Floats) -> list[Ints]:
        """A number's bin; a label's place among the commonest; for a list, its length and flags for the commonest."""
        if self.kind == NUMBER:
            return [np.where(np.isnan(values[:, 0]), GAP_CODE, np.searchsorted(self.cuts, values[:, 0]))]
        if self.kind == LABEL:
            places = np.where(values[:, 0] < min(self.gap, _LEVELS_FOR_TREES), values[:, 0] + 2, 0)
            return [np.where(np.isnan(values[:, 0]), 1, places).astype(np.intp)]
        flags = [(values == place).any(axis=1) for place in range(min(self.gap, _LIST_LEVELS_FOR_TREES))]
        return [np.sum(~np.isnan(values), axis=1), *(flag.astype(np.intp) for flag in flags)]


def label_key(label: str) -> str:
    """What labels are matched by. pandas writes the code 7 as 7.0 in a column with gaps."""
    whole = label.removesuffix(".0")
    return whole if whole.isdigit() else label.casefold().removesuffix(".")


def first_places(terms: Sequence[Term]) -> Ints:
    """Where each term starts in a table for all of them, and where the last one ends. Place 0 is the intercept."""
    return np.cumsum([1, *(term.size for term in terms)])


def coded_together(terms: Sequence[Term], values: Sequence[Floats]) -> Coded:
    """The places of several terms in a table for all of them."""
    parts = [term.coded(column) for term, column in zip(terms, values, strict=True)]
    ones = np.ones((len(parts[0].places), 1), np.intp)
    places = [part.places + first for part, first in zip(parts, first_places(terms), strict=False)]
    return Coded(np.hstack([0 * ones, *places]), np.hstack([ones, *(part.shares for part in parts)]))


def _cuts(numbers: Floats) -> Floats:
    """The upper ends of at most 62 bins of about equal counts, but for the last bin."""
    values = np.unique(numbers)
    return (values if len(values) < GAP_CODE else _quantiles(numbers, np.arange(1, GAP_CODE) / (GAP_CODE - 1)))[:-1]


def _quantiles(numbers: Floats, shares: Floats) -> Floats:
    return np.unique(np.quantile(numbers, shares, method="inverted_cdf"))


def _log_unit(numbers: Floats) -> float:
    if numbers.min() < 0 or not numbers.any():
        return 0.0
    unit = float(max(np.quantile(numbers[numbers > 0], 0.02), numbers.max() * 1e-100))
    plain, logged = _skew(numbers / numbers.max()), _skew(np.arcsinh(numbers / unit))
    return unit if plain > _SKEWED and abs(logged) < plain else 0.0


def _skew(numbers: Floats) -> float:
    centred = numbers - numbers.mean()
    return float(np.mean(centred**3) / max(np.mean(centred**2) ** 1.5, 1e-300))
