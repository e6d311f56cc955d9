"""Leaves rows out one rule at a time, and counts each under the first rule that it breaks."""

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.source import SourceError

_MOST_UNREADABLE = 0.1


class Sieve:
    def __init__(self, address: str, rows: int) -> None:
        self._address = address
        self._dropped: dict[str, int] = {}
        self._unreadable = 0
        self.kept = np.ones(rows, dtype=bool)

    def drop(self, reason: str, rows: ArrayLike) -> int:
        """Leaves out the rows marked true, and says how many of them had been kept so far."""
        leaving = self.kept & np.asarray(rows, dtype=bool)
        self.kept &= ~leaving
        count = int(leaving.sum())
        if count:
            self._dropped[reason] = self._dropped.get(reason, 0) + count
        return count

    def drop_unreadable(self, column: str, rows: ArrayLike) -> None:
        before = self.kept.sum()
        count = self.drop(f"unreadable {column}", rows)
        self._unreadable += count
        if count > _MOST_UNREADABLE * before:
            raise SourceError(
                f"{self._address}: {column!r} cannot be read in {count:,} of {before:,} rows. "
                "Open the file to see whether its format has changed."
            )

    def remaining(self, values: ArrayLike) -> np.ndarray:
        if not self.kept.any():
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self._dropped.items())
            raise SourceError(f"{self._address} has no usable rows ({reasons or 'it is empty'}). Check what it holds.")
        return np.asarray(values)[self.kept]

    def parsed(self, observations: Observations, notes: tuple[str, ...] = (), unit: str = "") -> Items:
        return Items(observations, dropped=self._dropped, unreadable=self._unreadable, notes=notes, unit=unit)
