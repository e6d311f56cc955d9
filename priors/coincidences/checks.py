"""Checks of input that the models share."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError


class RowError(InputError):
    """One row cannot be used. Whoever read it from a file can turn `row` into a line of that file."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(row, fault)
        self.row, self.fault = row, fault

    def __str__(self) -> str:
        return f"At index {self.row}: {self.fault}"


def numbers(given: ArrayLike, what: str) -> Floats:
    try:
        return np.asarray(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"The {what} must be numbers.") from None


def require(good: Bools, values: Floats, rule: str) -> None:
    """Refuses the first value that breaks the rule, a clause such as "the flips must be a whole number"."""
    if not good.all():
        row = int(good.argmin())
        value = np.broadcast_to(values, good.shape).flat[row]
        fault = f"{rule}, but it is missing." if math.isnan(value) else f"{rule}, not {value:.12g}."
        raise RowError(row, fault) if good.ndim else InputError(fault[0].upper() + fault[1:])


def beta_parameters(given: Sequence[float], what: str) -> tuple[float, float]:
    if len(given) != 2 or not all(1e-9 <= value <= 1e9 for value in given):
        raise InputError(f"The Beta prior on {what} takes two numbers from 1e-9 to 1e9, such as 1,1 for a uniform one.")
    return float(given[0]), float(given[1])
