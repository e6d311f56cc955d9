"""A model in straight pieces on log axes, for places that cannot run baserate: a web page and a database."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.models.curve import Curve, cumulative
from baserate.priors.models.model import ImproperError, Model, rise_of

_EVERY_SIZE = np.geomspace(1e-12, 1e18, 3000)
_SHARES = 1 / (1 + np.exp(-np.linspace(-14, 14, 400)))
_ERROR_IN_REMAINING = 0.005
_ERROR_IN_TOTAL = (1e-4, 2e-3)


def levels_of(model: Model, sampling: str) -> tuple[Floats, Floats]:
    """Knots and the model's level at each. Between them it is linear in log x: exactly so for the served model."""
    if isinstance(model, Curve):
        model.predict(1.0, sampling=sampling)  # Refuses a rule that does not apply.
        return model.knots, model.levels(sampling)
    dense = model.predict(_EVERY_SIZE[0], _SHARES, sampling)[0]
    knots = np.union1d(_EVERY_SIZE, dense[dense < _EVERY_SIZE[-1]])
    ending = np.minimum(model.chance_by(knots[:-1], knots[1:], sampling), 1 - 1e-15)
    return knots, cumulative(-np.log1p(-ending))


def total_at_zero(model: Model, quantile: float, sampling: str) -> float | None:
    """None where the posterior at t = 0 is improper."""
    try:
        return model.predict(0, quantile, sampling).item()
    except ImproperError:
        return None


def corners(model: Model, quantile: float, sampling: str) -> tuple[Floats, Floats]:
    """Few points (t, total) which, joined by straight lines on log axes, follow the prediction function.

    They end where the total becomes endless, so there may be none.
    """
    knots, levels = levels_of(model, sampling)
    # The function bends where t is at a knot, and where the total is. There it may also jump, so both sides count.
    arriving = levels - rise_of(quantile) + np.array([[-1e-10], [1e-10]])
    t = np.union1d(knots, np.exp(np.interp(arriving, levels, np.log(knots))))
    # In parts, since a family interpolates its answers for very many t at once.
    total = np.concatenate([model.predict(some, quantile, sampling)[:, 0] for some in np.array_split(t, 3)])
    t, total = t[np.isfinite(total)], total[np.isfinite(total)]
    allowed = np.clip(_ERROR_IN_REMAINING * (1 - t / total), *_ERROR_IN_TOTAL)
    kept = _simplified(np.log(t), np.log(total), allowed) if len(t) else []
    return t[kept], total[kept]


def _simplified(x: Floats, y: Floats, allowed: Floats) -> list[int]:
    """Douglas and Peucker's choice of points, with each point's own limit on the error in y."""
    kept, spans = {0, len(x) - 1}, [(0, len(x) - 1)]
    while spans:
        first, last = spans.pop()
        inner = slice(first + 1, last)
        excess = np.abs(np.interp(x[inner], x[[first, last]], y[[first, last]]) - y[inner]) / allowed[inner]
        if excess.max(initial=0) > 1:
            worst = first + 1 + int(excess.argmax())
            kept.add(worst)
            spans += [(first, worst), (worst, last)]
    return sorted(kept)
