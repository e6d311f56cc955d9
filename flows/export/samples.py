"""Random totals from a model."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import amounts
from baserate.priors.models.model import Model

_CHUNK = 50_000


def draw(model: Model, count: int, t: float = 0.0, sampling: str = "survival", seed: int = 0) -> Floats:
    """Random totals given t so far. One that never comes is inf.

    Args:
        model: From `Prior.model` or `parse_spec`.
        count: How many totals to draw.
        t: The amount so far. With 0 and the survival rule, the totals are from the prior itself.
        sampling: "survival" or "uniform".
        seed: The same seed gives the same totals.

    >>> from baserate.priors import parse_spec
    >>> round(draw(parse_spec("exponential(scale=10)"), 10_000, t=5).mean())
    15
    """
    # The rise in level from t to the total is a standard exponential, whatever the model.
    rises = np.random.default_rng(seed).standard_exponential(count)
    start = amounts(float(t), "t")
    chunks = [model.total(start, rises[first : first + _CHUNK], sampling)[0] for first in range(0, count, _CHUNK)]
    return np.concatenate([[], *chunks])
