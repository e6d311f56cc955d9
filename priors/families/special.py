"""Special functions in the forms that keep their precision where the plain ones lose it."""

from math import factorial

import numpy as np
import scipy

from baserate.priors.arrays import Floats

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)

_REMAINDER_SERIES = [1 / factorial(power + 4) for power in range(8)]
_NEARLY_NORMAL = 0.02
_UNDERFLOW = 1e-280


def softplus(z: Floats) -> Floats:
    """log(1 + exp(z))."""
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def exp_remainders(t: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """phi_n(t) = (exp(t) - the first n terms of its series) / t^n, for n = 1 to 4."""
    first = np.expm1(t) / t
    second = (first - 1) / t
    third = (second - 1 / 2) / t
    fourth = (third - 1 / 6) / t
    near = (np.abs(t) < 0.1).nonzero()
    if len(near[0]):
        small = t[near]
        series = small * _REMAINDER_SERIES[-1] + _REMAINDER_SERIES[-2]
        for coefficient in _REMAINDER_SERIES[-3::-1]:
            series = series * small + coefficient
        fourth[near] = series
        third[near] = series = series * small + 1 / 6
        second[near] = series = series * small + 1 / 2
        first[near] = series * small + 1
    return first, second, third, fourth


def stirling_error(q: Floats) -> Floats:
    """log Gamma(k) less Stirling's formula, for k = 1 / q^2."""
    v = q * q
    series = v * (1 / 12 - v * v * (1 / 360 - v * v * (1 / 1260 - v * v / 1680)))
    return np.where(
        v < 0.04, series, scipy.special.gammaln(1 / v) + (1 / v - 0.5) * np.log(v) + 1 / v - LOG_ROOT_TWO_PI
    )


def stirling_error_slopes(q: Floats) -> tuple[Floats, Floats]:
    """The first and second derivative of `stirling_error` in q."""
    v = q * q
    k = 1 / v
    in_k, twice_in_k = scipy.special.digamma(k) + np.log(v) + v / 2, scipy.special.zeta(2, k) - v - v * v / 2
    first = np.where(v < 0.04, q * (1 / 6 - v * v * (1 / 60 - v * v * (1 / 126 - v * v / 120))), -2 * k / q * in_k)
    series = 1 / 6 - v * v * (1 / 12 - v * v * (1 / 14 - v * v * 13 / 120))
    return first, np.where(v < 0.04, series, k * k * (4 * k * twice_in_k + 6 * in_k))


def log_gamma_density(z: Floats, q: Floats) -> Floats:
    """The log density of z = log(G / k) / q, where G is gamma with shape k = 1 / q^2. It is normal at q = 0."""
    t = q * z
    value = -z * z * exp_remainders(np.atleast_1d(t))[1].reshape(np.shape(t)) - LOG_ROOT_TWO_PI - stirling_error(q)
    return np.where(np.isinf(z), -np.inf, value)


def log_gamma_survival(z: Floats, q: Floats) -> Floats:
    """The log survival of that z, exact in both tails. The distribution function is the survival at (-z, -q)."""
    if not (np.abs(q) < _NEARLY_NORMAL).any():
        return _by_incomplete_gamma(np.atleast_1d(z), q).reshape(np.broadcast(z, q).shape)
    shape = np.broadcast(z, q).shape
    z, q = (np.broadcast_to(given, shape).ravel() for given in (z, q))
    is_normal = (np.abs(q) < _NEARLY_NORMAL) & (np.abs(q * z) < 1)
    result = np.where(z > 0, -np.inf, 0.0)
    result[is_normal] = _by_expansion(z[is_normal], q[is_normal])
    rest = ~is_normal & ~np.isinf(z)
    result[rest] = _by_incomplete_gamma(z[rest], q[rest])
    return result.reshape(shape)


def _by_incomplete_gamma(z: Floats, q: Floats) -> Floats:
    shape, t = 1 / (q * q), q * z
    x = shape * np.exp(t)
    k = np.full(x.shape, shape)
    # Each tail is computed where it is the smaller or SciPy is the quicker; the other is its complement.
    is_upper = x > np.maximum(shape, 1.1)
    is_lower, tail = ~is_upper, np.empty(x.shape)
    tail[is_upper] = scipy.special.gammaincc(k[is_upper], x[is_upper])
    tail[is_lower] = scipy.special.gammainc(k[is_lower], x[is_lower])
    is_wanted = is_upper == (q > 0)
    # The complement of a tail that underflows is 1 to the last digit, unless it was x that underflowed.
    is_far = ((tail < _UNDERFLOW) & is_wanted) | (x < _UNDERFLOW)
    if not is_far.any():
        return np.where(is_wanted, np.log(tail), np.log1p(-tail))
    log_tail, far = np.log(tail), is_far & np.isfinite(t) & (x < np.inf)
    log_tail[far] = _far_tail(k[far], x[far], t[far], np.full(x.shape, q)[far])
    complement = np.where(log_tail < -1, np.log1p(-np.exp(log_tail)), np.log(-np.expm1(log_tail)))
    return np.where(is_wanted, log_tail, complement)


def _far_tail(k: Floats, x: Floats, t: Floats, q: Floats) -> Floats:
    """The smaller tail as x^k exp(-x) / Gamma(k) times Legendre's continued fraction or Kummer's series."""
    fraction = np.zeros(len(x))
    for term in range(12, 0, -1):
        fraction = term * (term - k) / (x + 2 * term + 1 - k - fraction)
    factor, is_lower = 1 / (x + 1 - k - fraction), x < k
    factor[is_lower] = scipy.special.hyp1f1(1, k[is_lower] + 1, x[is_lower]) / k[is_lower]
    return log_gamma_density(t / q, q) + np.log(factor / np.abs(q))


def _by_expansion(z: Floats, q: Floats) -> Floats:
    """Temme's uniform expansion (DLMF 8.12) to the third power of q, which passes smoothly through q = 0."""
    first, second, third, _ = exp_remainders(q * z)
    root = np.sqrt(2 * second)
    r = z * root
    eta = q * r
    # c0 = 1 / expm1(t) - 1 / eta, rearranged so that nothing cancels.
    c0 = (2 * third - second * (1 + first)) / (first * root * (root + first))
    c1 = -1 / 540 + eta * (-1 / 288 + eta * (1 / 378 + eta * (-77 / 77760 + eta / 4860)))
    hazard = np.sqrt(2 / np.pi) / scipy.special.erfcx(r * np.sqrt(0.5))
    return scipy.special.log_ndtr(-r) + np.log1p(hazard * q * (c0 + q * q * c1))
