"""Rows split into those to learn from and those to be tested on."""

from dataclasses import dataclass, replace

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import Observations

_FOLDS = 5
_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class Fold:
    """Both sides have every row of the data, in order; a row that is absent from a side has weight 0 there."""

    train: Observations
    test: Observations


def make_folds(data: Observations, started: Floats | None, random: np.random.Generator) -> tuple[str, list[Fold]]:
    """The method's name and its folds."""
    if data.population:
        return "whole population", [Fold(data, data)]
    if started is not None and np.isfinite(started).all():
        cuts = np.unique(np.quantile(started, _CUTS, method="inverted_cdf"))
        if cuts[0] > started.min():
            return "time order", [_cut(data, started, *pair) for pair in zip(cuts, [*cuts[1:], np.inf], strict=True)]
    shares = _deal(data.weight, random)
    return "random folds", [
        Fold(replace(data, weight=np.maximum(data.weight - share, 0)), replace(data, weight=share)) for share in shares
    ]


def _cut(data: Observations, started: Floats, cut: float, until: float) -> Fold:
    """Learns from what could be known at `cut`, when later endings had not happened, and tests on what started next."""
    age = np.maximum(cut - started, 0)
    is_open = data.lower > age
    train = Observations(
        np.minimum(data.lower, age),
        np.where(is_open, np.inf, data.upper),
        data.weight * (age > data.entry),
        data.entry,
    )
    return Fold(train, replace(data, weight=data.weight * ((started >= cut) & (started < until))))


def _deal(weight: Floats, random: np.random.Generator) -> Floats:
    """Each row's weight in each fold. A tally of equal rows is dealt item by item, as if it were written out."""
    whole = np.where(weight >= 2, np.floor(np.minimum(weight, 1e15)), 0)
    shares = random.multinomial(whole.astype(np.int64), np.full(_FOLDS, 1 / _FOLDS)).astype(np.float64)
    shares[np.arange(len(weight)), random.permutation(len(weight)) % _FOLDS] += weight - whole
    return shares.T.copy()
