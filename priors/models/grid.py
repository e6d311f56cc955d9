"""The values of t and the quantiles at which a prediction function is stored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.models.group_prior import Forecast, GroupPrior
from baserate.priors.models.model import SAMPLING_RULES, ImproperError

_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_FEW_QUANTILES = (0.1, 0.5, 0.9)
_ROUND_STEPS = (1, 1.5, 2, 3, 4, 5, 7)
_FEW_ROUND_STEPS = (1, 3)
_SHARES = np.concatenate([[0.001, 0.01], np.linspace(0.04, 0.96, 24), [0.98, 0.99, 0.995, 0.999]])
_MOST_DECADES = 9


def prediction_functions(
    part: GroupPrior, also_t: Sequence[float] = (), *, detailed: bool = True
) -> Iterator[tuple[str, str, Forecast]]:
    """(model, rule, forecast) wherever the posterior is proper. Without `detailed`, only `best`, on a coarser grid."""
    t = np.union1d(_grid(part, detailed), also_t)
    forecasters = {
        sampling: part.forecaster(
            np.append(0, t) if sampling == "survival" and part.observations else t,
            _QUANTILES if detailed else _FEW_QUANTILES,
            sampling,
        )
        for sampling in SAMPLING_RULES
    }
    for model in part.model_names if detailed else ["best"]:
        for sampling, forecast in forecasters.items():
            with suppress(ImproperError):
                yield model, sampling, forecast(model)


def _grid(part: GroupPrior, detailed: bool) -> Floats:
    """Round numbers from below the data to well beyond them, and more points where the totals are dense."""
    try:
        dense = part.model().predict(0, _SHARES if detailed else _SHARES[1::4])[0]
    except ImproperError:
        dense = np.array([1.0, 100.0])
    dense = dense[(dense > 0) & np.isfinite(dense)]
    top = 3 * (part.seen[1] if 0 < part.seen[1] < np.inf else dense.max(initial=1))
    bottom = max(dense.min(initial=top) / 10, top / 10**_MOST_DECADES)
    steps = _ROUND_STEPS if detailed else _FEW_ROUND_STEPS
    decades = range(int(np.floor(np.log10(bottom))), int(np.ceil(np.log10(top))))
    points = [float(f"{step}e{decade}") for decade in decades for step in steps] + [float(f"{x:.3g}") for x in dense]
    return np.array([point for point in points if bottom <= point <= top])
