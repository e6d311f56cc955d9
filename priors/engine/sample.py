"""A batch in the standardised form that the likelihood reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.engine.blocks import Block, Chunk

if TYPE_CHECKING:
    from baserate.priors.engine.batch import Batch

# An interval narrower than this, in standard deviations, is an exact value: rounding would spoil its width.
_NARROW = 1e-9


@dataclass(eq=False)
class Sample:
    """A batch as y = (x - centre) / spread, or the same of log x, so that no fit depends on the unit."""

    exact: Block
    interval: Block
    running: Block
    entry: Block
    centre: Floats
    spread: Floats
    finished: Floats
    lowest: Floats
    """The smallest x of the exact rows and the intervals' upper bounds."""
    log_jacobian: Floats
    """What turns the log-likelihood of y into that of x."""

    def __len__(self) -> int:
        return len(self.centre)

    @property
    def blocks(self) -> tuple[Block, Block, Block, Block]:
        return self.exact, self.interval, self.running, self.entry

    @cached_property
    def rows(self) -> Ints:
        return self.exact.counts + self.interval.counts + self.running.counts

    @cached_property
    def highest(self) -> Floats:
        """The furthest that any item of each group is known to have come, and at least 0."""
        reached = [block.reduce(np.maximum, block.values[0], 0.0) for block in self.blocks[:3] if len(block)]
        return np.maximum.reduce(reached, initial=0.0)

    @cached_property
    def running_share(self) -> Floats:
        return self.running.size / (self.running.size + self.finished)

    @cached_property
    def points(self) -> Block:
        """One typical y for each finished row."""
        lower, upper = self.interval.values
        return self.exact.joined(self.interval.with_values(np.maximum((lower + upper) / 2, upper - 1)[None]))

    def log_exposure(self, slope: Floats) -> Floats:
        """log of the sum of exp(slope y) - exp(slope entry) for each finished item: a constant hazard's best scale."""
        top = slope * self.highest

        def grown(chunk: Chunk) -> Floats:
            return np.exp(np.minimum(chunk.each(slope) * chunk.values[0] - chunk.each(top), 1.0))

        reached = self.points.total(grown) + self.running.total(grown)
        return top + np.log(np.maximum(reached - self.entry.total(grown), 1e-9 * reached) / self.finished)

    def without_running(self) -> Sample:
        nothing = Block(np.empty((1, 0)), None, np.zeros_like(self.running.counts))
        return replace(self, running=nothing, entry=nothing)

    def take(self, groups: Ints) -> Sample:
        if len(groups) == len(self) and (groups == np.arange(len(self))).all():
            return self
        return self.remade(lambda block: block.take(groups), groups)

    def remade(self, change: Callable[[Block], Block], groups: Ints | slice = slice(None)) -> Sample:
        exact, interval, running, entry = map(change, self.blocks)
        of_groups = self.centre, self.spread, self.finished, self.lowest, self.log_jacobian
        return Sample(exact, interval, running, entry, *(column[groups] for column in of_groups))


def standardise(batch: Batch, logarithmic: bool) -> Sample:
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
    return Sample(exact, interval, running, entry, centre * unit, spread * unit, batch.finished, lowest, log_jacobian)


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
