"""A value with its first and second derivatives, stacked in one array so that one call weights or sums them all.

For parameters 0, 1, ... the rows are: the value, the gradient, then the Hessian's triangle (00, 10, 11, 20, ...).
"""

from functools import cache
from math import isqrt

import numpy as np

from baserate.priors.arrays import Floats, Ints

Jet = Floats


def height(size: int) -> int:
    """The number of rows of a jet in `size` parameters."""
    return (size + 1) * (size + 2) // 2


def size_of(jet: Jet) -> int:
    return (isqrt(8 * len(jet) + 1) - 3) // 2


@cache
def hessian_rows(size: int) -> Ints:
    """Entry [i, j] is the row that holds the second derivative in parameters i and j."""
    rows = np.empty((size, size), dtype=np.intp)
    first, second = np.tril_indices(size)
    rows[first, second] = rows[second, first] = np.arange(size + 1, height(size))
    return rows


@cache
def rows_within(size: int, first: int, count: int) -> Ints:
    """Where a jet in parameters `first` to `first + count` lies within a jet in `size` parameters."""
    own = hessian_rows(size)[first : first + count, first : first + count][np.tril_indices(count)]
    return np.concatenate([[0], np.arange(first + 1, first + count + 1), own])


def add_outer(jet: Jet, left: Floats, right: Floats) -> None:
    """Adds the symmetric product left[i] * right[j] to the Hessian of the first len(left) parameters."""
    row = size_of(jet) + 1
    for i in range(len(left)):
        jet[row : row + i + 1] += left[i] * right[: i + 1]
        row += i + 1


def log_difference(larger: Jet, smaller: Jet) -> Jet:
    """log(exp(larger) - exp(smaller)). Uses `smaller` as its workspace."""
    gap = np.subtract(larger, smaller, out=smaller)
    share = -np.expm1(-gap[0])
    odds = np.exp(-gap[0]) / share
    # A bound so far out that its probability is 0 may have infinite derivatives, and must add nothing.
    if not odds.all():
        gap[:, odds == 0] = 0
    slopes = gap[1 : size_of(gap) + 1] / -share
    gap *= odds
    add_outer(gap, gap[1 : len(slopes) + 1], slopes)
    gap[0] = np.log(share)
    gap += larger
    return gap
