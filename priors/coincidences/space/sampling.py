"""The Bayes factor of a large pattern, by importance sampling over the cluster's six parameters.

Trial rounds fit the proposal and are then thrown away. The estimate comes from fresh, independent draws from the fixed
proposal, none of which is ever discarded, so the usual standard error of a mean applies.
"""

import math
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.space.peaks import Peaks, approximate, find_peaks
from baserate.priors.coincidences.space.posterior import log_integrand, monomials, odds_in_blocks
from baserate.priors.coincidences.space.proposal import Proposal, roaming_only

_TRIAL_DRAWS, _MOST_TRIALS = 600, 10
_FEWEST_DRAWS, _DRAWS_AT_ONCE, _MOST_DRAWS = 600, 20_000, 2_000_000
_MOST_POINT_VISITS = 4e9
_HEAVY_DRAW = 0.02
"""A draw with more than this share of a trial's weight marks a place that the proposal neglects."""


class Estimate(NamedTuple):
    log_bayes_factor: float
    standard_error: float
    membership: Floats


class _Draws(NamedTuple):
    parameters: Floats
    log_weights: Floats
    origins: Floats
    """The probability that each draw came from each component, as [component, draw]."""


def estimate(points: Floats, peaks: Peaks, wanted_error: float, random: np.random.Generator) -> Estimate:
    """Draws until the standard error of the log is at most `wanted_error`, or the work allowed is spent."""
    proposal = _fit_proposal(points, peaks, random)
    most = max(_FEWEST_DRAWS, min(_MOST_DRAWS, int(_MOST_POINT_VISITS / len(points))))
    log_empty = -math.log(len(points) + 1)
    parameters, log_weights = np.empty((0, 6)), np.empty(0)
    more = _FEWEST_DRAWS
    while more > 0:
        draws = _draw(points, proposal, more, random)
        parameters = np.concatenate([parameters, draws.parameters])
        log_weights = np.append(log_weights, draws.log_weights)
        count = len(log_weights)
        log_total = float(np.logaddexp(log_empty, _log_sum(log_weights) - math.log(count)))
        weights = np.exp(log_weights - log_total)
        error = float(weights.std(ddof=1) / math.sqrt(count))
        missing = math.ceil(count * (1.1 * (error / wanted_error) ** 2 - 1)) if error > wanted_error else 0
        more = min(missing, _DRAWS_AT_ONCE, most - count)
    return Estimate(log_total, error, _membership(points, parameters, weights / count))


def _membership(points: Floats, parameters: Floats, weights: Floats) -> Floats:
    """Each point's probability of belonging, from one draw in four, picked at even steps of the summed weight."""
    steps = len(weights) // 4
    picked, times = np.unique(
        np.searchsorted(np.cumsum(weights), (np.arange(steps) + 0.5) * weights.sum() / steps), return_counts=True
    )
    total = np.zeros(len(points))
    for rows, odds in odds_in_blocks(monomials(points), parameters[picked]):
        not_empty = -np.expm1(-np.log1p(odds).sum(axis=1))
        total += (times[rows] / not_empty) @ (odds / (1 + odds))
    return np.minimum(total * weights.sum() / steps, 1)


def _fit_proposal(points: Floats, peaks: Peaks, random: np.random.Generator) -> Proposal:
    # Faint clusters everywhere add up to a Bayes factor of about 1 / sqrt(N): the roaming component's part.
    masses = np.append(peaks.log_mass(), -math.log(len(points)) / 2)
    shares = np.exp((masses - masses.max()) / 2)
    proposal = roaming_only(len(points)).joined(peaks.parameters, 1.1 * peaks.root, shares[:-1] / max(shares[-1], 1e-3))
    for trial in range(_MOST_TRIALS):
        draws = _draw(points, proposal, _TRIAL_DRAWS * (1 + trial // 2) + 10 * len(proposal.centres), random)
        weights = np.exp(draws.log_weights - _log_sum(draws.log_weights))
        proposal = proposal.refitted(draws.parameters, draws.origins * weights)
        heavy = np.flatnonzero(weights > _HEAVY_DRAW)
        if not heavy.size:
            break
        neglected = approximate(points, draws.parameters[heavy])
        proposal = proposal.joined(neglected.parameters, neglected.root, weights[heavy])
        if weights.max() > 0.3:
            above = find_peaks(points, neglected.parameters)
            proposal = proposal.joined(above.parameters, above.root, np.full(len(above.root), 0.5 / len(above.root)))
    return proposal


def _draw(points: Floats, proposal: Proposal, count: int, random: np.random.Generator) -> _Draws:
    parameters = proposal.draw(points, count, random)
    log_product, total_odds = np.empty((2, count))
    terms = monomials(points)
    for rows, odds in odds_in_blocks(terms, parameters):
        total_odds[rows] = odds @ terms[0]
        log_product[rows] = np.log1p(odds, out=odds) @ terms[0]
    roaming = np.exp(np.minimum(proposal.log_roaming(parameters, total_odds / len(points)), 700))
    origins = np.vstack([proposal.near_peaks(parameters), roaming])
    density = origins.sum(axis=0)
    log_weights = log_integrand(parameters, log_product, len(points)) - np.log(density)
    return _Draws(parameters, log_weights, origins / density)


def _log_sum(logs: Floats) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))
