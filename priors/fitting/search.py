"""Where the optimiser starts: at each of a family's guesses, and on a coarse copy of a large group."""

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.fitting.blocks import Block
from baserate.priors.fitting.likelihood import Form
from baserate.priors.fitting.optimiser import climb
from baserate.priors.fitting.sample import Sample
from baserate.priors.fitting.search_result import SearchResult

_MANY_ROWS = 4000
_MANY_COSTLY_ROWS = 400
_FURTHEST_CELL = 64.0
_WIDTH_CELLS = 64


def maximise(form: Form, sample: Sample) -> SearchResult:
    return (form.search or search_within)(form, sample, bounds_of(form, sample))


def bounds_of(form: Form, sample: Sample) -> Floats:
    """[low or high, group, parameter]."""
    return np.array([[[axis.low for axis in form.axes]], [[axis.high for axis in form.axes]]]).repeat(len(sample), 1)


def search_within(form: Form, sample: Sample, bounds: Floats) -> SearchResult:
    """The highest summit that the family's starts lead to."""
    is_large = sample.rows > (_MANY_COSTLY_ROWS if form.is_costly else _MANY_ROWS)
    if not is_large.any():
        return _from_each_start(form, sample, bounds)
    if is_large.all():
        # The copy's summit is so near that one or two passes over the rows finish the climb.
        rough = _from_each_start(form, _coarse_copy(sample), bounds)
        summit = climb(form, sample, rough.theta, *bounds)
        # If nearly all rows share a cell, the copy sends the climb towards a spike that the rows do not have.
        if len(misled := (~summit.is_peak & ~(summit.value > rough.value - 0.01)).nonzero()[0]):
            summit.keep_better(misled, _from_each_start(form, sample.take(misled), bounds[:, misled]))
        return summit
    summit = SearchResult.nowhere(len(sample), len(form.axes))
    for groups in (is_large.nonzero()[0], (~is_large).nonzero()[0]):
        summit.put(groups, search_within(form, sample.take(groups), bounds[:, groups]))
    return summit


def starts_of(form: Form, sample: Sample) -> Floats:
    """[start, group, parameter]."""
    given = form.starts(sample)
    starts = np.empty((len(given), len(sample), len(form.axes)))
    for start, columns in zip(starts, given, strict=True):
        for parameter, column in enumerate(columns):
            start[:, parameter] = column
    return starts


def _from_each_start(form: Form, sample: Sample, bounds: Floats) -> SearchResult:
    starts = starts_of(form, sample)
    if len(starts) == 1:
        return climb(form, sample, starts[0], *bounds)
    tried, groups = np.isfinite(starts.sum(axis=2)).nonzero()
    found = climb(form, sample.take(groups), starts[tried, groups], *bounds[:, groups])
    best = SearchResult.nowhere(len(sample), len(form.axes))
    for start in range(len(starts)):
        best.keep_better(groups[tried == start], found.take(tried == start))
    return best


def _coarse_copy(sample: Sample) -> Sample:
    """The rows in each cell of a grid, merged at their mean. Unlike a subsample, it has no sampling error."""
    cells_per_unit = np.clip(np.sqrt(sample.rows) / 4, 8, 128)
    return sample.remade(lambda block: _merged(block, cells_per_unit) if len(block) else block)


def _merged(block: Block, cells_per_unit: Floats) -> Block:
    if len(block.values) == 1:
        return _cell_means(block, _cells(block, cells_per_unit))
    # Intervals keep the mean of their middles and of their squared widths, on which their likelihood depends first.
    lower, upper = block.values
    width = upper - lower
    shaped = block.with_values(np.array([np.where(lower == -np.inf, upper, upper - width / 2), width * width]))
    octaves = np.log2(width).clip(-5, 3) + 5
    width_cells = (octaves * block.each(1 + cells_per_unit / 20)).astype(np.intp) + (lower == -np.inf)
    merged = _cell_means(shaped, _cells(shaped, cells_per_unit) * _WIDTH_CELLS + width_cells)
    middle, half = merged.values[0], np.sqrt(merged.values[1]) / 2
    return merged.with_values(np.array([middle - half, np.where(half == np.inf, middle, middle + half)]))


def _cells(block: Block, cells_per_unit: Floats) -> Ints:
    places = block.values[0].clip(-_FURTHEST_CELL, _FURTHEST_CELL)
    places -= block.each(block.reduce(np.minimum, places, 0.0))
    places *= block.each(cells_per_unit)
    return places.astype(np.intp)


def _cell_means(block: Block, cells: Ints) -> Block:
    sizes = block.reduce(np.maximum, cells, -1).astype(np.intp) + 1
    cells += block.each(sizes.cumsum() - sizes)
    weight = np.bincount(cells, block.weight)
    sums = [np.bincount(cells, column if block.weight is None else column * block.weight) for column in block.values]
    return Block(np.array(sums) / weight, weight.astype(float), sizes).where(weight > 0)
