"""Coincidences in coin flips: the chance rate of heads, or some other rate? (Section 3.3, Appendix A.1.)"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, xlog1py, xlogy

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.checks import beta_parameters, numbers, require
from baserate.priors.errors import InputError

MOST_FLIPS = 1e12
"""The log-likelihoods are then near 1e12, and their difference is still good to about 0.001."""


class CoinCoincidence(NamedTuple):
    """Numbers for one count, arrays for many."""

    log_bayes_factor: Floats
    kind_probability: Floats
    """The probability under chance of exactly this many heads (Eq. 1), which the paper argues is the wrong measure."""


def score_coin(
    heads: ArrayLike, flips: ArrayLike, *, chance: float = 0.5, alternative: float | Sequence[float] = (1, 1)
) -> CoinCoincidence:
    """How strongly a count of heads suggests a hidden cause.

    Args:
        heads: One count, or an array of them.
        flips: How many flips each count is out of.
        chance: The rate of heads under chance.
        alternative: The rate under a hidden cause: one number, or the (r, s) of a Beta prior on it.

    >>> round(float(score_coin(10, 10).log_bayes_factor), 2)
    4.53
    """
    heads, flips = numbers(heads, "heads"), numbers(flips, "flips")
    if heads.ndim and flips.ndim and heads.shape != flips.shape:
        raise InputError(f"There are {heads.size:,} counts of heads for {flips.size:,} counts of flips.")
    whole = (flips >= 1) & (flips <= MOST_FLIPS) & (flips == np.floor(flips))
    require(whole, flips, f"the number of flips must be a whole number from 1 to {MOST_FLIPS:g}")
    whole = (heads >= 0) & (heads <= flips) & (heads == np.floor(heads))
    require(whole, heads, "the number of heads must be a whole number from 0 to the number of flips")
    if not 0 < chance < 1:
        raise InputError(f"The chance rate must be above 0 and below 1, not {chance:g}.")
    tails = flips - heads
    by_chance = _log_likelihood(heads, tails, chance)
    if isinstance(alternative, Sequence):
        r, s = beta_parameters(alternative, "the rate of heads")
        by_cause = betaln(heads + r, tails + s) - betaln(r, s)
    elif 0 <= alternative <= 1:
        by_cause = _log_likelihood(heads, tails, alternative)
    else:
        raise InputError(f"The alternative rate must be from 0 to 1, not {alternative:g}.")
    return CoinCoincidence(by_cause - by_chance, np.exp(by_chance - betaln(heads + 1, tails + 1)) / (flips + 1))


def _log_likelihood(heads: Floats, tails: Floats, rate: float) -> Floats:
    return xlogy(heads, rate) + xlog1py(tails, -rate)
