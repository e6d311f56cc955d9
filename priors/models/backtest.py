"""The record of backlog forecasts made at past dates, and what it says about how far items move together."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.models.counts import Count

USUAL_SPREAD = 0.35
"""For a log with no past to learn from."""
_SPREADS = np.geomspace(0.01, 1.5, 40)
_LIKELY_SPREAD = 0.16
"""The median of a lognormal prior on the spread."""
_ALLOWANCE = 1.1
"""The errors to come are larger than those past, whose cuts overlap and so vary less."""
_OUTLIERS, _OUTLIER_SPREAD = 0.08, 3.0
_WEIGHT_OF_NEXT_HORIZON = 0.3


@dataclass(frozen=True, eq=False)
class Backtest(Count):
    """A row for each past cut and horizon: the forecast of the number done, and the number that were."""

    cut: Floats
    horizon: Floats
    actual: Floats

    @classmethod
    def empty(cls) -> Backtest:
        return cls(*(np.empty(0) for _ in fields(cls)))

    def spread(self, horizon: Floats) -> Floats:
        """Of the factor that all items' hazards share, for forecasts that look this far ahead."""
        if not len(self.cut):
            return np.full(np.shape(horizon), USUAL_SPREAD)
        return np.interp(np.log(np.maximum(horizon, 1e-300)), np.log(self._horizons), self._spreads)

    def ranges(self) -> tuple[Floats, Floats]:
        """Each row's 80% range, calibrated on the other cuts alone."""
        spread = np.array([self._fit(h, self.cut != cut) for cut, h in zip(self.cut, self.horizon, strict=True)])
        return self.quantile(0.1, spread), self.quantile(0.9, spread)

    @cached_property
    def _horizons(self) -> Floats:
        return np.unique(self.horizon)

    @cached_property
    def _spreads(self) -> Floats:
        return np.array([self._fit(horizon, np.ones(len(self.cut), bool)) for horizon in self._horizons])

    @cached_property
    def _log_likelihood(self) -> Floats:
        """As an array [spread, row]. A share of far wider errors keeps one bulk closure from setting every range."""
        usual, wide = (
            self.below(self.actual + 1, spread) - self.below(self.actual, spread)
            for spread in (_SPREADS[:, None], _OUTLIER_SPREAD * _SPREADS[:, None])
        )
        return np.log((1 - _OUTLIERS) * usual + _OUTLIERS * wide + 0.01 / (self.open + 1))

    def _fit(self, horizon: float, rows: Bools) -> float:
        """The root of the posterior mean square."""
        steps = np.abs(np.searchsorted(self._horizons, self.horizon) - np.searchsorted(self._horizons, horizon))
        logs = self._log_likelihood @ (rows * _WEIGHT_OF_NEXT_HORIZON**steps)
        logs -= 0.5 * np.log(_SPREADS / _LIKELY_SPREAD) ** 2
        return _ALLOWANCE * float(np.sqrt(np.average(_SPREADS**2, weights=np.exp(logs - logs.max()))))
