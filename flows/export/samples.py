"""Random totals from a model."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import amounts
from baserate.priors.models.model import Model

_CHUNK = 50_000


def draw(model: Model, count: int, t: float = 0.0, sampling: str = "survival", seed: int = 0) -> Floats:
    """Totals given t so far; by default, totals from the prior itself. One that never comes is inf.

    The rise in level from t to the total is a standard exponential, whatever the model.
    """
    rises = np.random.default_rng(seed).standard_exponential(count)
    start = amounts(float(t), "t")
    chunks = [model.total(start, rises[first : first + _CHUNK], sampling)[0] for first in range(0, count, _CHUNK)]
    return np.concatenate([[], *chunks])
