"""A batch in the standardised form that the likelihood reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.fitting.blocks import Block, Chunk
from baserate.priors.fitting.grids import cell_means, gauss_points

_LONG_BLOCK = 2000
FINE_CELLS = 64
WIDE_CELLS = 16


@dataclass(eq=False)
class StandardSample:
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

    @cached_property
    def is_long(self) -> Bools:
        """[block, group]: where there are enough single values to be worth condensing."""
        return np.array([(block.counts > _LONG_BLOCK) & (len(block.values) == 1) for block in self.blocks])

    @cached_property
    def condensed(self) -> StandardSample:
        """With a few thousand rows in place of each long block, which give its likelihood to about ten digits."""
        return self._on_grid(self, FINE_CELLS)

    @cached_property
    def condensed_widely(self) -> StandardSample:
        """The same with wider cells, to check `condensed` against."""
        return self._on_grid(self.condensed, WIDE_CELLS)

    @cached_property
    def coarse(self) -> StandardSample:
        """A copy of a few hundred rows, whose maximum is near that of the rows themselves."""
        cells_per_unit = np.clip(np.sqrt(self.rows) / 4, 8, 128)
        return self.remade(lambda block: cell_means(block, cells_per_unit))

    def _on_grid(self, rows: StandardSample, cells_per_unit: int) -> StandardSample:
        exact, interval, running, entry = map(gauss_points, rows.blocks, [cells_per_unit] * 4, self.is_long)
        return replace(self, exact=exact, interval=interval, running=running, entry=entry)

    def log_exposure(self, slope: Floats) -> Floats:
        """log of the sum of exp(slope y) - exp(slope entry), per finished item: the best log scale for that slope."""
        top = slope * self.highest

        def grown(chunk: Chunk) -> Floats:
            return np.exp(np.minimum(chunk.each(slope) * chunk.values[0] - chunk.each(top), 1.0))

        reached = self.points.total(grown) + self.running.total(grown)
        return top + np.log(np.maximum(reached - self.entry.total(grown), 1e-9 * reached) / self.finished)

    def without_running(self) -> StandardSample:
        nothing = Block(np.empty((1, 0)), None, np.zeros_like(self.running.counts))
        return replace(self, running=nothing, entry=nothing)

    def take(self, groups: Ints) -> StandardSample:
        if len(groups) == len(self) and (groups == np.arange(len(self))).all():
            return self
        return self.remade(lambda block: block.take(groups), groups)

    def remade(self, change: Callable[[Block], Block], groups: Ints | slice = slice(None)) -> StandardSample:
        exact, interval, running, entry = map(change, self.blocks)
        of_groups = self.centre, self.spread, self.finished, self.lowest, self.log_jacobian
        return StandardSample(exact, interval, running, entry, *(column[groups] for column in of_groups))
