"""Searches for the maximum: from each of a family's starts, and for a large group on a short copy of its rows."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.fitting.likelihood import Form, log_likelihood
from baserate.priors.fitting.optimiser import climb
from baserate.priors.fitting.sample import FINE_CELLS, WIDE_CELLS, StandardSample
from baserate.priors.fitting.search_result import SearchResult

_MANY_ROWS = 4000
_MANY_COSTLY_ROWS = 400
_HUGE = 500_000
_HUGE_IF_COSTLY = 2500
# In log-likelihood per item. The error of the condensed rows is this many times less than the gap between the grids.
_GRIDS_AGREE = 3e-7
_ERROR_RATIO = (FINE_CELLS / WIDE_CELLS) ** 4 - 1


def maximise(form: Form, sample: StandardSample) -> SearchResult:
    """The highest likelihood of each group, by the family's own search if it has one."""
    return (form.search or search_within)(form, sample, bounds_of(form, sample))


def bounds_of(form: Form, sample: StandardSample) -> Floats:
    """The bounds of the working parameters, as an array [low or high, group, parameter]."""
    ends = np.array([(working.low, working.high) for working in form.parameters]).T
    return ends[:, None].repeat(len(sample), axis=1)


def search_within(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    """The highest point that the family's starts lead to. A group's own size decides how it is searched."""
    many, huge = (_MANY_COSTLY_ROWS, _HUGE_IF_COSTLY) if form.is_costly else (_MANY_ROWS, _HUGE)
    way = (sample.rows > many).astype(int)
    if not form.has_kinks and (is_huge := sample.rows > huge).any():
        way += is_huge & sample.is_long.any(axis=0)
    searches = _from_each_start, _from_coarse_copy, _on_condensed_rows
    if (way == way[0]).all():
        return searches[way[0]](form, sample, bounds)
    found = SearchResult.nowhere(len(sample), len(form.parameters))
    for index in np.unique(way):
        groups = (way == index).nonzero()[0]
        found.put(groups, searches[index](form, sample.take(groups), bounds[:, groups]))
    return found


def _from_coarse_copy(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    """Searches a coarse copy first. Its maximum is so near that one or two passes over the rows finish the search."""
    rough = _from_each_start(form, sample.coarse, bounds)
    found = climb(form, sample, rough.theta, *bounds)
    # If nearly all rows share a cell, the copy sends the climb towards a spike that the rows do not have.
    if len(misled := (~found.is_peak & ~(found.value > rough.value - 0.01)).nonzero()[0]):
        found.keep_better(misled, _from_each_start(form, sample.take(misled), bounds[:, misled]))
    return found


def _on_condensed_rows(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    """Searches the condensed rows, and the rows themselves only where two widths of cell give different likelihoods."""
    found = _from_coarse_copy(form, sample.condensed, bounds)
    gap = log_likelihood(form, sample.condensed_widely, found.theta)[:, 0] - found.value
    # Richardson's extrapolation to cells of no width.
    found.value -= np.where(found.is_peak, gap / _ERROR_RATIO, 0)
    if len(doubtful := (~(np.abs(gap) < _GRIDS_AGREE)).nonzero()[0]):
        found.put(doubtful, _from_coarse_copy(form, sample.take(doubtful), bounds[:, doubtful]))
    return found


def starts_of(form: Form, sample: StandardSample) -> Floats:
    """The family's starting points, as an array [start, group, parameter]."""
    given = form.starts(sample)
    starts = np.empty((len(given), len(sample), len(form.parameters)))
    for start, columns in zip(starts, given, strict=True):
        for parameter, column in enumerate(columns):
            start[:, parameter] = column
    return starts


def _from_each_start(form: Form, sample: StandardSample, bounds: Floats) -> SearchResult:
    starts = starts_of(form, sample)
    if len(starts) == 1:
        return climb(form, sample, starts[0], *bounds)
    tried, groups = np.isfinite(starts.sum(axis=2)).nonzero()
    found = climb(form, sample.take(groups), starts[tried, groups], *bounds[:, groups])
    best = SearchResult.nowhere(len(sample), len(form.parameters))
    for start in range(len(starts)):
        best.keep_better(groups[tried == start], found.take(tried == start))
    return best
