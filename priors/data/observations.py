"""One type for exact, censored, binned, weighted and late-entry rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.errors import InputError

_FEW_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows of (lower, upper, weight, entry): a total in [lower, upper], seen only because it passed entry.

    Exact rows have lower == upper; rows still running have upper == inf. `from_values` and `from_intervals` check
    their input, and every method keeps it valid.
    """

    lower: Floats
    upper: Floats
    weight: Floats
    entry: Floats
    population: bool = False
    """The weights are shares of a whole population, such as a life table's radix, so there is no sampling error."""
    zeros: int = field(default=0, repr=False)
    """How many totals were given as 0 and are kept as "below the smallest step"."""
    unseen: Bools | None = field(default=None, repr=False)
    """The censored rows that stand in for items which an export left out. They are fitted, but never counted."""

    @classmethod
    def from_values(
        cls,
        values: ArrayLike,
        event: ArrayLike | None = None,
        *,
        entry: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        resolution: float = 0.0,
        population: bool = False,
    ) -> Observations:
        """Observations from totals, of which some may be only amounts so far.

        Args:
            values: Each item's total, or its amount so far where `event` is false.
            event: Whether each item has finished. By default, all have.
            entry: How far each item had come when it was first watched. Items that ended sooner were never seen.
            weight: How many items each row stands for.
            resolution: The step to which the totals were rounded; 0 if they are exact.
            population: Whether the rows are a whole population, which has no sampling error.

        >>> data = Observations.from_values([3, 5, 8], [True, True, False], resolution=1)
        >>> data.lower.tolist(), data.upper.tolist()
        ([2.5, 4.5, 8.0], [3.5, 5.5, inf])
        """
        lower = upper = amounts(values, "value")
        if not 0 <= resolution < np.inf:
            raise InputError(f"The resolution must be 0 or a positive number, not {resolution}.")
        if resolution:
            lower, upper = np.maximum(lower - resolution / 2, 0), upper + resolution / 2
        if event is not None:
            finished = _flags(event, len(lower))
            lower = np.where(finished, lower, amounts(values, "value")) if resolution else lower
            upper = np.where(finished, upper, np.inf)
        return _assemble(lower, upper, weight, entry, population)

    @classmethod
    def from_intervals(
        cls,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        entry: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        population: bool = False,
    ) -> Observations:
        """Observations from totals that are known to lie between two bounds.

        Args:
            lower: The least that each total can be.
            upper: The most that it can be. inf or NaN means that the item is still running.
            entry: How far each item had come when it was first watched. Items that ended sooner were never seen.
            weight: How many items each row stands for.
            population: Whether the rows are a whole population, which has no sampling error.

        >>> data = Observations.from_intervals([0, 10, 20], [10, 20, np.inf], weight=[50, 30, 5])
        >>> data.n, data.n_censored
        (85.0, 5.0)
        """
        low = amounts(lower, "lower bound")
        high = _numbers(upper, "upper bound", len(low))
        high[np.isnan(high)] = np.inf
        _refuse(high < low, high, "upper bound", "is below its lower bound", "Swap or correct the bounds")
        return _assemble(low, high, weight, entry, population)

    def __post_init__(self) -> None:
        for column in (self.lower, self.upper, self.weight, self.entry):
            column.flags.writeable = False

    def __len__(self) -> int:
        return len(self.lower)

    @cached_property
    def censored(self) -> Bools:
        """Which rows are still running."""
        return np.isinf(self.upper)

    @property
    def lasted(self) -> Floats:
        """Each row's total, or its amount so far. For a total that is known only within bounds, their middle."""
        return np.where(self.censored, self.lower, (self.lower + self.upper) / 2)

    @cached_property
    def n(self) -> float:
        """The number of items: the sum of the weights, without the stand-ins'."""
        return self.mass if self.unseen is None else float(self.weight[~self.unseen].sum())

    @cached_property
    def mass(self) -> float:
        return float(self.weight.sum())

    @property
    def n_censored(self) -> float:
        return float(self.weight[self.censored if self.unseen is None else self.censored & ~self.unseen].sum())

    def take(self, rows: Ints | Bools | slice) -> Observations:
        """The chosen rows."""
        columns = self.lower[rows], self.upper[rows], self.weight[rows], self.entry[rows]
        return Observations(*columns, self.population, unseen=None if self.unseen is None else self.unseen[rows])

    def tally(self) -> Observations:
        """Equal rows merged into one with their summed weight, in a fixed order, without the rows of weight 0."""
        order = self._order()
        rows = self.take(order[self.weight[order] > 0])
        is_new = np.ones(len(rows), dtype=bool)
        is_new[1:] = np.any([column[1:] != column[:-1] for column in (rows.lower, rows.upper, rows.entry)], axis=0)
        if rows.unseen is not None:
            is_new[1:] |= rows.unseen[1:] != rows.unseen[:-1]
        firsts = np.flatnonzero(is_new)
        return replace(rows.take(firsts), weight=np.add.reduceat(rows.weight, firsts), zeros=self.zeros)

    def _order(self) -> Ints:
        """By lower bound, upper bound, entry and weight. Only ties that differ need the slow sort on several keys."""
        others = [*([] if self.unseen is None else [self.unseen]), self.weight, self.entry, self.upper]
        if len(self) < _FEW_ROWS:
            return np.lexsort((*others, self.lower))
        order = self.lower.argsort()
        lower = self.lower[order]
        is_tie, differs = lower[1:] == lower[:-1], np.zeros(len(self) - 1, bool)
        for column in others:
            if column.min() < column.max():
                ordered = column[order]
                differs |= ordered[1:] != ordered[:-1]
        run = np.cumulative_sum(~is_tie, include_initial=True)
        places = np.flatnonzero(np.bincount(run[1:][is_tie & differs], minlength=run[-1] + 1)[run])
        rows = np.sort(order[places])
        order[places] = rows[np.lexsort([column[rows] for column in (*others, self.lower)])]
        return order


def concatenate(parts: list[Observations]) -> Observations:
    """The rows of all parts, in order."""
    lower, upper, weight, entry = (
        np.concatenate([getattr(part, column) for part in parts]) for column in ("lower", "upper", "weight", "entry")
    )
    unseen = None
    if any(part.unseen is not None for part in parts):
        unseen = np.concatenate([np.zeros(len(part), bool) if part.unseen is None else part.unseen for part in parts])
    return Observations(lower, upper, weight, entry, parts[0].population, sum(part.zeros for part in parts), unseen)


def _assemble(
    lower: Floats, upper: Floats, weight: ArrayLike | None, entry: ArrayLike | None, population: bool
) -> Observations:
    rows = len(lower)
    if rows == 0:
        raise InputError("There are no rows. Give at least one value.")
    # Absent columns are views of one number, so that a plain sample costs no more memory than its values.
    weights = np.broadcast_to(1.0, rows) if weight is None else amounts(weight, "weight", rows)
    if weight is not None and not weights.any():
        raise InputError("Every weight is 0. Give at least one row a positive weight.")
    zeros = 0
    if upper.min() == 0:
        is_zero = upper == 0
        zeros = int(is_zero.sum())
        upper = np.where(is_zero, _smallest_step(lower, upper), upper)
    entries = np.broadcast_to(0.0, rows) if entry is None else amounts(entry, "entry", rows)
    if entry is not None:
        too_late = (entries > lower) & ((entries >= upper) | np.isinf(upper))
        _refuse(too_late, entries, "entry", "is after that row's value", "Correct or remove the row")
        lower = np.maximum(lower, entries)
    return Observations(lower, upper, weights, entries, population, zeros)


def _smallest_step(lower: Floats, upper: Floats) -> float:
    bounds = np.concatenate([lower, upper])
    positive = bounds[(bounds > 0) & np.isfinite(bounds)]
    if not len(positive):
        raise InputError("Every value is 0. Measure in a finer unit, or check that this is the right column.")
    return float(positive.min())


def _numbers(given: ArrayLike, what: str, rows: int | None) -> Floats:
    if np.asarray(given).dtype.kind in "mM":
        raise InputError(f"Each {what} must be a number, not a date or time span. Divide by a unit, such as one hour.")
    try:
        numbers = np.array(given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"Each {what} must be a number: {error}.") from None
    if numbers.ndim != 1:
        raise InputError(f"Give one {what} per row, not an array of shape {numbers.shape}.")
    if rows is not None and len(numbers) != rows:
        if np.ndim(given) == 0:
            return np.full(rows, numbers[0])
        raise InputError(f"Give one {what} per row: there are {len(numbers):,} for {rows:,} rows.")
    return numbers


def amounts(given: ArrayLike, what: str, rows: int | None = None) -> Floats:
    numbers = _numbers(given, what, rows)
    if len(numbers) and not (numbers.min() >= 0 and numbers.max() < np.inf):
        _refuse(np.isnan(numbers), numbers, what, "is missing (NaN)", "Fill in or remove such rows")
        _refuse(numbers < 0, numbers, what, "is negative", "Correct or remove such rows")
        _refuse(np.isinf(numbers), numbers, what, "is infinite", "For a running item give the amount so far")
    return numbers


def _flags(given: ArrayLike, rows: int) -> Bools:
    flags = np.asarray(given)
    if flags.dtype == bool and flags.shape == (rows,):
        return flags
    numbers = _numbers(given, "event flag", rows)
    _refuse(
        (numbers != 0) & (numbers != 1), numbers, "event flag", "is not 0 or 1", "Use 1 for finished, 0 for running"
    )
    return numbers == 1


def _refuse(bad: Bools, numbers: Floats, what: str, fault: str, advice: str) -> None:
    if bad.any():
        first, count = int(bad.argmax()), int(bad.sum())
        others = f" ({count:,} rows in all)" if count > 1 else ""
        raise InputError(f"The {what} at index {first}, {numbers[first]:g}, {fault}{others}. {advice}.")
