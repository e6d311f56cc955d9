"""What a small group borrows from all rows together: their shape, moved towards its own typical size."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import Curve


@dataclass(frozen=True)
class Pool:
    """A random-effects model of log totals, with the variances of a one-way analysis of variance."""

    served: Curve
    smooth: Curve
    """The families alone. A group's likeness to the pool is judged on this, since `served` has a spike at each row."""
    mean: float = 0.0
    variance: float = 0.0
    within: float = 0.0
    between: float = 0.0

    @classmethod
    def of(cls, served: Curve, smooth: Curve, data: Observations, codes: Ints) -> Pool:
        weights = np.bincount(codes, data.weight)
        groups = np.count_nonzero(weights)
        # A mean log total is biased by late entry, and does not exist where some never end.
        if not 1 < groups < data.mass or served.endless or data.entry.any():
            return cls(served, smooth)
        logs = _log_totals(data, served)
        mean = float(data.weight @ logs / data.mass)
        squares = float(data.weight @ (logs - mean) ** 2)
        explained = (np.bincount(codes, data.weight * (logs - mean))[weights > 0] ** 2 / weights[weights > 0]).sum()
        within = max(squares - explained, 1e-4 * squares) / (data.mass - groups)
        between = (explained - (groups - 1) * within) / (data.mass - weights @ weights / data.mass)
        return cls(served, smooth, mean, squares / data.mass, within, max(between, 0.0))

    def trust(self, items: float) -> float:
        """How far a group of so many items is moved from the pool's typical size to its own."""
        return self.between / (self.between + self.within / items) if self.between else 0.0

    def offer(self, data: Observations) -> tuple[Curve, float]:
        """The curve for a group, and its score: the log-likelihood less the freedom used in moving it."""
        if not self.between:
            return self.served, self.smooth.log_likelihood(data)
        trust = self.trust(data.mass)
        centre = self.mean + trust * (data.weight @ _log_totals(data, self.served) / data.mass - self.mean)
        squeeze = min(np.sqrt((self.within + (1 - trust) * self.between) / self.variance), 1.0)

        def moved(curve: Curve) -> Curve:
            return replace(curve, knots=np.exp(centre + squeeze * (np.log(curve.knots) - self.mean)))

        return moved(self.served), moved(self.smooth).log_likelihood(data) - trust


def _log_totals(data: Observations, curve: Curve) -> Floats:
    """Of the middle of each row; for one still running, of the median that `curve` gives it."""
    totals = (data.lower + data.upper) / 2
    totals[data.censored] = curve.predict(data.lower[data.censored])[:, 0]
    return np.log(totals)
