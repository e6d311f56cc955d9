"""How features change the odds of each way of ending, beyond what an item's total says of them."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax, softmax

from baserate.priors.arrays import Floats
from baserate.priors.data.features import NO_LABEL, Labels
from baserate.priors.models.endings import Endings
from baserate.priors.models.features.model import Ways
from baserate.priors.models.features.ridge import Ridge
from baserate.priors.models.features.sample import Sample

_MOST_WAYS = 6
"""The rarer ways keep their usual odds."""
_MOST_ENDINGS = 30_000
_SWEEPS = 6
_NOISE = 3.0


def fit_ways(sample: Sample, outcomes: Labels, endings: Endings) -> Ways | None:
    """By multinomial regression; None unless the features help when held out. `outcomes` are the sample's."""
    rows = np.flatnonzero((outcomes.codes != NO_LABEL) & ~sample.data.censored)
    rows = rows[:: len(rows) // _MOST_ENDINGS + 1]
    ended, is_held = sample.data.take(rows), sample.folds[rows] % 3 == 1
    if len(endings.names) < 2 or is_held.all() or not is_held.any():
        return None
    totals = (ended.lower + ended.upper) / 2
    usual = np.log(np.maximum(endings.shares_at(totals), 1e-12))
    bins = np.searchsorted(endings.wide_edges, totals, side="right")
    in_bin = bins[:, None] == np.arange(len(endings.wide_edges) + 1)
    took = outcomes.codes[rows] == np.arange(len(usual))[:, None]
    ridge = Ridge(sample.terms, sample.coded.take(rows), _NOISE)

    def fit(weight: Floats) -> tuple[Ways, Floats]:
        estimates, logs, bases = [ridge.start(0)] * len(usual), usual.copy(), np.log(endings.wide_shares)
        for _ in range(_SWEEPS):
            for way in np.argsort(-endings.counts, kind="stable")[:_MOST_WAYS]:
                chance = softmax(logs, axis=0)[way]
                slope = took[way] - chance
                curvature = (chance * (1 - chance) + slope**2) / 2 + 1e-6
                logs[way] -= ridge.fitted(estimates[way])
                estimates[way] = ridge.step(estimates[way], slope * weight, ridge.gram(curvature * weight), 2)
                logs[way] += ridge.fitted(estimates[way])
            # The shares change with the total partly because the items do, which must not be counted twice.
            for _ in range(_SWEEPS):
                due, found = ((shares * weight) @ in_bin + 1e-9 for shares in (np.exp(usual), softmax(logs, axis=0)))
                bases += np.log(due / found)
                logs += np.log(due / found)[:, bins]
        gains = np.sum((log_softmax(logs, axis=0) - usual) * took, axis=0)
        return Ways(tuple(map(ridge.table, estimates)), endings.wide_edges, tuple(bases)), gains

    gains = fit(sample.weight[rows] * ~is_held)[1][is_held]
    return fit(sample.weight[rows])[0] if gains.sum() > 0 else None
