"""The exact Bayes factor of a small pattern, by summing over every subset of its points."""

import math

import numpy as np
from scipy.special import betaln, gammaln

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.space.posterior import AREA, WISHART_DEGREES, monomials, scatter_plus_identity

MOST_SUBSETS = 1 << 20


def can_enumerate(copies: Ints) -> bool:
    """Points at one place are interchangeable, so a subset is only how many it takes from each place."""
    return bool(np.log2(copies + 1).sum() <= math.log2(MOST_SUBSETS))


def log_subset_terms(sums: Floats, points: int) -> Floats:
    """Each subset's prior (Eq. 14) times its likelihood (Eq. 13) over chance's, from its sums of `monomials`."""
    m, k = np.arange(1, points + 1), WISHART_DEGREES
    gammas = sum(gammaln((m + k - j) / 2) - gammaln((k + 1 - j) / 2) for j in (1, 2))
    by_size = betaln(m + 1, points - m + 1) + (m - 1) * math.log(AREA / math.pi) - np.log(m) + gammas
    by_size = np.append(-math.log(points + 1), by_size)
    xx, xy, yy = scatter_plus_identity(sums)
    return by_size[sums[0].astype(np.intp)] - (sums[0] + k - 1) / 2 * np.log(xx * yy - xy * xy)


def enumerate_subsets(places: Floats, copies: Ints) -> tuple[float, Floats]:
    """The log Bayes factor, and the probability that a point at each place belongs to the cluster."""
    sums, log_ways = np.zeros((6, 1)), np.zeros(1)
    for terms, count in zip(monomials(places).T, copies, strict=True):
        taken = np.arange(count + 1)
        sums = (np.outer(terms, taken)[:, :, None] + sums[:, None, :]).reshape(6, -1)
        log_choices = gammaln(count + 1) - gammaln(taken + 1) - gammaln(count - taken + 1)
        log_ways = np.add.outer(log_choices, log_ways).ravel()
    log_terms = log_ways + log_subset_terms(sums, int(copies.sum()))
    weights = np.exp(log_terms - log_terms.max())
    total = weights.sum()
    membership = []
    for count in copies[::-1]:
        by_taken = weights.reshape(count + 1, -1)
        membership.append(by_taken.sum(axis=1) @ np.arange(count + 1) / (count * total))
        weights = by_taken.sum(axis=0)
    return float(log_terms.max() + np.log(total)), np.array(membership[::-1])
