"""Features in an export of finished items alone, where slow kinds of item are missing more often than quick ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import expit

from baserate.priors.arrays import Floats
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations, concatenate
from baserate.priors.models.curve import Curve
from baserate.priors.models.features.bounds import Bounds
from baserate.priors.models.features.regressing import regress
from baserate.priors.models.features.sample import Sample

_LEAST_CHANCE = 0.02


def completed(items: Items, limits: Floats, plain: Curve) -> Sample:
    """A sample with stand-ins for the items that were still running at their limits, as `with_unseen` adds.

    How many each row stands for depends on its features, by a regression that is conditional on being exported.
    """
    seen = Sample.of(items)
    data = seen.data
    limits = np.maximum(limits[seen.rows], np.where(data.censored, data.lower, data.upper))
    bounds = Bounds.of(data, np.log, np.where(data.censored, np.inf, limits))
    placed = regress(seen, bounds, np.log(plain.knots)).effects.place(seen.coded)
    before, within = map(expit, bounds.residuals(placed.location, placed.scale)[2:])
    weight = (1 - within) / np.maximum(within - before, _LEAST_CHANCE)
    unseen = Observations(limits, np.full(len(data), np.inf), weight, data.entry)
    rows = np.tile(seen.rows, 2)
    both = replace(items, open_columns=None).take(rows)
    sample = Sample.of(replace(both, observations=concatenate([data, unseen])))
    return replace(sample, rows=rows[sample.rows])
