"""Rows split into those to learn from and those to be tested on."""

from dataclasses import dataclass, replace

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.data.timeline import Timeline

_FOLDS = 5
_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)
_MOST_UNDATED = 0.05


@dataclass(frozen=True)
class Fold:
    """Both sides have every row of the data, in order; a row that is absent from a side has weight 0 there."""

    train: Observations
    test: Observations
    timeline: Timeline | None = None
    """The training rows in time, for a fold that is a cut in time."""


def make_folds(data: Observations, timeline: Timeline | None, random: np.random.Generator) -> tuple[str, list[Fold]]:
    """The method's name and its folds."""
    if data.population:
        return "whole population", [Fold(data, data)]
    if timeline and data.weight @ np.isnan(timeline.started) < _MOST_UNDATED * data.n:
        cuts = np.unique(np.nanquantile(timeline.started, _CUTS, method="inverted_cdf"))
        if cuts[0] > np.nanmin(timeline.started):
            return "time order", [_cut(timeline, *pair) for pair in zip(cuts, [*cuts[1:], np.inf], strict=True)]
    shares = _deal(data.weight, random)
    return "random folds", [
        Fold(replace(data, weight=np.maximum(data.weight - share, 0)), replace(data, weight=share)) for share in shares
    ]


def thinned(data: Observations, rows: Ints, started: Floats | None, most: int) -> Ints:
    """At most `most` of `rows`, drawn and ordered by their values, so that the table's order does not matter."""
    keys = [data.weight, data.entry, data.upper, data.lower, *([] if started is None else [started])]
    if len(rows) > most:
        # One number that mixes a row's values sorts several times faster than the values in turn.
        mixed = sum(np.pi**power * np.nan_to_num(key[rows], posinf=-1) for power, key in enumerate(keys[::-1]))
        rows = rows[np.argsort(mixed)[np.random.default_rng(0).choice(len(rows), most, replace=False)]]
    return rows[np.lexsort([key[rows] for key in keys])]


def _cut(rows: Timeline, cut: float, until: float) -> Fold:
    """Learns from what could be known at `cut`, when later endings had not happened, and tests on what started next."""
    known, is_next = rows.known_at(cut), (rows.started >= cut) & (rows.started < until)
    return Fold(known.data, replace(rows.data, weight=rows.data.weight * is_next), known)


def _deal(weight: Floats, random: np.random.Generator) -> Floats:
    """Each row's weight in each fold. A tally of equal rows is dealt item by item, as if it were written out."""
    whole = np.where(weight >= 2, np.floor(np.minimum(weight, 1e15)), 0)
    shares = random.multinomial(whole.astype(np.int64), np.full(_FOLDS, 1 / _FOLDS)).astype(np.float64)
    shares[np.arange(len(weight)), random.permutation(len(weight)) % _FOLDS] += weight - whole
    return shares.T.copy()
