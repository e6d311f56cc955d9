"""The present: a smooth factor on the hazard of all history, from exposure and endings weighted by when they fell."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.models.blend import Blend
from baserate.priors.models.changes import find_changes, had_one_burst, without_bursts
from baserate.priors.models.curve import Curve, cumulative
from baserate.priors.models.lexis import Lexis

_HALF_LIVES_IN_SPAN = 64
_FADING_HALF_LIVES = 3
"""Weights start to fall this far after the latest change, so that little of the time before it is left."""
_MOST_LATEST = 0.6
"""The share of the log factor that the latest few periods decide, in a process that never keeps still."""
_SPREAD = 0.7
"""The prior standard deviation of the log factor: of its level, and again of its shape over age."""
_SMOOTHNESS = 1.0
_MOST_INFLATION = 100.0


@dataclass(frozen=True, eq=False)
class Recency:
    """How the present differs from all history. Times are in the unit of the totals."""

    ages: Floats
    factor: Floats
    """On the hazard of all history, at each of `ages`."""
    inflation: Floats
    """At each of `ages`, all the exposure over the effective exposure that the weights leave."""
    since: float
    """What happened after this time counts in full."""
    half_life: float
    """Of what happened before it. It is inf for a steady process, where only one burst of endings is left out."""
    day: float
    """The length of a day; NaN where the times are not dates."""
    changed_at: float = nan
    """When the process changed most. NaN where a half-life was given and no change is beyond noise."""
    factor_before: Floats | None = None
    """Like `factor`, for the time before `changed_at`."""

    def weight(self, time: Floats) -> Floats:
        """Of exposure and endings at these times."""
        return np.exp2(np.minimum(time - self.since, 0) / self.half_life)

    def at(self, ages: Floats) -> Floats:
        """The factor at these ages."""
        return np.exp(np.interp(np.log(ages), np.log(self.ages), np.log(self.factor)))

    def is_borne_out(self, table: Lexis) -> bool:
        """Whether the table's recent endings are likelier with this factor than without."""
        factor = self.at(table.axes.ages)
        return bool(self.weight(table.axes.ends) @ (table.ended @ np.log(factor) - table.expected @ (factor - 1)) > 0)

    def inverse(self) -> Recency:
        """What leads from the present back to all history."""
        return replace(self, factor=1 / self.factor, inflation=1 / self.inflation)

    def apply(self, curve: Curve) -> Curve:
        """The curve as it is now. Its hazard may have a leading axis of items."""
        return replace(curve, hazard=self._scaled(curve.hazard, curve.knots, self.factor))

    def before(self, curve: Curve) -> Curve | None:
        """The curve as it was before the change; None where there was none."""
        return None if self.factor_before is None else replace(self, factor=self.factor_before).apply(curve)

    def serve(self, history: Blend) -> Blend:
        """The model of the present, with the sampling variance of the data that it rests on."""
        variance = self._scaled(history.variance, history.curve.knots, self.factor * self.inflation)
        return replace(history, curve=self.apply(history.curve), variance=variance)

    def _scaled(self, running: Floats, knots: Floats, by: Floats) -> Floats:
        logs = np.log(knots)
        factor = np.exp(np.interp((logs[1:] + logs[:-1]) / 2, np.log(self.ages), np.log(by)))
        return cumulative(np.diff(running) * factor)


def find_recency(table: Lexis, half_life: float | None, expected: Recency | None = None) -> Recency | None:
    """None where all history is to count alike.

    Args:
        table: Against the curve of all history.
        half_life: As the user gave it. With None, history fades only if the process has changed, and only before that.
        expected: What the factor is shrunk towards. By default, no change.
    """
    axes = table.axes
    usual = max(axes.period * axes.periods / _HALF_LIVES_IN_SPAN, axes.shortest)
    calm = without_bursts(table)
    changes = find_changes(calm, int(np.ceil(usual / axes.period)))
    if half_life is not None:
        since = axes.now
    elif changes:
        table, half_life = calm, usual
        since = axes.now - max(changes.latest * axes.period - _FADING_HALF_LIVES * usual, 0)
    elif had_one_burst(table, calm):
        table, half_life, since = calm, inf, axes.ends[-1]
    else:
        return None
    flat = np.ones(len(axes.ages))
    recency = Recency(axes.ages, flat, flat, since, half_life, axes.day or nan)
    weight: Floats = recency.weight(axes.ends)
    centre = np.log(expected.at(axes.ages)) if expected else np.zeros(len(flat))
    factor = _factor(table, weight, centre)
    if changes and table is calm and changes.wander:
        # A process that keeps moving has moved since its latest change too, by less than can be shown.
        share, latest = _MOST_LATEST * changes.wander, np.exp2((axes.ends - axes.now) / (usual / 2))
        factor *= (_factor(table, latest, np.log(factor)) / factor) ** share
        due = table.expected.sum(axis=1)
        weight = (1 - share) * weight + share * latest * min(weight @ due / (latest @ due + 1e-9), len(due))
    if changes and table is calm:
        factor = np.exp(centre + changes.belief * (np.log(factor) - centre))
    recency = replace(recency, factor=factor, inflation=_inflation(table.expected, weight))
    if not changes:
        return recency
    earlier = _factor(table, np.where(np.arange(axes.periods) < changes.greatest, 0.0, 1.0), np.zeros(len(flat)))
    return replace(recency, changed_at=axes.now - changes.greatest * axes.period, factor_before=earlier)


def _factor(table: Lexis, weight: Floats, centre: Floats) -> Floats:
    """The mode of a Gaussian process on the log factor, given the weighted Poisson counts."""
    ended, expected = weight @ table.ended, weight @ table.expected
    place = np.arange(len(ended)) * min(table.axes.step / _SMOOTHNESS, 1)
    kernel = _SPREAD**2 * (1 + np.exp(-0.5 * np.subtract.outer(place, place) ** 2))
    logs = centre
    for _ in range(30):
        due = expected * np.exp(logs)
        target = np.linalg.solve(np.eye(len(logs)) + due[:, None] * kernel, due * (logs - centre) + ended - due)
        step = centre + kernel @ target - logs
        logs = logs + step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-4:
            break
    return np.exp(logs)


def _inflation(expected: Floats, weight: Floats) -> Floats:
    """Kish's effective size, by age. Ages with no recent exposure have the inflation of all ages together."""
    sums = np.array([np.ones_like(weight), weight, weight**2]) @ expected
    everything, first, second = sums + sums.sum(axis=1, keepdims=True) / (sums[1].sum() + 1e-9) + 1e-9
    return np.clip(everything * second / first**2, 1, _MOST_INFLATION)
