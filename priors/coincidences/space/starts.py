"""Where a cluster might be: the crowded cells of grids of many sizes, shapes and angles.

A cluster that the search misses would be missing from the standard error too. So the cells range from specks (repeated
points) through strips (points along a street, or rounded coordinates) to the whole pattern.
"""

import numpy as np
from scipy.special import xlogy

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.space.posterior import AREA, blocks, monomials, scatter_plus_identity, separation

_FEWEST_STARTS, _MOST_STARTS = 6, 600
_CELLS_KEPT = 20_000
_SAME_START = 0.15
# A cell's score is a rough log Bayes factor. Below these, a cluster is either outweighed by the best one or so faint
# and broad that the sampler meets it unaided.
_SHARE_OF_BEST_SCORE, _FAINT_SCORE = 0.35, 8.0


def starting_clusters(points: Floats) -> Floats:
    """Parameter rows for distinct crowded cells, the most crowded first."""
    sums = _crowded_cells(points)
    scores = _scores(sums, len(points))
    count = sums[0]
    shapes = np.array([*(sums[1:3] / count), *(np.array(scatter_plus_identity(sums)) / (count + 3))])
    enough = max(_SHARE_OF_BEST_SCORE * scores[0], _FAINT_SCORE)
    chosen: list[int] = []
    left = np.arange(max(int(np.sum(scores >= enough)), min(len(scores), 200)))
    while left.size and len(chosen) < (_MOST_STARTS if scores[left[0]] >= enough else _FEWEST_STARTS):
        chosen.append(left[0])
        left = left[separation(shapes[:, left[:1]], shapes[:, left]) > _SAME_START]
    x0, y0, xx, xy, yy = shapes[:, chosen]
    members = np.maximum(count - _expected(sums, len(points)), count / 20)[chosen]
    logit = np.log((members + 1) / (len(points) - members + 1))
    return np.array([x0, y0, -np.log(xx) / 2, -np.log(yy - xy * xy / xx) / 2, xy / xx, logit]).T


def _grids(points: Floats) -> Floats:
    """Rows of (cell width, cell length, angle). The prior keeps a cluster of few points from being narrow."""
    span = max(float(np.ptp(points, axis=0).max()), 1.0)
    narrowest = 2.5 * len(points) ** -0.3
    most_angles = int(np.clip(len(points) ** 0.5, 8, 32)) // 4 * 4
    grids = []
    for width in narrowest * 2.0 ** np.arange(np.log2(4 * span / narrowest)):
        for stretch in (1, 3, 9, 27, 81):
            if stretch == 1 or width * stretch < 4 * span:
                angles = min(4 * stretch, most_angles)
                grids += [(width, width * stretch, np.pi * turn / angles) for turn in range(angles)]
    return np.array(grids)


def _crowded_cells(points: Floats) -> Floats:
    """The sums of monomials of the cells that score highest, best first."""
    terms, grids = monomials(points), _grids(points)
    # Multiples of irrational numbers shift the grids against each other, so that no place is on the edge of them all.
    shifts = np.outer([0.618034, 0.414214], np.arange(len(grids)))[:, :, None] % 1
    kept = [terms.sum(axis=1, keepdims=True)]
    for rows in blocks(len(grids), len(points)):
        width, length, angle = grids[rows].T[:, :, None]
        across = np.floor((np.cos(angle) * terms[1] + np.sin(angle) * terms[2]) / width + shifts[0, rows])
        along = np.floor((np.cos(angle) * terms[2] - np.sin(angle) * terms[1]) / length + shifts[1, rows])
        across -= across.min()
        along -= along.min()
        keys = (np.arange(len(width))[:, None] * (across.max() + 1) + across) * (along.max() + 1) + along
        cells = keys.astype(np.intp).ravel()
        if cells.max() > 8 * cells.size:
            cells = np.unique(cells, return_inverse=True)[1]
        occupied = np.flatnonzero(np.bincount(cells))
        sums = np.array([np.bincount(cells, np.tile(term, len(width)))[occupied] for term in terms], float)
        kept.append(_best(sums, len(points), _CELLS_KEPT // 10))
    return _best(np.concatenate(kept, axis=1), len(points), _CELLS_KEPT)


def _best(sums: Floats, points: int, most: int) -> Floats:
    return sums[:, np.argsort(-_scores(sums, points))[:most]]


def _expected(sums: Floats, points: int) -> Floats:
    """How many points chance puts in a rectangle with the cell's spread."""
    xx, xy, yy = scatter_plus_identity(sums)
    return points * np.minimum(12 * np.sqrt(xx * yy - xy * xy) / sums[0] / AREA, 0.99)


def _scores(sums: Floats, points: int) -> Floats:
    """The binomial log-likelihood ratio of each cell's count, negative for a count below chance's."""
    count, expected = sums[0], _expected(sums, points)
    ratio = count * np.log(count / expected) + xlogy(points - count, (points - count) / (points - expected))
    return np.copysign(ratio, count - expected)
