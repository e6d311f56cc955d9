"""Fitting the models to people's judgments: their priors (Eq. 6) and the power transform of strength (footnote 7)."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.checks import numbers, require
from baserate.priors.errors import InputError

_CERTAIN = 20.0
"""Log odds at which a probability is 0 or 1 for any rating scale."""
_GAMMAS = np.geomspace(0.001, 4, 60)


class PersonalPrior(NamedTuple):
    """Judgments that are all at one extreme only bound the prior, so its estimate is 0 or 1."""

    prior_probability: float
    log_prior_odds: float
    error: float
    """The root mean square gap between the judgments, scaled from 0 to 1, and the model's posteriors."""


class PowerTransform(NamedTuple):
    gamma: float
    correlation: float
    """Pearson's, between the ratings and the transformed strengths."""
    rank_correlation: float
    """Spearman's, which the transform does not change."""
    slope: float
    intercept: float
    """A rating is about intercept + slope * power_transform(strength, gamma)."""


def prior_from_answers(log_bayes_factors: ArrayLike, is_evidence: ArrayLike) -> PersonalPrior:
    """One person's prior probability of a hidden cause, by maximum likelihood from their answers.

    Args:
        log_bayes_factors: The strength of each case.
        is_evidence: 1 where they called the case evidence, and 0 where they called it a coincidence.

    >>> round(prior_from_answers([1, 3, 5, 7], [0, 0, 1, 1]).log_prior_odds, 2)
    -4.0
    """
    from scipy.optimize import brentq

    strengths, answers = _paired(log_bayes_factors, is_evidence, "answers")
    require((answers == 0) | (answers == 1), answers, "an answer must be 1 for evidence or 0 for coincidence")
    yes, no = strengths[answers == 1], strengths[answers == 0]
    if not (yes.size and no.size):
        return _personal(math.inf if yes.size else -math.inf, strengths, answers)

    def imbalance(log_odds: float) -> float:
        # At the maximum, the doubt in the yeses equals the belief in the noes. Both can be far too small for a float.
        return np.logaddexp.reduce(log_expit(-yes - log_odds)) - np.logaddexp.reduce(log_expit(no + log_odds))

    return _personal(brentq(imbalance, -strengths.max() - _CERTAIN, _CERTAIN - strengths.min()), strengths, answers)


def prior_from_ratings(
    log_bayes_factors: ArrayLike, ratings: ArrayLike, scale: Sequence[float] = (1, 10)
) -> PersonalPrior:
    """One person's prior probability of a hidden cause, by least squares from their ratings.

    Args:
        log_bayes_factors: The strength of each case.
        ratings: How likely they judged a cause to be in each case.
        scale: The ratings that mean a probability of 0 and of 1.

    >>> round(prior_from_ratings([2, 4, 6], [1, 5, 9], scale=(0, 10)).log_prior_odds, 2)
    -4.0
    """
    strengths, ratings = _paired(log_bayes_factors, ratings, "ratings")
    if len(scale) != 2 or not -math.inf < scale[0] < scale[1] < math.inf:
        raise InputError("A rating scale is its lowest and highest value, such as 1,10.")
    low, high = scale
    require((ratings >= low) & (ratings <= high), ratings, f"a rating must be on the scale from {low:g} to {high:g}")
    judged = (ratings - low) / (high - low)
    if not judged.any() or judged.min() == 1:
        return _personal(math.inf if judged[0] else -math.inf, strengths, judged)

    def squares(log_odds: float) -> float:
        z = strengths + log_odds
        return float(np.sum((judged * expit(-z) - (1 - judged) * expit(z)) ** 2))

    # The error has a valley near each strength, or midway between two where all ratings are at the scale's ends.
    anchors = np.unique(np.quantile(-strengths, np.linspace(0, 1, 50), method="nearest"))
    grid = np.add.outer(anchors, [-_CERTAIN, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, _CERTAIN])
    return _personal(_minimise(squares, np.union1d(grid, (anchors[1:] + anchors[:-1]) / 2)), strengths, judged)


def power_transform(log_bayes_factors: ArrayLike, gamma: float) -> Floats:
    """sign(x) |x|^gamma, which maps strengths to a scale like that of people's ratings.

    Args:
        log_bayes_factors: The strength of each case.
        gamma: The exponent.

    >>> power_transform([-4, 9], 0.5).tolist()
    [-2.0, 3.0]
    """
    return np.sign(log_bayes_factors) * np.abs(log_bayes_factors) ** gamma


def fit_power_transform(log_bayes_factors: ArrayLike, ratings: ArrayLike) -> PowerTransform:
    """The gamma, from 0.001 to 4, that best correlates the transformed strengths with the ratings.

    Args:
        log_bayes_factors: The strength of each case.
        ratings: One for each case. Those of equal strengths are averaged.

    >>> round(fit_power_transform([1, 4, 9, 16], [2, 4, 6, 8]).gamma, 2)
    0.5
    """
    from scipy.stats import rankdata

    each_strength, each_rating = _paired(log_bayes_factors, ratings, "ratings")
    strengths, stimulus = np.unique(each_strength, return_inverse=True)
    means = np.bincount(stimulus, each_rating) / np.bincount(stimulus)
    if len(strengths) < 3 or np.ptp(means) == 0:
        raise InputError("A correlation needs at least three different strengths, and ratings that are not all equal.")
    gamma = _minimise(lambda gamma: -_correlation(power_transform(strengths, gamma), means), _GAMMAS)
    transformed = power_transform(strengths, gamma)
    slope, intercept = np.polyfit(transformed, means, 1).tolist()
    by_rank = _correlation(rankdata(strengths), rankdata(means))
    return PowerTransform(gamma, _correlation(transformed, means), by_rank, slope, intercept)


def _correlation(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1])


def _paired(log_bayes_factors: ArrayLike, judgments: ArrayLike, what: str) -> tuple[Floats, Floats]:
    strengths, judged = numbers(log_bayes_factors, "log Bayes factors"), numbers(judgments, what)
    if not judged.size:
        raise InputError(f"There are no {what} to fit. Give at least one.")
    if strengths.ndim != 1 or strengths.shape != judged.shape:
        raise InputError(f"Give a log Bayes factor for each of the {what}: found {strengths.size} and {judged.size}.")
    require(np.isfinite(strengths), strengths, "a log Bayes factor must be a finite number")
    require(np.isfinite(judged), judged, "a judgment must be a finite number")
    return strengths, judged


def _personal(log_odds: float, strengths: Floats, judged: Floats) -> PersonalPrior:
    error = math.sqrt(np.mean((expit(strengths + log_odds) - judged) ** 2))
    return PersonalPrior(float(expit(log_odds)), float(log_odds), error)


def _minimise(loss: Callable[[float], float], grid: Floats) -> float:
    """The grid finds the deepest valley, and Brent's method its floor."""
    from scipy.optimize import minimize_scalar

    best = int(np.argmin([loss(point) for point in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 1e-8}).x)
