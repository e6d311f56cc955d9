"""The hidden cluster's six parameters, and the integrand whose integral over them is the Bayes factor.

The region has area A. A point comes from the cluster with probability alpha, and then

    u = a (x - x0)    and    v = c (y - y0 - b (x - x0))

are standard normal. Summing over every subset of the points turns into a product, the same integral as the paper's:

    Bayes factor = 1 / (N + 1) + E[(1 - alpha)^N (prod(1 + odds_i) - 1)],    odds_i = alpha A phi(point i) / (1 - alpha)

The first term is the empty cluster. The expectation is over a uniform alpha, a centre of density 1 / A and the paper's
inverse Wishart prior, under which a^2 ~ chi2(k - 1), c^2 ~ chi2(k) and b c ~ N(0, 1) (Bartlett's decomposition).

Parameters travel as rows of (x0, y0, log a, log c, b, logit alpha).
"""

import math
from collections.abc import Iterator

import numpy as np

from baserate.priors.arrays import Floats

AREA = 100.0
"""The paper's 10 by 10 square, to which its identity matrix belongs."""
WISHART_DEGREES = 4
_CELLS_IN_CACHE = 1 << 16
# exp and log1p slow down badly near underflow, and odds this small change no sum.
_LOWEST_LOG_ODDS = -300.0
_LOG_SHAPE_CONSTANT = (
    (2.5 - WISHART_DEGREES) * math.log(2)
    - math.lgamma((WISHART_DEGREES - 1) / 2)
    - math.lgamma(WISHART_DEGREES / 2)
    - math.log(2 * math.pi) / 2
)


def monomials(points: Floats) -> Floats:
    """Rows 1, x, y, xx, xy, yy, whose sums over a subset are all that the model needs of it."""
    x, y = points.T
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])


def scatter_plus_identity(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The entries xx, xy and yy of S + I, from sums of `monomials`."""
    count, x, y, xx, xy, yy = sums
    count = np.maximum(count, 1)
    return xx - x * x / count + 1, xy - x * y / count, yy - y * y / count + 1


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cuts rows of `width` cells into blocks that stay in the processor's cache."""
    step = max(1, _CELLS_IN_CACHE // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def log_peak_odds(parameters: Floats) -> Floats:
    """The log odds that a point at the very centre belongs to the cluster."""
    return parameters[:, 2] + parameters[:, 3] + parameters[:, 5] + math.log(AREA / (2 * math.pi))


def odds_in_blocks(terms: Floats, parameters: Floats) -> Iterator[tuple[slice, Floats]]:
    """Each point's odds of belonging, for a block of parameter rows at a time. `terms` are the points' monomials."""
    x0, y0, log_a, log_c, b, _ = parameters.T
    yy = np.exp(2 * log_c)
    xy = -b * yy
    xx = np.exp(2 * log_a) - b * xy
    x, y = xx * x0 + xy * y0, xy * x0 + yy * y0
    coefficients = np.array([log_peak_odds(parameters) - (x * x0 + y * y0) / 2, x, y, -xx / 2, -xy, -yy / 2]).T
    for rows in blocks(len(parameters), terms.shape[1]):
        log_odds = coefficients[rows] @ terms
        yield rows, np.exp(np.clip(log_odds, _LOWEST_LOG_ODDS, -_LOWEST_LOG_ODDS, out=log_odds), out=log_odds)


def log_shape_prior(parameters: Floats) -> Floats:
    """The inverse Wishart prior, as a density over (log a, log c, b)."""
    log_a, log_c, b = parameters.T[2:5]
    trace = np.exp(2 * log_a) + np.exp(2 * log_c) * (1 + b * b)
    return (WISHART_DEGREES - 1) * log_a + (WISHART_DEGREES + 1) * log_c - trace / 2 + _LOG_SHAPE_CONSTANT


def log_integrand(parameters: Floats, log_product: Floats, points: int) -> Floats:
    """`log_product` is the sum over the points of log(1 + odds)."""
    logit = parameters[:, 5]
    share_terms = logit - (points + 2) * np.logaddexp(0, logit)
    return log_product + np.log(-np.expm1(-log_product)) + share_terms + log_shape_prior(parameters) - math.log(AREA)


def covariance(parameters: Floats) -> Floats:
    """Rows xx, xy and yy of each cluster's covariance."""
    log_a, log_c, b = parameters.T[2:5]
    xx = np.exp(-2 * log_a)
    return np.array([xx, b * xx, b * b * xx + np.exp(-2 * log_c)])


def separation(one: Floats, others: Floats) -> Floats:
    """Bhattacharyya distances between Gaussians, each given as rows x0, y0, xx, xy, yy."""
    dx, dy = one[0] - others[0], one[1] - others[1]
    xx, xy, yy = (one[2:] + others[2:]) / 2
    pooled = xx * yy - xy * xy
    apart = (one[2] * one[4] - one[3] ** 2) * (others[2] * others[4] - others[3] ** 2)
    return (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (8 * pooled) + np.log(pooled * pooled / apart) / 4
