"""Families in which z = b y - a has a fixed distribution."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from baserate.priors.arrays import Floats
from baserate.priors.families.special import LOG_ROOT_TWO_PI, softplus
from baserate.priors.fitting.blocks import Block
from baserate.priors.fitting.family import POSITIVE, REAL, Family
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.likelihood import At, Form, Reparameterised, RowTerm, RowTerms, WorkingParameter
from baserate.priors.fitting.sample import StandardSample

WithDerivatives = Callable[[Floats], tuple[Any, Any, Any]]
"""A function of z with its first and second derivative."""

LINE_PARAMETERS = (WorkingParameter(), WorkingParameter(is_scale=True))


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


def _terms(density: WithDerivatives, survival: WithDerivatives, far_left: WithDerivatives) -> RowTerms:
    def along_line(function: WithDerivatives, is_density: bool = False) -> RowTerm:
        def term(y: Floats, at: At) -> Jet:
            a, b = at.each(at.theta)
            jet = line_jet(y, *function(b * y - a))
            return add_log_slope(jet, b) if is_density else jet

        return term

    return RowTerms.of(along_line(density, is_density=True), along_line(survival), along_line(far_left))


def _mirrored(survival: WithDerivatives) -> WithDerivatives:
    def distribution(z: Floats) -> tuple[Any, Any, Any]:
        value, slope, bend = survival(-z)
        return value, -slope, bend

    return distribution


def _normal_density(z: Floats) -> tuple[Any, Any, Any]:
    return -0.5 * z * z - LOG_ROOT_TWO_PI, -z, -1.0


def _normal_survival(z: Floats) -> tuple[Any, Any, Any]:
    # One call of erfcx gives both the smaller tail and the hazard, at a third of the cost of log_ndtr.
    exponent = -0.5 * z * z
    scaled, bell, is_right = 0.5 * scipy.special.erfcx(np.abs(z) * np.sqrt(0.5)), np.exp(exponent), z > 0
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


def symmetric_start(sample: StandardSample, slope: float = 1.0) -> tuple[Floats, Floats]:
    """A start (a, b) for a symmetric family. The more items are still running, the later it puts the middle."""
    share = sample.running_share
    return -0.6 * slope * np.log1p(-share), slope * (1 - 0.5 * share)


def _normal_form(limit: str, **details: Any) -> Form:
    """Under late entry it works in the normal's natural parameters (a b, b^2), where the limit is the bound b^2 = 0."""

    def late_starts(sample: StandardSample) -> list[tuple[Floats, Floats]]:
        a, b = symmetric_start(sample)
        return [(a * b, b * b)]

    def reparameterise(product: Floats, square: Floats) -> Reparameterised:
        b = np.sqrt(square)
        a, half = product / b, 0.5 / square
        slopes = {(0, 0): 1 / b, (0, 1): -a * half, (1, 1): b * half}
        return Reparameterised(
            (a, b), slopes, {(0, 1, 0): -half / b, (0, 1, 1): 3 * a * half**2, (1, 1, 1): -b * half**2}
        )

    form = Form(NORMAL, LINE_PARAMETERS, lambda sample: [symmetric_start(sample)], _mu_sigma, **details)
    late_parameters = WorkingParameter(), WorkingParameter(low=4e-4, at_bound=f"it tends to {limit}", is_scale=True)
    return replace(
        form, if_all_late=replace(form, parameters=late_parameters, starts=late_starts, reparameterise=reparameterise)
    )


def _weibull_form() -> Form:
    """Under late entry it works in the log hazard at y = 0 and its slope, where the likelihood is still concave."""

    def start(sample: StandardSample) -> tuple[Floats, Floats]:
        # One far value must not swamp the exposure: Newton's method would shed it only a factor of e at a step.
        b = np.minimum(1.2 - 0.4 * sample.running_share, (2 + np.log(sample.rows)) / sample.highest)
        return sample.log_exposure(b), b

    def late_starts(sample: StandardSample) -> list[tuple[Floats, Floats]]:
        a, b = start(sample)
        return [(a - np.log(b), b)]

    def reparameterise(level: Floats, b: Floats) -> Reparameterised:
        return Reparameterised((level + np.log(b), b), {(0, 0): 1, (0, 1): 1 / b, (1, 1): 1}, {(0, 1, 1): -1 / (b * b)})

    form = Form(_EXTREME, LINE_PARAMETERS, lambda sample: [start(sample)], _shape_scale)
    late_parameters = WorkingParameter(), WorkingParameter(low=1e-4, at_bound="it tends to a power law", is_scale=True)
    return replace(
        form, if_all_late=replace(form, parameters=late_parameters, starts=late_starts, reparameterise=reparameterise)
    )


def _lognormal_points(exact: Block) -> tuple[Floats, Floats]:
    logs = exact.with_values(np.log(exact.values))
    mean = logs.total(lambda chunk: chunk.values[0]) / exact.size
    deviation = np.sqrt(logs.total(lambda chunk: (chunk.values[0] - chunk.each(mean)) ** 2) / exact.size)
    return np.exp(mean - deviation), np.exp(mean + deviation)


def _mu_sigma(sample: StandardSample, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    return sample.centre + sample.spread * a / b, sample.spread / b


def _shape_scale(sample: StandardSample, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    return b / sample.spread, np.exp(sample.centre + sample.spread * a / b)


def _gaussian_log_density(x: Floats, mu: Floats, sigma: Floats) -> Floats:
    return -0.5 * ((x - mu) / sigma) ** 2 - LOG_ROOT_TWO_PI - np.log(sigma)


def _weibull_log_density(x: Floats, shape: Floats, scale: Floats) -> Floats:
    value = np.log(shape / scale) + scipy.special.xlogy(shape - 1, x / scale) - (x / scale) ** shape
    return np.where(x == np.inf, -np.inf, value)


def _loglogistic_log_survival(x: Floats, shape: Floats, scale: Floats) -> Floats:
    return -softplus(shape * (np.log(x) - np.log(scale)))


def _loglogistic_log_density(x: Floats, shape: Floats, scale: Floats) -> Floats:
    value = (
        np.log(shape / scale)
        + scipy.special.xlogy(shape - 1, x / scale)
        + 2 * _loglogistic_log_survival(x, shape, scale)
    )
    return np.where(x / scale == np.inf, -np.inf, value)


GAUSSIAN = Family(
    "gaussian",
    {"mu": REAL, "sigma": POSITIVE},
    _gaussian_log_density,
    lambda x, mu, sigma: scipy.special.log_ndtr((mu - x) / sigma),
    _normal_form("the exponential", logarithmic=False),
)
LOGNORMAL = Family(
    "lognormal",
    {"mu": REAL, "sigma": POSITIVE},
    lambda x, mu, sigma: np.where(x == 0, -np.inf, _gaussian_log_density(np.log(x), mu, sigma) - np.log(x)),
    lambda x, mu, sigma: scipy.special.log_ndtr((mu - np.log(x)) / sigma),
    _normal_form("a power law", two_points=_lognormal_points),
)
WEIBULL = Family(
    "weibull",
    {"shape": POSITIVE, "scale": POSITIVE},
    _weibull_log_density,
    lambda x, shape, scale: -((x / scale) ** shape),
    _weibull_form(),
)
LOGLOGISTIC = Family(
    "loglogistic",
    {"shape": POSITIVE, "scale": POSITIVE},
    _loglogistic_log_density,
    _loglogistic_log_survival,
    Form(_LOGISTIC, LINE_PARAMETERS, lambda sample: [symmetric_start(sample, slope=1.8)], _shape_scale),
)
