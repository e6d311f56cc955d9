"""The power law over all rows: log x is exponential beyond log x_min, which is fitted too."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.fitting.blocks import Block
from baserate.priors.fitting.family import POSITIVE, Family
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.likelihood import At, Form, RowTerms, WorkingParameter
from baserate.priors.fitting.sample import StandardSample
from baserate.priors.fitting.search import search_within
from baserate.priors.fitting.search_result import SearchResult

# Keeps a search strictly between two kinks, so that its derivatives are those of that stretch.
_INSIDE = 1e-13


def _survival(y: Floats, at: At) -> Jet:
    rate, edge = at.each(at.theta)
    beyond, is_beyond, zero = np.maximum(y - edge, 0), (y > edge) * 1.0, np.zeros(len(y))
    return np.array([-rate * beyond, -beyond, rate * is_beyond, zero, is_beyond, zero])


def _density(y: Floats, at: At) -> Jet:
    rate, edge = at.each(at.theta)
    beyond, one = y - edge, np.ones(len(y))
    return np.array([np.log(rate) - rate * beyond, 1 / rate - beyond, rate * one, -one / (rate * rate), one, 0 * one])


def _ceiling(sample: StandardSample) -> Floats:
    """Each group's smallest finished value, which x_min cannot pass."""
    return np.minimum(*(block.reduce(np.minimum, block.values[-1], np.inf) for block in sample.blocks[:2]))


def _starts(sample: StandardSample) -> list[tuple[Floats, Floats]]:
    ceiling = _ceiling(sample)
    reached, running, entered = (
        block.total(lambda chunk: np.maximum(chunk.values[0] - chunk.each(ceiling), 0))
        for block in (sample.points, sample.running, sample.entry)
    )
    return [(sample.finished / np.maximum(reached + running - entered, 1e-3 * sample.finished), ceiling - 0.1)]


def _kinks(sample: StandardSample) -> Block:
    """Each group's sorted ends of the stretches of x_min on which the likelihood is smooth."""
    ceiling = _ceiling(sample)
    # Unless an interval begins below the ceiling, the likelihood only grows with x_min: one stretch of no length.
    is_free = sample.interval.reduce(np.minimum, sample.interval.values[0], np.inf) < ceiling
    lowest = np.where(is_free, -np.inf, ceiling)
    kinks = Block(np.array([lowest, ceiling]).T.reshape(1, -1), None, np.full(len(sample), 2))
    for block in sample.blocks[1:] if is_free.any() else ():
        inside = (block.values[0] > block.each(lowest)) & (block.values[0] < block.each(ceiling))
        kinks = kinks.joined(block.with_values(block.values[:1]).where(inside))
    return kinks.tally()


def _search(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    """Bisects the stretches: a maximum on the end of one says on which side the best one lies."""
    kinks = _kinks(sample)
    low, high = bounds
    first, last = kinks.starts.copy(), kinks.starts + np.maximum(kinks.counts - 2, 0)
    ends = kinks.starts + kinks.counts - 1
    best = SearchResult.nowhere(len(sample), len(form.parameters))
    while len(groups := (first <= last).nonzero()[0]):
        middle = (first + last + 1)[groups] // 2
        high[groups, 1] = kinks.values[0, np.minimum(middle + 1, ends[groups])] - _INSIDE
        low[groups, 1] = np.minimum(kinks.values[0, middle] + _INSIDE, high[groups, 1])
        found = search_within(form, sample.take(groups), bounds[:, groups])
        best.keep_better(groups, found)
        edge = found.theta[:, 1]
        first[groups] = np.where(edge <= low[groups, 1], first[groups], middle + 1)
        last[groups] = np.where((edge >= high[groups, 1]) & (edge > low[groups, 1]), last[groups], middle - 1)
    return best


def _natural(sample: StandardSample, rate: Floats, edge: Floats) -> tuple[Floats, Floats]:
    # Measured from the smallest value, so that rounding on the way back from logarithms cannot move it off that value.
    below = edge - _ceiling(sample)
    below -= below.real * (below.real > -1e-11)
    return 1 + rate / sample.spread, sample.lowest * np.exp(sample.spread * below)


def _log_density(x: Floats, gamma: Floats, x_min: Floats) -> Floats:
    """For gamma <= 1 there is no normalizing constant, and this is the log of an improper density."""
    constant = np.log(np.where(gamma > 1, gamma - 1, 1.0) / x_min)
    return np.where(x < x_min, -np.inf, constant - gamma * np.log(x / x_min))


POWER_LAW = Family(
    "power_law",
    {"gamma": POSITIVE, "x_min": POSITIVE},
    _log_density,
    lambda x, gamma, x_min: np.where(gamma > 1, (1 - gamma) * np.log(np.maximum(x / x_min, 1)), 0.0),
    Form(
        RowTerms.of(_density, _survival),
        (WorkingParameter(is_scale=True), WorkingParameter()),
        _starts,
        _natural,
        has_kinks=True,
        search=_search,
    ),
)
