"""Boosted trees as a table of leaves, evaluated with NumPy alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from baserate.priors.arrays import Floats, Ints

_CODES = np.arange(64, dtype=np.uint64)
_STEP = 2.0**-18
"""Multiples of this add up exactly in 32 bits, so a sum is the same however BLAS orders it."""


@dataclass(frozen=True, eq=False)
class Leaves:
    """The leaves of all trees. The last input is the stage of an item's life; the others describe the item."""

    values: Floats
    accepts: tuple[NDArray[np.uint64], ...]
    """For each input, a number for each leaf. Bit c is set where the way to the leaf lets the code c through."""

    @cached_property
    def _open_to(self) -> NDArray[np.uint8]:
        """An array [input, code, byte] with a bit for each leaf."""
        return np.packbits((np.array(self.accepts)[:, None, :] >> _CODES[:, None] & 1).astype(np.uint8), axis=-1)

    def sums(self, inputs: Sequence[Ints], stages: int) -> Floats:
        """An array [item, stage] of the trees' sums.

        No tree is walked. As in QuickScorer (Lucchese et al. 2015), each input strikes out the leaves that it rules
        out, and one matrix product then adds up those that are left, for all stages at once.
        """
        reached = self._open_to[0].take(inputs[0], axis=0)
        for table, codes in zip(self._open_to[1:-1], inputs[1:], strict=True):
            reached &= table.take(codes, axis=0)
        by_stage = (self.accepts[-1][:, None] >> _CODES[:stages] & 1) * (np.round(self.values / _STEP) * _STEP)[:, None]
        flags = np.unpackbits(reached, axis=1, count=len(self.values))
        return (flags.astype(np.float32) @ by_stage.astype(np.float32)).astype(np.float64)
