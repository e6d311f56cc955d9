"""How far a quantile of the total could move with another sample of the same size."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.models.blend import Blend
from baserate.priors.models.curve import interpolate, log_sum_from

_Z = 1.96


def rise_bounds(served: Blend, t: Floats, rise: Floats, sampling: str) -> tuple[Floats, Floats]:
    """The rises in level, as arrays [t, rise], whose totals bound the true quantile with 95% confidence.

    This is the score interval for a Poisson count, with the variance that the rows at risk give the level's rise
    (after Brookmeyer and Crowley's interval for a median).
    """
    curve = served.curve
    levels = curve.levels(sampling)
    start = interpolate(np.log(np.maximum(t, curve.knots[0])), np.log(curve.knots), levels)[:, None]
    end = np.minimum(start + rise, levels[..., -1:])

    def at(level: Floats, values: Floats) -> Floats:
        return interpolate(level, levels, values)

    variance = at(end, served.variance) - at(start, served.variance)
    if sampling == "uniform":
        first, second = _reweighting(served)
        left = np.exp(start - end)
        variance += (
            2 * (at(start, first) - left * at(end, first)) + at(start, second) + (1 - 2 * left) * at(end, second)
        )
    spread = _Z**2 * np.maximum(variance, 0) / np.maximum(end - start, 1e-12)
    half = np.sqrt(spread * rise + spread**2 / 4)
    below, above = rise + spread / 2 - half, rise + spread / 2 + half
    if served.odds_error is None:
        return below, above
    # A shift in the log odds of having ended moves the log of a cumulative hazard H by (1 - exp(-H)) / H as much.
    moved = _Z * served.odds_error[:, None] * (np.exp(-start) - np.exp(-start - rise)) / rise
    with np.errstate(divide="ignore"):
        down, up = (np.hypot(np.log(np.maximum(bound, 0) / rise), moved) for bound in (below, above))
    return rise * np.exp(-down), rise * np.exp(up)


def _reweighting(served: Blend) -> tuple[Floats, Floats]:
    """The delta method's extra terms under the uniform rule, where a hazard also moves mass to smaller 1 / T.

    With W(x) the mass of p(T) / T from x on, and g = S(x) / x - W(x), they are the sums over later cells of
    variance * (g / W)^1 and variance * (g / W)^2.
    """
    curve = served.curve
    levels = curve.levels("uniform")
    with np.errstate(divide="ignore"):
        log_variance = np.log(np.diff(served.variance, append=served.variance[..., -1:]))
        log_g = np.log(np.maximum(np.expm1(levels - curve.hazard - np.log(curve.knots)), 0)) - levels
    first, second = (np.exp(log_sum_from(log_variance + power * log_g) + power * levels) for power in (1, 2))
    return first, second
