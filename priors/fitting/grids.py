"""Short stand-ins for a long block of rows, made by merging the rows in each cell of a grid."""

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.fitting.blocks import Block

_FURTHEST_CELL = 64.0
_WIDTH_CELLS = 64


def cell_means(block: Block, cells_per_unit: Floats) -> Block:
    """One row for each cell, at the mean of its rows. Unlike a subsample, this has no sampling error."""
    if not len(block):
        return block
    if len(block.values) == 1:
        return _means(block, _cells(block, cells_per_unit))
    # Intervals keep the mean of their middles and of their squared widths, on which their likelihood depends first.
    lower, upper = block.values
    width = upper - lower
    shaped = block.with_values(np.array([np.where(lower == -np.inf, upper, upper - width / 2), width * width]))
    octaves = np.log2(width).clip(-5, 3) + 5
    width_cells = (octaves * block.each(1 + cells_per_unit / 20)).astype(np.intp) + (lower == -np.inf)
    merged = _means(shaped, _cells(shaped, cells_per_unit) * _WIDTH_CELLS + width_cells)
    middle, half = merged.values[0], np.sqrt(merged.values[1]) / 2
    return merged.with_values(np.array([middle - half, np.where(half == np.inf, middle, middle + half)]))


def gauss_points(block: Block, cells_per_unit: int, is_chosen: np.ndarray) -> Block:
    """Two rows for each cell, with the weight and the first three moments of its rows: Gauss's quadrature.

    A sum of a smooth function over them errs by the fourth power of a cell's width. Only the chosen groups of a block
    of single values are merged, and not their far outliers.
    """
    if not is_chosen.any():
        return block
    values = block.values[0]
    if is_chosen.all() and max(-values.min(), values.max()) < _FURTHEST_CELL:
        return _two_in_each_cell(block, cells_per_unit)
    is_merged = block.each(is_chosen) & (np.abs(values) < _FURTHEST_CELL)
    if not is_merged.any():
        return block
    return _two_in_each_cell(block.where(is_merged), cells_per_unit).joined(block.where(~is_merged))


def _two_in_each_cell(block: Block, cells_per_unit: int) -> Block:
    first, last = (
        np.floor(block.reduce(end, block.values[0], 0.0) * cells_per_unit) for end in (np.minimum, np.maximum)
    )
    sizes = (last - first + 1).astype(np.intp)
    shifts = sizes.cumsum() - sizes - first
    sums = np.zeros((4, sizes.sum()))
    for chunk in block.chunks:
        offsets = chunk.values[0] * cells_per_unit
        edges = np.floor(offsets)
        offsets -= edges
        start, end = int(shifts[chunk.groups[0]] + first[chunk.groups[0]]), int((shifts + last)[chunk.groups[-1]]) + 1
        cells, power = (edges + chunk.each(shifts - start)).astype(np.intp), chunk.weight
        for total in sums:
            total[start:end] += np.bincount(cells, power, end - start)
            power = offsets if power is None else power * offsets
    cells = Block(np.vstack([sums[1:], np.arange(sums.shape[1]) - shifts.repeat(sizes)]), sums[0], sizes)
    cells = cells.where(sums[0] > 0)
    (mean, square, cube), edges = cells.values[:3] / cells.weights, cells.values[3]
    variance = square - mean * mean
    # In a cell whose rows are all but equal, the higher moments are only rounding error.
    is_spread = variance > 1e-9
    variance = np.where(is_spread, variance, 1)
    lean = is_spread * (cube - mean * (3 * variance + mean * mean)) / (2 * variance)
    half = np.sqrt(variance + lean * lean)
    sides = np.array([-1, 1])
    points = (edges + mean + lean)[:, None] + (is_spread * half)[:, None] * sides
    weights = cells.weights[:, None] * (1 - (lean / half)[:, None] * sides) / 2
    return Block(points.reshape(1, -1) / cells_per_unit, weights.ravel(), 2 * cells.counts)


def _cells(block: Block, cells_per_unit: Floats) -> Ints:
    places = block.values[0].clip(-_FURTHEST_CELL, _FURTHEST_CELL)
    places -= block.each(block.reduce(np.minimum, places, 0.0))
    places *= block.each(cells_per_unit)
    return places.astype(np.intp)


def _means(block: Block, cells: Ints) -> Block:
    sizes = block.reduce(np.maximum, cells, -1).astype(np.intp) + 1
    cells += block.each(sizes.cumsum() - sizes)
    weight = np.bincount(cells, block.weight)
    sums = [np.bincount(cells, column if block.weight is None else column * block.weight) for column in block.values]
    return Block(np.array(sums) / weight, weight.astype(float), sizes).where(weight > 0)
