"""A ledger for a source of known format, where unreadable rows mean that the format has changed."""

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.readers.ledger import Ledger
from baserate.sources.source import SourceError

_MOST_UNREADABLE = 0.1


class Sieve:
    """The rows of one document that are still kept, as rules leave some out."""

    def __init__(self, address: str, rows: int) -> None:
        self._address, self._ledger = address, Ledger()
        self.kept = np.ones(rows, dtype=bool)

    def drop(self, reason: str, rows: ArrayLike) -> None:
        self._ledger.drop(self.kept, np.asarray(rows, dtype=bool), reason)

    def drop_unreadable(self, column: str, rows: ArrayLike) -> None:
        before = self.kept.sum()
        self._ledger.drop(self.kept, np.asarray(rows, dtype=bool), f"unreadable {column}", str)
        if (count := before - self.kept.sum()) > _MOST_UNREADABLE * before:
            raise SourceError(
                f"{self._address}: {column!r} cannot be read in {count:,} of {before:,} rows. "
                "Open the file to see whether its format has changed."
            )

    def remaining(self, values: ArrayLike) -> np.ndarray:
        if not self.kept.any():
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self._ledger.dropped.items())
            raise SourceError(f"{self._address} has no usable rows ({reasons or 'it is empty'}). Check what it holds.")
        return np.asarray(values)[self.kept]

    def parsed(self, observations: Observations, notes: tuple[str, ...] = (), unit: str = "") -> Items:
        dropped, unreadable = dict(self._ledger.dropped), self._ledger.unreadable
        return Items(observations, dropped=dropped, unreadable=unreadable, notes=notes, unit=unit)
