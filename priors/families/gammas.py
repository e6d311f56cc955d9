"""The gamma family and its generalization, in Prentice's form: lognormal at q = 0, Weibull at 1, gamma at sigma."""

from typing import Any

import numpy as np
import scipy

from baserate.priors.arrays import Floats
from baserate.priors.families import special
from baserate.priors.families.location_scale import LINE_PARAMETERS, line_jet, symmetric_start
from baserate.priors.fitting.blocks import Block, Chunk
from baserate.priors.fitting.family import POSITIVE, REAL, Family
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.likelihood import At, Form, RowTerm, RowTerms, WorkingParameter
from baserate.priors.fitting.optimiser import climb
from baserate.priors.fitting.sample import StandardSample
from baserate.priors.fitting.search import search_within
from baserate.priors.fitting.search_result import SearchResult

# The incomplete gamma function has no closed derivative in its shape, so that one is a central difference.
_STEP = 2e-4
_SHIFTS = _STEP * np.array([[-1], [0], [1]])
_LARGEST_Q = 20.0
_VAGUE_Q, _VAGUE_Q_IF_WIDE = 2.0, 0.5
"""Standard errors of q."""
_WIDE_INTERVALS = 1.25
"""A mean width, in standard deviations of log x."""


def _tail_slopes(tails: Floats, density: Floats, in_z: Floats, in_shape: Floats, side: int) -> tuple[Floats, ...]:
    """A log tail and its derivatives (z, shape, z z, z shape, shape shape), from those of the log density.

    `tails` is the log tail at the shape less a step, at the shape, and at the shape plus a step.
    """
    value = tails[1]
    slope = -side * np.exp(density - value)
    # The log of the cumulative hazard is nearly straight at both ends, so its differences err the least.
    hazards = np.maximum(-tails, 1e-300)
    below, above = np.log(hazards[::2] / hazards[1])
    rate = (above - below) / (2 * _STEP)
    first, second = value * rate, value * ((above + below) / _STEP**2 + rate * rate)
    return value, slope, first, slope * (in_z - slope), slope * (in_shape - first), second


def _gamma_parts(y: Floats, at: At) -> tuple[Floats, ...]:
    """In theta = (log mean, -log q) on the axis of y: t = log(x / mean), and the log density of y with its slopes."""
    location, log_root = at.theta
    spread = at.sample.spread
    q = spread * np.exp(-log_root)
    first, second = special.stirling_error_slopes(q)
    constant = log_root - special.LOG_ROOT_TWO_PI - special.stirling_error(q)
    location, spread, q, constant, first, second = at.each(
        [location, spread, q, constant, 1 + q * first, -q * (first + q * second)]
    )
    t = spread * (y - location)
    grown, k = np.expm1(t), 1 / (q * q)
    deviance = k * (grown - t)
    in_y = -k * spread * grown
    return t, q, constant - deviance, in_y, first - 2 * deviance, spread * (in_y - k * spread), second - 4 * deviance


def _gamma_density(y: Floats, at: At) -> Jet:
    _, _, value, in_y, in_shape, twice_in_y, twice_in_shape = _gamma_parts(y, at)
    return np.array([value, -in_y, in_shape, twice_in_y, -2 * in_y, twice_in_shape])


def _gamma_tail(side: int) -> RowTerm:
    def term(y: Floats, at: At) -> Jet:
        t, q, density, in_y, in_shape, _, _ = _gamma_parts(y, at)
        qs = side * q * np.exp(-_SHIFTS)
        jet = np.array(_tail_slopes(special.log_gamma_survival(t / qs, qs), density, in_y, in_shape, side))
        jet[1::3] *= -1
        return jet

    return term


def _gamma_starts(sample: StandardSample) -> list[tuple[Floats, Floats]]:
    spread = sample.spread
    a, b = symmetric_start(sample)
    # The variance of log x is trigamma(k), about 1 / k + 1 / k^2 at the two extremes.
    variance = (spread / b) ** 2
    k = (1 + np.sqrt(1 + 3 * variance)) / (2 * variance)
    log_mean = sample.log_exposure(spread)
    # Where all rows are exact, Minka's approximation from the two means is within 2% of the answer.
    minka = (3 - log_mean + np.sqrt((log_mean - 3) ** 2 + 24 * log_mean)) / (12 * log_mean)
    is_plain = (sample.rows == sample.exact.counts) & (sample.entry.counts == 0) & (log_mean > 1e-9)
    k = np.where(is_plain, minka, k)
    location = np.where(is_plain | (k < 3), log_mean / spread, a / b + spread / 2)
    return [(location, np.log(spread * np.sqrt(k)))]


def _gamma_points(exact: Block) -> tuple[Floats, Floats]:
    """Two values with the rows' arithmetic and geometric mean."""
    mean = exact.total(lambda chunk: chunk.values[0]) / exact.size

    def shortfall(chunk: Chunk) -> Floats:
        ratio = chunk.values[0] * chunk.each(1 / mean)
        return np.log(ratio) - (ratio - 1)

    log_product = 2 * exact.total(shortfall) / exact.size
    larger = 1 + np.sqrt(-np.expm1(log_product))
    return mean * np.exp(log_product) / larger, mean * larger


def _gamma_natural(sample: StandardSample, location: Floats, log_root: Floats) -> tuple[Floats, Floats]:
    shape = (np.exp(log_root) / sample.spread) ** 2
    return shape, np.exp(sample.centre + sample.spread * location) / shape


def _gamma_log_density(x: Floats, shape: Floats, scale: Floats) -> Floats:
    q = shape**-0.5
    value = special.log_gamma_density(np.log(x / (shape * scale)) / q, q) - np.log(q * x)
    return np.where(x == 0, scipy.special.xlogy(shape - 1, x) - scipy.special.gammaln(shape) - np.log(scale), value)


def _gamma_log_survival(x: Floats, shape: Floats, scale: Floats) -> Floats:
    return special.log_gamma_survival(np.log(x / (shape * scale)) * np.sqrt(shape), shape**-0.5)


def _generalized_parts(y: Floats, at: At) -> tuple[Floats, ...]:
    """z = b y - a, and the log density of z with its derivatives (z, q, z z, z q, q q)."""
    q = at.theta[2]
    constant = special.LOG_ROOT_TWO_PI + special.stirling_error(q)
    a, b, q, constant, first, second = at.each([*at.theta, constant, *special.stirling_error_slopes(q)])
    z = b * y - a
    t, square = q * z, z * z
    one, two, three, four = special.exp_remainders(t)
    in_q = square * z * (2 * three - two) - first
    twice_in_q = square * square * (4 * three - two - 6 * four) - second
    return z, b, q, -square * two - constant, -z * one, in_q, -1 - t * one, square * (two - one), twice_in_q


def _with_shape(y: Floats, value: Floats, in_z: Floats, in_q: Floats, zz: Floats, zq: Floats, qq: Floats) -> Jet:
    line = line_jet(y, value, in_z, zz)
    return np.array([*line[:3], in_q, *line[3:], -zq, zq * y, qq])


def _generalized_density(y: Floats, at: At) -> Jet:
    _, b, _, *slopes = _generalized_parts(y, at)
    jet = _with_shape(y, *slopes)
    jet[0] += np.log(b)
    jet[2] += 1 / b
    jet[6] -= 1 / (b * b)
    return jet


def _generalized_tail(side: int) -> RowTerm:
    def term(y: Floats, at: At) -> Jet:
        z, _, q, density, in_z, in_q, *_ = _generalized_parts(y, at)
        tails = special.log_gamma_survival(side * z, side * (q + _SHIFTS))
        return _with_shape(y, *_tail_slopes(tails, density, in_z, in_q, side))

    return term


def _generalized_starts(sample: StandardSample) -> list[tuple[Any, ...]]:
    return [(*symmetric_start(sample), 0.0)]


def _generalized_search(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    """Few or wide intervals can leave q so free that the likelihood has a second peak, far from the first."""
    found = search_within(form, sample, bounds)
    if not len(sample.interval):
        return found
    width = sample.interval.total(lambda chunk: np.minimum(chunk.values[1] - chunk.values[0], 2)) / sample.finished
    error = np.sqrt(found.covariance[:, 2, 2] / sample.finished)
    is_vague = error > np.where(width > _WIDE_INTERVALS, _VAGUE_Q_IF_WIDE, _VAGUE_Q)
    if len(groups := (found.is_peak & is_vague & (width > 0)).nonzero()[0]):
        again, peak = sample.take(groups), found.theta[groups]
        a, b = symmetric_start(again)
        for q in (-3.0, 3.0):
            start = peak.copy()
            start[:, 0], start[:, 1], start[:, 2] = 3 * a + q / 2, 3 * b, q
            found.keep_better(groups, climb(form, again, start, *bounds[:, groups]))
    return found


def _generalized_log_density(x: Floats, mu: Floats, sigma: Floats, q: Floats) -> Floats:
    value = special.log_gamma_density((np.log(x) - mu) / sigma, q) - np.log(sigma * x)
    # Near 0 the density is a multiple of x^(1 / (q sigma) - 1).
    log_multiple = 1 / (q * q) - mu / (q * sigma) - special.LOG_ROOT_TWO_PI - special.stirling_error(q) - np.log(sigma)
    return np.where(x == 0, np.where(q > 0, scipy.special.xlogy(1 / (q * sigma) - 1, x) + log_multiple, -np.inf), value)


GAMMA = Family(
    "gamma",
    {"shape": POSITIVE, "scale": POSITIVE},
    _gamma_log_density,
    _gamma_log_survival,
    Form(
        RowTerms.of(_gamma_density, _gamma_tail(1), _gamma_tail(-1)),
        (WorkingParameter(), WorkingParameter()),
        _gamma_starts,
        _gamma_natural,
        two_points=_gamma_points,
        is_costly=True,
    ),
)
GENERALIZED_GAMMA = Family(
    "generalized_gamma",
    {"mu": REAL, "sigma": POSITIVE, "q": REAL},
    _generalized_log_density,
    lambda x, mu, sigma, q: special.log_gamma_survival((np.log(x) - mu) / sigma, q),
    Form(
        RowTerms.of(_generalized_density, _generalized_tail(1), _generalized_tail(-1)),
        (
            *LINE_PARAMETERS,
            WorkingParameter(
                -_LARGEST_Q, _LARGEST_Q, "q grows without limit, towards a distribution with a sharp edge"
            ),
        ),
        _generalized_starts,
        lambda sample, a, b, q: (sample.centre + sample.spread * a / b, sample.spread / b, q),
        is_costly=True,
        search=_generalized_search,
    ),
)
