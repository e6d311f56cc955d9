"""Observations sorted by group and by kind of row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.engine.blocks import Block
from baserate.priors.engine.sample import Sample, standardise
from baserate.priors.groups import Groups
from baserate.priors.observations import Observations

_MANY_ROWS = 200


@dataclass(eq=False)
class Batch:
    """The rows of many groups. An interval has two columns; rows that say nothing, such as entry at 0, are absent."""

    exact: Block
    interval: Block
    running: Block
    entry: Block
    is_tallied: bool = False
    _samples: dict[bool, Sample] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, data: Observations, groups: Groups | None = None) -> Batch:
        counts = np.array([len(data)])
        lower, upper, weight, entry = data.lower, data.upper, _unless_all(data.weight, 1), _unless_all(data.entry, 0)
        if groups is not None:
            counts = np.bincount(groups.codes, minlength=len(groups.names))
            order = groups.order()
            lower, upper = lower[order], upper[order]
            weight, entry = (None if column is None else column[order] for column in (weight, entry))
        nothing = Block(np.empty((1, 0)), None, np.zeros_like(counts))

        def rows(keep: np.ndarray, *columns: Floats) -> Block:
            keep = keep if weight is None else keep & (weight > 0)
            if not keep.any():
                return nothing.with_values(np.empty((len(columns), 0)))
            block = Block(columns[0][None] if len(columns) == 1 else np.array(columns), weight, counts)
            return block if keep.all() else block.where(keep)

        is_exact = np.ones(len(lower), bool) if lower is upper else lower == upper
        entered = nothing if entry is None else rows(entry > 0, entry)
        if is_exact.all():
            return cls(rows(is_exact, lower), nothing.with_values(np.empty((2, 0))), nothing, entered)
        is_running = upper == np.inf
        interval = rows(~(is_exact | is_running), lower, upper)
        return cls(rows(is_exact, lower), interval, rows(is_running & (lower > 0), lower), entered)

    @property
    def blocks(self) -> tuple[Block, Block, Block, Block]:
        return self.exact, self.interval, self.running, self.entry

    @cached_property
    def finished(self) -> Floats:
        """The weight of each group's finished rows."""
        return self.exact.size + self.interval.size

    @cached_property
    def extremes(self) -> tuple[Floats, Floats, Bools]:
        """Each group's highest lower bound, its lowest upper bound, and whether all its rows are the same."""
        exact, interval, running, _ = self.blocks
        highest = exact.reduce(np.maximum, exact.values[0], 0.0)
        lowest = exact.reduce(np.minimum, exact.values[0], np.inf)
        is_constant = (highest == lowest) & (interval.counts == 0)
        if len(interval):
            most = [interval.reduce(np.maximum, bound, 0.0) for bound in interval.values]
            least = [interval.reduce(np.minimum, bound, np.inf) for bound in interval.values]
            is_constant |= (most[0] == least[0]) & (most[1] == least[1]) & (exact.counts == 0)
            highest, lowest = np.maximum(highest, most[0]), np.minimum(lowest, least[1])
        highest = np.maximum(highest, running.reduce(np.maximum, running.values[0], 0.0))
        return highest, lowest, is_constant & (running.counts == 0)

    @cached_property
    def tally(self) -> Batch:
        """With equal rows merged."""
        if self.is_tallied:
            return self
        return Batch(self.exact.tally(), self.interval.tally(), self.running.tally(), self.entry.tally(), True)

    def condensed(self, two_points: Callable[[Block], tuple[Floats, Floats]]) -> Batch:
        """With two rows in place of the exact rows of each group that has many."""
        exact, is_long = self.exact, self.exact.counts > _MANY_ROWS
        if not is_long.any():
            return self
        values = np.array(two_points(exact)).T[is_long].reshape(1, -1)
        pairs = Block(values, (exact.size[is_long] / 2).repeat(2), 2 * is_long)
        return replace(self, exact=pairs if is_long.all() else pairs.joined(exact.where(exact.each(~is_long))))

    def sample(self, logarithmic: bool) -> Sample:
        """Standardised once for all the families that work on this axis."""
        if logarithmic not in self._samples:
            self._samples[logarithmic] = standardise(self, logarithmic)
        return self._samples[logarithmic]


def _unless_all(column: Floats, usual: float) -> Floats | None:
    is_usual = column[0] == usual and (column.strides == (0,) or (column == usual).all())
    return None if is_usual else column
