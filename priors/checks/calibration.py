"""How often past 80% ranges held, allowing for the items that are still running.

Each item's own quantiles turn its total into a level, on which every right forecast has the same distribution. A life
table over those levels then counts an unfinished item as far as it has got, and assumes nothing of the rest.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from math import nan

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.observations import Observations
from baserate.priors.models.curve import cumulative, interpolate
from baserate.priors.models.risk import RiskTable

_LEVELS = -np.log1p(-np.array([0.1, 0.5, 0.9]))
_KNOTS = np.interp(np.arange(13), [0, 2, 6, 12], [0, *_LEVELS])
_PLACES = np.searchsorted(_KNOTS, _LEVELS)
_TIE = 1e-9
_LEAST_AT_RISK = 3.0
_NEGLIGIBLE = 0.1
_LEAST_ENDINGS = 20
_PACE_SLACK = 0.1
"""A pace may be a tenth off with no change at all, since the forecasts were learned from a sample."""
_RECENT_ENDINGS = (25, 50, 100, 200, 400)


@dataclass(frozen=True)
class Calibration:
    """Shares of the items. Each is NaN until enough items have been watched that far."""

    n: int
    n_ended: int
    coverage_80: float
    """Between the 10% and the 90% totals."""
    standard_error: float
    """Of the coverage."""
    early: float
    """Below the 10% total."""
    late: float
    """Above the 90% total."""
    above_median: float
    pace: float
    """The endings inside and before the ranges, over those that the forecasts expected there. Below 1 is slower."""
    expected: float
    """That number of expected endings."""

    def falls_short(self, limit: float, errors: float) -> bool:
        """Whether the coverage is below `limit`, and short of 80% by so many standard errors.

        A change of pace shows long before the slowed items leave their ranges, so the coverage that it leads to counts
        too, by the likelihood ratio of the number of endings.
        """
        ratio = self.pace / np.clip(self.pace, 1 - _PACE_SLACK, 1 + _PACE_SLACK)
        seen = self.pace * self.expected
        deviance = 2 * seen * (np.log(ratio) - 1 + 1 / ratio) if seen else 2 * self.expected
        is_off_pace = (
            max(seen, self.expected) >= _LEAST_ENDINGS and self.coverage_at_pace < limit and deviance > errors**2
        )
        return bool(is_off_pace or self.coverage_80 < min(limit, 0.8 - errors * self.standard_error))

    @property
    def coverage_at_pace(self) -> float:
        """What the ranges cover if every hazard is `pace` times the forecast."""
        return float(0.9**self.pace - 0.1**self.pace)


@dataclass(frozen=True, eq=False)
class PastForecasts:
    """One forecast of each item, and what became of it. Times and amounts are in one unit."""

    made_at: Floats
    quantiles: Floats
    """[item, 3]: the 10%, 50% and 90% quantiles of what remained, all finite."""
    lasted: Floats
    """How much longer the item was seen to last."""
    ended: Bools

    def take(self, rows: Ints) -> PastForecasts:
        return PastForecasts(*(getattr(self, field.name)[rows] for field in fields(self)))

    def calibration(self, since: float = -np.inf, until: float = np.inf) -> Calibration:
        """From what happened between two times, to whichever items were running then."""
        last_seen = self.made_at + self.lasted
        seen = self.take(np.flatnonzero((self.made_at < until) & (last_seen >= since)))
        entry = seen._level(np.maximum(since - seen.made_at, 0))
        reached = seen._level(np.minimum(seen.lasted, until - seen.made_at))
        ended = seen.ended & (seen.made_at + seen.lasted < until)
        upper = np.where(ended & (reached < _LEVELS[2]), reached, np.inf)
        rows = Observations(reached, upper, np.ones(len(reached)), np.minimum(entry, reached))
        endings, at_risk = RiskTable(rows, _KNOTS).counts(np.diff(_KNOTS))
        expected = float((reached - rows.entry).sum())
        pace = float(endings.sum() / expected) if expected else nan
        return Calibration(len(reached), int(ended.sum()), *_shares(endings, at_risk), pace, expected)

    def lately(self, day: float | None = None) -> list[Calibration]:
        """For the stretches that hold the last 25 to 400 endings, longest first: of all items, and of new ones alone.

        New items show a change that older ones are spared. No stretch is shorter than a usual median, nor than a week
        where items outlast a night, since a weekend is no change of pace. `day` is its length, where times are dates.
        """
        last_seen = self.made_at + self.lasted
        if not len(self.made_at):
            return []
        now, endings = last_seen.max(), np.sort(last_seen[self.ended])
        usual, long = np.median(self.quantiles[:, 1:], axis=0)
        shortest = max(usual, 7 * day if day and long > day / 4 else 0)
        latest = now - min(shortest, (now - self.made_at.min()) / 2)
        starts = {min(latest, endings[-count]) if count < len(endings) else -np.inf for count in _RECENT_ENDINGS}
        found = []
        for since in sorted(starts):
            found += [self.calibration(since), self.take(np.flatnonzero(self.made_at >= since)).calibration()]
        return found

    def _level(self, lasted: Floats) -> Floats:
        """Between the quantiles as for a Weibull distribution. A total on the edge of its range is inside it."""
        if not len(lasted):
            return lasted
        low, middle, high = np.maximum(self.quantiles, 1e-200).T
        logs = np.log(np.column_stack([low * (1 - _TIE), middle, high * (1 + _TIE)]))
        inside = np.exp(interpolate(np.log(np.maximum(lasted, 1e-200)), logs, np.log(_LEVELS)))
        inside = np.clip(inside, _LEVELS[0] * (1 + _TIE), _LEVELS[2] * (1 - _TIE))
        return np.select(
            [lasted < low * (1 - _TIE), lasted > high * (1 + _TIE)], [_LEVELS[0] * lasted / low, _LEVELS[2]], inside
        )


def _shares(endings: Floats, at_risk: Floats) -> tuple[float, float, float, float, float]:
    """The coverage, its standard error, and the shares that were early, late and above the median."""
    chance = np.divide(endings, at_risk, out=np.zeros(len(endings)), where=at_risk > 0)
    surviving = np.append(1, np.cumprod(1 - chance))
    is_unknown = np.append(False, np.logical_or.accumulate((at_risk < _LEAST_AT_RISK) & (surviving[:-1] > _NEGLIGIBLE)))
    # Greenwood's variance, at no less than a right forecast would give: a few lucky items must not look certain.
    variance = cumulative(np.maximum(chance, np.diff(_KNOTS)) / np.maximum(at_risk, 1))[_PLACES]
    past_low, past_median, past_high = np.where(is_unknown, nan, surviving)[_PLACES].tolist()
    coverage = past_low - past_high
    error = np.sqrt(max(coverage, 0.8) ** 2 * variance[0] + max(past_high, 0.1) ** 2 * (variance[2] - variance[0]))
    return coverage, float(error), 1 - past_low, past_high, past_median
