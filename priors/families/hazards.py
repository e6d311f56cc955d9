"""Families that are simplest in their hazard: constant, rising to a constant, falling, and growing exponentially."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.families.special import exp_remainders
from baserate.priors.fitting.family import POSITIVE, Family
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.likelihood import At, Form, Reparameterised, RowTerms, WorkingParameter
from baserate.priors.fitting.sample import StandardSample


def _scale_form(stages: int, log_survival: Callable[[Floats], tuple[Floats, Floats, Floats]]) -> Form:
    """A sum of 1 or 2 exponential stages, in a = log(scale) - centre. `log_survival` takes u = x / scale."""

    def log_ratio(y: Floats, at: At) -> Floats:
        return at.each(at.sample.spread) * y - at.each(at.theta[0])

    def density(y: Floats, at: At) -> Jet:
        z = log_ratio(y, at)
        u = np.exp(z)
        return np.array([stages * z - u + at.each(np.log(at.sample.spread)), u - stages, -u])

    return Form(
        RowTerms.of(density, lambda y, at: np.array(log_survival(np.exp(log_ratio(y, at))))),
        (WorkingParameter(),),
        lambda sample: [(sample.log_exposure(sample.spread) - np.log(stages),)],
        lambda sample, a: (np.exp(sample.centre + a),),
        can_narrow=False,
    )


def _erlang_log_survival(u: Floats) -> Floats:
    series = -u * u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u * (1 / 5 - u / 6))))
    return np.where(u < 1e-3, series, np.where(u == np.inf, -np.inf, np.log1p(u) - u))


def _erlang_survival(u: Floats) -> tuple[Floats, Floats, Floats]:
    share = u / (1 + u)
    return _erlang_log_survival(u), u * share, -share * share * (2 + u)


def _lomax_jet(y: Floats, at: At, is_density: bool) -> Jet:
    """The hazard of u = x / exp(centre) is r / (1 + k u). The terms are in log r and k; k = 0 is the exponential."""
    log_rate, rate, k, spread = at.each([at.theta[0], np.exp(at.theta[0]), at.theta[1], at.sample.spread])
    u = np.exp(spread * y)
    slowing, damped = np.log1p(k * u), u / (1 + k * u)
    value = -rate * slowing / k
    in_k = -(rate * damped + value) / k
    jet = np.array([value, value, in_k, value, in_k, (rate * damped * damped - 2 * in_k) / k])
    if is_density:
        jet[0] += log_rate + np.log(spread) + spread * y - slowing
        jet[1] += 1
        jet[2] -= damped
        jet[5] += damped * damped
    return jet


def _lomax_starts(sample: StandardSample) -> list[tuple[Any, Any]]:
    # The likelihood can have one peak at or near the exponential and another where the tail is heavy.
    light = -sample.log_exposure(sample.spread), 0.1 * np.exp(-sample.spread * sample.highest) + 1e-6
    heavy = sample.spread + np.log((1 - sample.running_share) / np.maximum(sample.spread, 1)), sample.spread
    return [light, heavy]


def _lomax_natural(sample: StandardSample, log_rate: Floats, k: Floats) -> tuple[Floats, Floats]:
    return np.exp(log_rate) / k, np.exp(sample.centre) / k


def _gompertz_survival(y: Floats, at: At) -> Jet:
    """The hazard of y is exp(b y - a), from the y of x = 0 on."""
    a, b, origin = at.each([*at.theta, -at.sample.centre / at.sample.spread])
    age = np.maximum(y - origin, 0)
    one, two, three, _ = exp_remainders(-b * age)
    level = -np.exp(b * y - a) * age
    value, lag = level * one, level * age * (one - two)
    in_b = y * value - lag
    return np.array(
        [value, -value, in_b, value, -in_b, y * (in_b - lag) + level * age * age * (one - 2 * (two - three))]
    )


def _gompertz_density(y: Floats, at: At) -> Jet:
    a, b = at.each(at.theta)
    jet = _gompertz_survival(y, at)
    jet[0] += b * y - a
    jet[1] -= 1
    jet[2] += y
    return jet


def _gompertz_far_left(y: Floats, at: At) -> Jet:
    """The log of the cumulative hazard, found with each row's hazard set to 1 so that it cannot underflow."""
    a, b, origin = at.each([*at.theta, -at.sample.centre / at.sample.spread])
    age = np.maximum(y - origin, 1e-100)
    one, two, three, _ = exp_remainders(-b * age)
    lag, zero = age * (one - two) / one, np.zeros(len(y))
    bend = age * age * (one - 2 * (two - three)) / one - lag * lag
    return np.array([b * y - a + np.log(age * one), zero - 1, y - lag, zero, zero, bend])


def _gompertz_starts(sample: StandardSample) -> list[tuple[Floats, Floats]]:
    age = sample.centre / sample.spread
    slope = np.minimum(np.clip(0.5 * (age - 1), 0.02, 1.0), (2 + np.log(sample.rows)) / sample.highest)
    return [(sample.log_exposure(slope) + np.log(-np.expm1(-slope * (age + 1)) / slope), slope)]


def _gompertz_log_survival(x: Floats, shape: Floats, rate: Floats) -> Floats:
    return np.exp(np.log(rate) + shape * x - np.log(shape)) * np.expm1(-shape * x)


def _gompertz_log_density(x: Floats, shape: Floats, rate: Floats) -> Floats:
    return np.where(x == np.inf, -np.inf, np.log(rate) + shape * x + _gompertz_log_survival(x, shape, rate))


EXPONENTIAL = Family(
    "exponential",
    {"scale": POSITIVE},
    lambda x, scale: -x / scale - np.log(scale),
    lambda x, scale: -x / scale,
    _scale_form(1, lambda u: (-u, u, -u)),
)
ERLANG = Family(
    "erlang",
    {"beta": POSITIVE},
    lambda x, beta: np.where(x == np.inf, -np.inf, np.log(x) - x / beta - 2 * np.log(beta)),
    lambda x, beta: _erlang_log_survival(x / beta),
    _scale_form(2, _erlang_survival),
)
LOMAX = Family(
    "lomax",
    {"shape": POSITIVE, "scale": POSITIVE},
    lambda x, shape, scale: np.log(shape / scale) - (shape + 1) * np.log1p(x / scale),
    lambda x, shape, scale: -shape * np.log1p(x / scale),
    Form(
        RowTerms.of(lambda y, at: _lomax_jet(y, at, True), lambda y, at: _lomax_jet(y, at, False)),
        (WorkingParameter(), WorkingParameter(low=1e-6, at_bound="it tends to the exponential")),
        _lomax_starts,
        _lomax_natural,
        reparameterise=lambda log_rate, bend: Reparameterised(
            (log_rate, np.expm1(bend)), {(0, 0): 1, (1, 1): np.exp(bend)}, {(1, 1, 1): np.exp(bend)}
        ),
        can_narrow=False,
    ),
)
GOMPERTZ = Family(
    "gompertz",
    {"shape": POSITIVE, "rate": POSITIVE},
    _gompertz_log_density,
    _gompertz_log_survival,
    Form(
        RowTerms.of(_gompertz_density, _gompertz_survival, _gompertz_far_left),
        (WorkingParameter(), WorkingParameter(low=0.0)),
        _gompertz_starts,
        lambda sample, a, b: (
            b / sample.spread,
            np.exp(-a - b * sample.centre / sample.spread - np.log(sample.spread)),
        ),
        logarithmic=False,
        # The likelihood is highest at a negative shape, for which some items would never end.
        objection=(
            "the hazard of these rows falls with age, and this family's only rises",
            lambda _, a, b, *cure: b <= 0,
        ),
    ),
)
