"""Observations sorted by group and by kind of row, and their standardised form that the likelihood reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.blocks import Block, Chunk
from baserate.priors.groups import Groups
from baserate.priors.observations import Observations

# Below this width, in standard deviations, density times width is more exact than a difference of probabilities.
_NARROW = 1e-4


@dataclass(eq=False)
class Batch:
    """The rows of many groups. An interval has two columns; rows that say nothing, such as entry at 0, are absent."""

    exact: Block
    interval: Block
    running: Block
    entry: Block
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

        is_exact = lower == upper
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
        return Batch(*(block.tally() for block in self.blocks))

    def take(self, groups: Ints) -> Batch:
        return Batch(*(block.take(groups) for block in self.blocks))

    def sample(self, logarithmic: bool) -> Sample:
        """Standardised once for all the families that work on this axis."""
        if logarithmic not in self._samples:
            self._samples[logarithmic] = _standardise(self, logarithmic)
        return self._samples[logarithmic]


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
        """The furthest that any item of each group is known to have come."""
        reached = [block.reduce(np.maximum, block.values[0], 0.0) for block in self.blocks[:3] if len(block)]
        return np.maximum.reduce(reached)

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
        return self.remade(lambda block: block.take(groups), groups)

    def remade(self, change: Callable[[Block], Block], groups: Ints | slice = slice(None)) -> Sample:
        exact, interval, running, entry = map(change, self.blocks)
        of_groups = (column[groups] for column in (self.centre, self.spread, self.finished, self.log_jacobian))
        return Sample(exact, interval, running, entry, *of_groups)


def _unless_all(column: Floats, usual: float) -> Floats | None:
    is_usual = column[0] == usual and (column.strides == (0,) or (column == usual).all())
    return None if is_usual else column


def _standardise(batch: Batch, logarithmic: bool) -> Sample:
    # The linear axis is first scaled to about 1, so that squares neither overflow nor vanish.
    middles = batch.interval.with_values(batch.interval.values.mean(axis=0, keepdims=True))
    points = batch.exact.joined(middles)
    unit = np.ones(len(batch.finished)) if logarithmic else points.reduce(np.maximum, points.values[0], 1.0)

    def on_axis(block: Block) -> Block:
        return block.with_values(np.log(block.values) if logarithmic else block.values / block.each(unit))

    points, running = on_axis(points), on_axis(batch.running)
    centre = points.total(lambda chunk: chunk.values[0]) / batch.finished
    squares = points.total(lambda chunk: (chunk.values[0] - chunk.each(centre)) ** 2)
    # Items still running widen the distribution only if they have passed the centre.
    squares += running.total(lambda chunk: np.maximum(chunk.values[0] - chunk.each(centre), 0) ** 2)
    spread = np.sqrt(squares / (batch.finished + running.size))
    spread[~(spread > 1e-15 * np.abs(centre))] = 1.0

    def standardised(block: Block) -> Block:
        if len(block):
            block.values -= block.each(centre)
            block.values /= block.each(spread)
        return block

    exact, interval, log_widths = batch.exact, standardised(on_axis(batch.interval)), 0.0
    if len(interval):
        is_narrow = interval.values[1] - interval.values[0] < _NARROW
        if is_narrow.any():
            narrow = batch.interval.where(is_narrow)
            log_widths = narrow.total(lambda chunk: np.log(chunk.values[1] - chunk.values[0]))  # type: ignore[assignment]
            exact, interval = exact.joined(middles.where(is_narrow)), interval.where(~is_narrow)
        points = on_axis(exact)
    log_jacobian = log_widths - points.size * np.log(spread * unit)
    if logarithmic:
        log_jacobian -= points.total(lambda chunk: chunk.values[0])
    blocks = standardised(points), interval, standardised(running), standardised(on_axis(batch.entry))
    return Sample(*blocks, centre * unit, spread * unit, batch.finished, log_jacobian)
