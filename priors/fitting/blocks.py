"""Rows of one kind, in the order of their groups, with sums that do not depend on the other groups."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints

# A jet of this many rows stays in the processor's cache.
_CHUNK_ROWS = 8192


@dataclass(eq=False)
class Chunk:
    """A few thousand rows of a block. `counts[i]` of them, from `starts[i]` on, belong to the group `groups[i]`."""

    values: Floats
    weight: Floats | None
    groups: Ints
    counts: Ints
    starts: Ints

    def each(self, of_groups: Floats) -> Floats:
        """Each row's entry of an array whose last axis is the groups; one column if they all share it."""
        chosen = of_groups.take(self.groups, axis=-1)
        return chosen if len(self.groups) == 1 else chosen.repeat(self.counts, axis=-1)


@dataclass(eq=False)
class Block:
    """`values` is [column, row]; group g has the next `counts[g]` rows. No `weight` means 1 for each row."""

    values: Floats
    weight: Floats | None
    counts: Ints

    def __len__(self) -> int:
        return self.values.shape[1]

    @cached_property
    def codes(self) -> Ints:
        return np.arange(len(self.counts)).repeat(self.counts)

    @cached_property
    def starts(self) -> Ints:
        return self.counts.cumsum() - self.counts

    @cached_property
    def present(self) -> Ints:
        """The groups that have rows."""
        return self.counts.nonzero()[0]

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def size(self) -> Floats:
        """The weight of each group."""
        return self.counts.astype(float) if self.weight is None else self.reduce(np.add, self.weight, 0.0)

    def each(self, of_groups: np.ndarray) -> np.ndarray:
        """An array whose last axis is the groups, repeated to give each row its group's entry."""
        return of_groups if len(self.counts) == 1 else of_groups.repeat(self.counts, axis=-1)

    def reduce(self, operation: np.ufunc, of_rows: Floats | Ints, empty: float) -> Floats:
        """Each group's sum, minimum or maximum, and `empty` for a group with no rows."""
        if len(self.present) == len(self.counts):
            return operation.reduceat(of_rows, self.starts)
        result = np.full(len(self.counts), empty)
        if len(self):
            result[self.present] = operation.reduceat(of_rows, self.starts[self.present])
        return result

    def add_to(self, totals: Floats, terms: Callable[[Chunk], Floats]) -> Floats:
        """Adds each group's weighted sum of `terms`, [..., row], to `totals`, [..., group]."""
        for chunk in self.chunks:
            rows = terms(chunk)
            sums = np.add.reduceat(rows if chunk.weight is None else rows * chunk.weight, chunk.starts, axis=-1)
            if len(chunk.groups) == len(self.counts):
                totals += sums
            else:
                totals[..., chunk.groups] += sums
        return totals

    def total(self, terms: Callable[[Chunk], Floats]) -> Floats:
        return self.add_to(np.zeros(len(self.counts)), terms)

    def with_values(self, values: Floats) -> Block:
        return Block(values, self.weight, self.counts)

    def where(self, keep: Bools) -> Block:
        rows = keep.nonzero()[0]
        before = rows.searchsorted(self.starts)
        return self._at(rows, rows.searchsorted(self.starts + self.counts) - before)

    def take(self, groups: Ints) -> Block:
        """The chosen groups, which may repeat."""
        counts = self.counts[groups]
        if not len(self):
            return Block(self.values, None, counts)
        shifts = self.starts[groups] - (counts.cumsum() - counts)
        return self._at(np.arange(counts.sum()) + shifts.repeat(counts), counts)

    def joined(self, other: Block) -> Block:
        """One block that has, in each group, these rows and then the other's."""
        if not len(other) or not len(self):
            return self if len(self) else other
        both = Block(np.hstack([self.values, other.values]), np.hstack([self.weights, other.weights]), self.counts)
        order = np.hstack([self.codes, other.codes]).argsort(kind="stable")
        return both._at(order, self.counts + other.counts)

    def tally(self) -> Block:
        """The rows of each group in order, with equal ones merged and their weights summed."""
        if not len(self):
            return self
        ordered = self._sorted()
        is_new = np.append(True, (ordered.values[:, 1:] != ordered.values[:, :-1]).any(axis=0))
        is_new[self.starts[self.present]] = True
        if is_new.all():
            return ordered
        merged = ordered.where(is_new)
        return Block(merged.values, np.add.reduceat(ordered.weights, is_new.nonzero()[0]), merged.counts)

    def _sorted(self) -> Block:
        if self.weight is None and len(self.values) == len(self.counts) == 1:
            # Sorting the values themselves is several times quicker than finding their order.
            return self.with_values(np.sort(self.values))
        # Equal intervals share this key and unequal ones hardly ever do; one sort costs far less than a lexsort.
        key = self.values[0] if len(self.values) == 1 else self.values[0] + self.values[1] / np.pi
        falls = key[1:] < key[:-1]
        falls[self.starts[self.present[1:]] - 1] = False
        if not falls.any():
            return self
        order = key.argsort(kind=None if self.weight is None else "stable")
        if len(self.counts) > 1:
            order = order[self.codes.astype(np.min_scalar_type(len(self.counts)))[order].argsort(kind="stable")]
        return self._at(order, self.counts)

    def _at(self, rows: Ints, counts: Ints) -> Block:
        return Block(self.values.take(rows, axis=1), None if self.weight is None else self.weight.take(rows), counts)

    @cached_property
    def chunks(self) -> list[Chunk]:
        """A long group is cut at fixed distances from its own start, so its sum is the same in any batch."""
        if not len(self):
            return []
        groups = self.present
        if len(self) <= _CHUNK_ROWS:
            return [Chunk(self.values, self.weight, groups, self.counts[groups], self.starts[groups])]
        pieces = -(-self.counts // _CHUNK_ROWS)
        groups = np.arange(len(pieces)).repeat(pieces)
        starts = self.starts[groups] + _CHUNK_ROWS * (np.arange(len(groups)) - (pieces.cumsum() - pieces)[groups])
        edges = np.append(starts, len(self))
        counts = np.diff(edges)
        cuts = [0, *(np.diff(starts // _CHUNK_ROWS).nonzero()[0] + 1).tolist(), len(starts)]
        chunks = []
        for first, end in pairwise(cuts):
            rows, own = slice(edges[first], edges[end]), slice(first, end)
            weight = None if self.weight is None else self.weight[rows]
            chunks.append(Chunk(self.values[:, rows], weight, groups[own], counts[own], starts[own] - starts[first]))
        return chunks
