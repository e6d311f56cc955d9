"""Observations sorted by group and by kind of row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations
from baserate.priors.fitting.blocks import Block, Chunk
from baserate.priors.fitting.sample import StandardSample

_MANY_ROWS = 200
# An interval narrower than this, in standard deviations, is an exact value: rounding would spoil its width.
_NARROW = 1e-9


@dataclass(eq=False)
class Batch:
    """The rows of many groups. An interval has two columns; rows that say nothing, such as entry at 0, are absent."""

    exact: Block
    interval: Block
    running: Block
    entry: Block
    is_tallied: bool = False
    _samples: dict[bool, StandardSample] = field(default_factory=dict, init=False, repr=False)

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
        """This batch with the equal rows of each group merged into one."""
        if self.is_tallied:
            return self
        return Batch(self.exact.tally(), self.interval.tally(), self.running.tally(), self.entry.tally(), True)

    def summarised(self, two_points: Callable[[Block], tuple[Floats, Floats]]) -> Batch:
        """This batch with two rows in place of the exact rows of each group that has many."""
        exact, is_long = self.exact, self.exact.counts > _MANY_ROWS
        if not is_long.any():
            return self
        values = np.array(two_points(exact)).T[is_long].reshape(1, -1)
        pairs = Block(values, (exact.size[is_long] / 2).repeat(2), 2 * is_long)
        return replace(self, exact=pairs if is_long.all() else pairs.joined(exact.where(exact.each(~is_long))))

    def sample(self, logarithmic: bool) -> StandardSample:
        """The rows standardised, as logs or as they are. The result is kept for the next family that asks."""
        if logarithmic not in self._samples:
            self._samples[logarithmic] = _standardise(self, logarithmic)
        return self._samples[logarithmic]


def _unless_all(column: Floats, usual: float) -> Floats | None:
    is_usual = column[0] == usual and (column.strides == (0,) or (column == usual).all())
    return None if is_usual else column


def _standardise(batch: Batch, logarithmic: bool) -> StandardSample:
    highest, lowest, _ = batch.extremes
    # The linear axis is first scaled to about 1, so that squares neither overflow nor vanish.
    unit = np.ones(len(highest)) if logarithmic else highest

    def on_axis(block: Block) -> Block:
        if not len(block):
            return block
        return block.with_values(np.log(block.values) if logarithmic else block.values / block.each(unit))

    exact, interval, running, entry = map(on_axis, batch.blocks)
    centre, spread = _frame(exact, on_axis(_informative(batch)), running)
    log_jacobian = np.zeros(len(unit))
    if len(interval) and (is_narrow := interval.values[1] - interval.values[0] < _NARROW * interval.each(spread)).any():
        narrow = batch.interval.where(is_narrow)
        log_jacobian += narrow.total(lambda chunk: np.log(chunk.values[1] - chunk.values[0]))
        exact, interval = exact.joined(on_axis(narrow.with_values(narrow.values[1:]))), interval.where(~is_narrow)
    log_jacobian -= exact.size * np.log(spread * unit)
    if logarithmic:
        log_jacobian -= exact.total(lambda chunk: chunk.values[0])
    for block in filter(len, (exact, interval, running, entry)):
        block.values -= block.each(centre)
        block.values *= block.each(1 / spread)
    return StandardSample(
        exact, interval, running, entry, centre * unit, spread * unit, batch.finished, lowest, log_jacobian
    )


def _informative(batch: Batch) -> Block:
    """The intervals, cut back where they reach far past all other rows, as a bound of 0 or of 999999 does."""
    if not len(batch.interval):
        return batch.interval
    low, high = batch.interval.each(np.sort(batch.extremes[:2], axis=0) * [[0.5], [2]])
    lower, upper = batch.interval.values
    upper = np.minimum(upper, high)
    return batch.interval.with_values(
        np.array([np.maximum(lower, np.minimum(np.maximum(low, upper / 5), upper)), upper])
    )


def _frame(exact: Block, interval: Block, running: Block) -> tuple[Floats, Floats]:
    """The mean of the finished rows, and the deviation about it of those and the running rows that have passed it."""
    size = exact.size + interval.size
    centre = (exact.total(lambda chunk: chunk.values[0]) + interval.total(lambda chunk: chunk.values.mean(0))) / size

    def of_intervals(chunk: Chunk) -> Floats:
        lower, upper = chunk.values - chunk.each(centre)
        return (lower * lower + lower * upper + upper * upper) / 3

    def of_running(chunk: Chunk) -> Floats:
        beyond = np.maximum(chunk.values[0] - chunk.each(centre), 0)
        return np.array([beyond * beyond, beyond > 0])

    squares, passed = running.add_to(np.zeros((2, len(size))), of_running)
    squares += exact.total(lambda chunk: (chunk.values[0] - chunk.each(centre)) ** 2) + interval.total(of_intervals)
    spread = np.sqrt(squares / (size + passed))
    return centre, np.where(spread > 1e-15 * np.abs(centre), spread, 1.0)
