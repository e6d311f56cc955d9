"""Where the optimiser starts: at each of a family's guesses, and on a coarse copy of a large group."""

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.blocks import Block
from baserate.priors.likelihood import Form
from baserate.priors.optimiser import Summit, climb
from baserate.priors.sample import Sample

_MANY_ROWS = 4000
_MANY_COSTLY_ROWS = 400
_FURTHEST_CELL = 64.0
_WIDTH_CELLS = 24


def maximise(form: Form, sample: Sample) -> Summit:
    return (form.search or search_within)(form, sample, bounds_of(form, sample))


def bounds_of(form: Form, sample: Sample) -> Floats:
    """[low or high, group, parameter]."""
    return np.array([[[axis.low for axis in form.axes]], [[axis.high for axis in form.axes]]]).repeat(len(sample), 1)


def search_within(form: Form, sample: Sample, bounds: Floats) -> Summit:
    """The highest summit that the family's starts lead to."""
    is_large = sample.rows > (_MANY_COSTLY_ROWS if form.is_costly else _MANY_ROWS)
    if not is_large.any():
        return _from_each_start(form, sample, bounds)
    if is_large.all():
        # The copy's summit is so near that one or two passes over the rows finish the climb.
        rough = _from_each_start(form, _coarse_copy(sample), bounds)
        return climb(form, sample, rough.theta, *bounds)
    summit = Summit.nowhere(len(sample), len(form.axes))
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


def _from_each_start(form: Form, sample: Sample, bounds: Floats) -> Summit:
    starts = starts_of(form, sample)
    if len(starts) == 1:
        return climb(form, sample, starts[0], *bounds)
    tried, groups = np.isfinite(starts).all(axis=2).nonzero()
    found = climb(form, sample.take(groups), starts[tried, groups], *bounds[:, groups])
    best = Summit.nowhere(len(sample), len(form.axes))
    for start in range(len(starts)):
        best.keep_better(groups[tried == start], found.take(tried == start))
    return best


def _coarse_copy(sample: Sample) -> Sample:
    """The rows in each cell of a grid, merged at their mean. Unlike a subsample, it has no sampling error."""
    cells_per_unit = np.clip(np.sqrt(sample.rows) / 4, 8, 128)
    return sample.remade(lambda block: _merged(block, cells_per_unit) if len(block) else block)


def _merged(block: Block, cells_per_unit: Floats) -> Block:
    is_interval = len(block.values) == 2
    cells = block.values[-1].clip(-_FURTHEST_CELL, _FURTHEST_CELL)
    cells -= block.each(block.reduce(np.minimum, cells, 0.0))
    cells *= block.each(cells_per_unit / 2 if is_interval else cells_per_unit)
    keys = cells.astype(np.intp)
    if is_interval:
        widths = (2 * np.log2(block.values[1] - block.values[0]) + _WIDTH_CELLS - 6).clip(0, _WIDTH_CELLS - 1)
        keys = keys * _WIDTH_CELLS + widths.astype(np.intp)
    sizes = block.reduce(np.maximum, keys, -1).astype(np.intp) + 1
    keys += block.each(sizes.cumsum() - sizes)
    weight = np.bincount(keys, block.weight)
    sums = [np.bincount(keys, column if block.weight is None else column * block.weight) for column in block.values]
    return Block(np.array(sums) / weight, weight.astype(float), sizes).where(weight > 0)
