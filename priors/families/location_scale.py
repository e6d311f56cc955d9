"""Families in which z = b y - a has a fixed distribution. Without late entry the log-likelihood is concave in a, b."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import erfcx, log_ndtr, xlogy

from baserate.priors.arrays import Floats
from baserate.priors.batch import Sample
from baserate.priors.blocks import Block
from baserate.priors.families.family import POSITIVE, REAL, At, Axis, Family, Form, Term, Terms
from baserate.priors.families.special import LOG_ROOT_TWO_PI, softplus
from baserate.priors.jets import Jet

Curve = Callable[[Floats], tuple[Any, Any, Any]]
"""A function of z with its first and second derivative."""

AXES = (Axis(), Axis(is_scale=True))


def line_jet(y: Floats, value: Any, slope: Any, bend: Any) -> Jet:
    """The jet in (a, b) of a function of z = b y - a."""
    jet = np.empty((6, len(y)))
    jet[0], jet[3] = value, bend
    np.negative(slope, out=jet[1])
    np.multiply(slope, y, out=jet[2])
    np.multiply(bend, y, out=jet[4])
    np.multiply(jet[4], y, out=jet[5])
    np.negative(jet[4], out=jet[4])
    return jet


def add_log_slope(jet: Jet, b: Floats) -> Jet:
    """Turns a density of z into one of y."""
    jet[0] += np.log(b)
    jet[2] += 1 / b
    jet[5] -= 1 / (b * b)
    return jet


def _terms(density: Curve, survival: Curve, far_left: Curve) -> Terms:
    def along_line(curve: Curve, is_density: bool = False) -> Term:
        def term(y: Floats, at: At) -> Jet:
            a, b = at.each(at.theta)
            jet = line_jet(y, *curve(b * y - a))
            return add_log_slope(jet, b) if is_density else jet

        return term

    return Terms.of(along_line(density, is_density=True), along_line(survival), along_line(far_left))


def _mirrored(survival: Curve) -> Curve:
    def distribution(z: Floats) -> tuple[Any, Any, Any]:
        value, slope, bend = survival(-z)
        return value, -slope, bend

    return distribution


def _normal_density(z: Floats) -> tuple[Any, Any, Any]:
    return -0.5 * z * z - LOG_ROOT_TWO_PI, -z, -1.0


def _normal_survival(z: Floats) -> tuple[Any, Any, Any]:
    # One call of erfcx gives both the smaller tail and the hazard, at a third of the cost of log_ndtr.
    exponent = -0.5 * z * z
    scaled, bell, is_right = 0.5 * erfcx(np.abs(z) * np.sqrt(0.5)), np.exp(exponent), z > 0
    smaller = scaled * bell
    slope = np.where(is_right, 1 / scaled, bell / (1 - smaller)) / -np.sqrt(2 * np.pi)
    return np.where(is_right, np.log(scaled) + exponent, np.log1p(-smaller)), slope, -slope * (slope + z)


def _extreme_density(z: Floats) -> tuple[Any, Any, Any]:
    falling = -np.exp(z)
    return z + falling, 1 + falling, falling


def _extreme_survival(z: Floats) -> tuple[Any, Any, Any]:
    falling = -np.exp(z)
    return falling, falling, falling


def _logistic_density(z: Floats) -> tuple[Any, Any, Any]:
    value, slope, bend = _logistic_survival(z)
    return z + 2 * value, 1 + 2 * slope, 2 * bend


def _logistic_survival(z: Floats) -> tuple[Any, Any, Any]:
    value = -softplus(z)
    slope = np.expm1(value)
    return value, slope, slope * (1 + slope)


NORMAL = _terms(_normal_density, _normal_survival, _mirrored(_normal_survival))
_EXTREME = _terms(_extreme_density, _extreme_survival, lambda z: (z, 1.0, 0.0))
_LOGISTIC = _terms(_logistic_density, _logistic_survival, _mirrored(_logistic_survival))


def symmetric_start(sample: Sample, slope: float = 1.0) -> tuple[Floats, Floats]:
    """The more items are still running, the further the middle lies beyond the finished ones."""
    share = sample.running_share
    return -0.6 * slope * np.log1p(-share), slope * (1 - 0.5 * share)


def weibull_start(sample: Sample) -> tuple[Floats, Floats]:
    # One far value must not swamp the exposure: Newton's method would shed it only a factor of e at a step.
    slope = np.minimum(1.2 - 0.4 * sample.running_share, (2 + np.log(sample.rows)) / sample.highest)
    return sample.log_exposure(slope), slope


def _mean_and_deviation(axis: Callable[[Floats], Floats], back: Callable[[Floats], Floats]) -> Callable[[Block], Block]:
    def condense(exact: Block) -> Block:
        values = exact.with_values(axis(exact.values))
        mean = values.total(lambda chunk: chunk.values[0]) / exact.size
        deviation = np.sqrt(values.total(lambda chunk: (chunk.values[0] - chunk.each(mean)) ** 2) / exact.size)
        return pairs(exact, back(mean - deviation), back(mean + deviation))

    return condense


def pairs(exact: Block, low: Floats, high: Floats) -> Block:
    """Two rows that share the weight of each group that has any."""
    present = exact.counts > 0
    values = np.array([low, high]).T[present].reshape(1, -1)
    return Block(values, (exact.size[present] / 2).repeat(2), 2 * present)


def _mu_sigma(centre: Floats, spread: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    return centre + spread * a / b, spread / b


def _shape_scale(centre: Floats, spread: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    return b / spread, np.exp(centre + spread * a / b)


def _gaussian_log_density(x: Floats, mu: Floats, sigma: Floats) -> Floats:
    return -0.5 * ((x - mu) / sigma) ** 2 - LOG_ROOT_TWO_PI - np.log(sigma)


def _weibull_log_density(x: Floats, shape: Floats, scale: Floats) -> Floats:
    value = np.log(shape / scale) + xlogy(shape - 1, x / scale) - (x / scale) ** shape
    return np.where(x == np.inf, -np.inf, value)


def _loglogistic_log_survival(x: Floats, shape: Floats, scale: Floats) -> Floats:
    return -softplus(shape * (np.log(x) - np.log(scale)))


def _loglogistic_log_density(x: Floats, shape: Floats, scale: Floats) -> Floats:
    value = np.log(shape / scale) + xlogy(shape - 1, x / scale) + 2 * _loglogistic_log_survival(x, shape, scale)
    return np.where(x / scale == np.inf, -np.inf, value)


GAUSSIAN = Family(
    "gaussian",
    {"mu": REAL, "sigma": POSITIVE},
    _gaussian_log_density,
    lambda x, mu, sigma: log_ndtr((mu - x) / sigma),
    Form(NORMAL, AXES, lambda sample: [symmetric_start(sample)], _mu_sigma, logarithmic=False),
)
LOGNORMAL = Family(
    "lognormal",
    {"mu": REAL, "sigma": POSITIVE},
    lambda x, mu, sigma: np.where(x == 0, -np.inf, _gaussian_log_density(np.log(x), mu, sigma) - np.log(x)),
    lambda x, mu, sigma: log_ndtr((mu - np.log(x)) / sigma),
    Form(NORMAL, AXES, lambda sample: [symmetric_start(sample)], _mu_sigma),
)
WEIBULL = Family(
    "weibull",
    {"shape": POSITIVE, "scale": POSITIVE},
    _weibull_log_density,
    lambda x, shape, scale: -((x / scale) ** shape),
    Form(_EXTREME, AXES, lambda sample: [weibull_start(sample)], _shape_scale),
)
LOGLOGISTIC = Family(
    "loglogistic",
    {"shape": POSITIVE, "scale": POSITIVE},
    _loglogistic_log_density,
    _loglogistic_log_survival,
    Form(_LOGISTIC, AXES, lambda sample: [symmetric_start(sample, slope=1.8)], _shape_scale),
)
