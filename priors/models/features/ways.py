"""How features change the odds of each way of ending, beyond what an item's total says of them."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax

from baserate.priors.arrays import Floats
from baserate.priors.data.features import NO_LABEL, Labels
from baserate.priors.models.endings import Endings
from baserate.priors.models.features.ridge import Ridge
from baserate.priors.models.features.sample import Sample

_MOST_WAYS = 6
"""The rarer ways keep their usual odds."""
_MOST_ENDINGS = 30_000
_SWEEPS = 4
_NOISE = 3.0


def fit_ways(sample: Sample, outcomes: Labels, endings: Endings) -> tuple[Floats, ...]:
    """For each way, a table of effects on its log odds, by multinomial regression; none unless they help when held out.

    `outcomes` are the sample's. The intercepts include the logs of the ways' overall shares.
    """
    rows = np.flatnonzero((outcomes.codes != NO_LABEL) & ~sample.data.censored)
    rows = rows[:: len(rows) // _MOST_ENDINGS + 1]
    ended, is_held = sample.data.take(rows), sample.folds[rows] % 3 == 1
    if len(endings.names) < 2 or is_held.all() or not is_held.any():
        return ()
    usual = np.log(np.maximum(endings.shares_at((ended.lower + ended.upper) / 2), 1e-12))
    took = outcomes.codes[rows] == np.arange(len(usual))[:, None]
    ridge = Ridge(sample.terms, sample.coded.take(rows), _NOISE)

    def fit(weight: Floats) -> tuple[Floats, Floats]:
        estimates, logs = [ridge.start(0)] * len(usual), usual.copy()
        for way in np.tile(np.argsort(-endings.counts, kind="stable")[:_MOST_WAYS], _SWEEPS):
            chance = np.exp(log_softmax(logs, axis=0)[way])
            slope = took[way] - chance
            curvature = (chance * (1 - chance) + slope**2) / 2 + 1e-6
            estimates[way] = ridge.step(estimates[way], slope * weight, curvature * weight, 2)
            logs[way] = usual[way] + ridge.fitted(estimates[way])
        gains = np.sum((log_softmax(logs, axis=0) - usual) * took, axis=0)
        return np.array([ridge.table(estimate) for estimate in estimates]), gains

    gains = fit(sample.weight[rows] * ~is_held)[1][is_held]
    if not gains.mean() > gains.std() / np.sqrt(len(gains)):
        return ()
    tables = fit(sample.weight[rows])[0]
    tables[:, 0] += np.log(endings.overall)
    return tuple(tables)
