"""Whether new data looks like a later edition of the old data, or like an accident."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations
from baserate.priors.models.empirical import estimate

MOST_LOST = 0.2
"""The share of all rows that may vanish."""
MOST_LOST_IN_GROUP = 0.5
LARGE_GROUP = 0.1
"""A group with at least this share of the rows may not vanish; small groups come and go."""
MOST_UNREADABLE = 0.05
"""By how much the share of unreadable rows may rise."""
FEW_ROWS = 2
"""A change in this many rows is never a reason to hold."""
SLACK = 1.05
"""Totals may stretch by this factor unnoticed, which also absorbs a change in rounding."""
PRACTICAL_GAP = 0.1
FALSE_ALARM = 0.001
"""The chance that noise alone passes for a move, shared among the groups that are compared."""
MOST_GROUPS = 50

_LEVELS = np.linspace(0.005, 0.995, 199)
_NONE_LEFT = 1e-9


@dataclass(frozen=True)
class Edition:
    """One version's data."""

    observations: Observations
    groups: Groups | None = None
    unreadable: int = 0

    @property
    def rows(self) -> float:
        """A population's weights are a radix, so there the rows of its table are counted."""
        return len(self.observations) if self.observations.population else self.observations.n

    def group_rows(self) -> dict[str, float]:
        if self.groups is None:
            return {}
        weights = None if self.observations.population else self.observations.weight
        return dict(zip(self.groups.names, np.bincount(self.groups.codes, weights).tolist(), strict=True))

    def of_group(self, name: str) -> Observations:
        assert self.groups is not None
        return self.observations.take(self.groups.codes == self.groups.names.index(name))

    def scaled(self, factor: float) -> Edition:
        """The same data in a unit `factor` times smaller."""
        data = self.observations
        data = replace(data, lower=data.lower * factor, upper=data.upper * factor, entry=data.entry * factor)
        return replace(self, observations=data)


@dataclass(frozen=True)
class Check:
    """One comparison. `note` gives its figures in words."""

    name: str
    group: str
    passed: bool
    note: str


def compare(old: Edition, new: Edition) -> list[Check]:
    """The checks that `new` must pass to replace `old`."""
    old_rows, new_rows = old.group_rows(), new.group_rows()
    largest = sorted(old_rows, key=old_rows.__getitem__, reverse=True)[:MOST_GROUPS]
    shared = [name for name in largest if name in new_rows]
    false_alarm = FALSE_ALARM / (1 + len(shared))
    return [
        _rows_check("", old.rows, new.rows, MOST_LOST),
        unreadable_check(old.rows, old.unreadable, new.rows, new.unreadable),
        _distribution_check("", old.observations, new.observations, false_alarm),
        *(
            _rows_check(name, old_rows[name], new_rows.get(name, 0), MOST_LOST_IN_GROUP)
            for name in largest
            if new_rows and old_rows[name] >= LARGE_GROUP * old.rows
        ),
        *(_distribution_check(name, old.of_group(name), new.of_group(name), false_alarm) for name in shared),
    ]


def unreadable_check(old_rows: float, old_unreadable: int, new_rows: float, new_unreadable: int) -> Check:
    before, after = old_unreadable / (old_rows + old_unreadable), new_unreadable / (new_rows + new_unreadable)
    passed = after - before <= MOST_UNREADABLE or new_unreadable - old_unreadable <= FEW_ROWS
    note = f"unreadable rows went from {old_unreadable:,} ({before:.0%}) to {new_unreadable:,} ({after:.0%})"
    return Check("unreadable", "", passed, note)


def _rows_check(group: str, before: float, after: float, most_lost: float) -> Check:
    # Which group a row falls in is chance, so a group's size also has Poisson noise.
    allowed = max(most_lost * before, 4 * math.sqrt(before) if group else FEW_ROWS)
    note = f"rows went from {before:,.0f} to {after:,.0f} ({after / before - 1:+.0%})"
    return Check("rows", group, before - after <= allowed, note)


def _distribution_check(group: str, old: Observations, new: Observations, false_alarm: float) -> Check:
    """A two-sample Kolmogorov-Smirnov test on the part of the gap that a stretch by SLACK does not explain.

    The gap at x is beyond noise if it exceeds sqrt(ln(2 / false_alarm) / 2 * (1 / n_old + 1 / n_new)), where each n is
    the number of complete rows that would give as precise a curve up to x.
    """
    before, after = _Survival(old), _Survival(new)
    grid = np.unique(np.concatenate([before.quantile(_LEVELS), after.quantile(_LEVELS)]))
    grid = grid[np.isfinite(grid)]
    largest, moved = 0.0, False
    for shorter, longer in ((before, after), (after, before)):
        (low, low_noise), (high, high_noise) = shorter.read(grid), longer.read(grid * SLACK)
        gap, noise = high - low, np.sqrt(math.log(2 / false_alarm) / 2 * (low_noise + high_noise))
        moved |= bool(np.any(gap > np.maximum(noise, PRACTICAL_GAP)))
        largest = max(largest, gap[np.isfinite(noise)].max(initial=0.0))
    verdict = "moved" if moved else "is within noise" if largest > PRACTICAL_GAP else "is steady"
    medians = f"the median went from {before.median()} to {after.median()}"
    return Check("distribution", group, not moved, f"the distribution {verdict}: {medians}, curves {largest:.0%} apart")


class _Survival:
    """The empirical survival curve with its precision. Where nothing has finished it stays at 1."""

    def __init__(self, data: Observations) -> None:
        self._data = data
        self._empirical = None if data.censored.all() else estimate(data)

    def quantile(self, levels: Floats) -> Floats:
        return self._empirical.quantile(levels) if self._empirical else np.full(len(levels), np.inf)

    def median(self) -> str:
        median = float(self.quantile(np.array([0.5]))[0])
        return "beyond the data" if math.isinf(median) else f"{median:,.0f}" if median >= 1000 else f"{median:.3g}"

    def read(self, x: Floats) -> tuple[Floats, Floats]:
        """The survival at rising x, and 1 / n for the effective sample size there (Peto: at risk / survival)."""
        survival = self._empirical.survival(x) if self._empirical else np.ones(len(x))
        if self._data.population:
            return survival, np.zeros(len(x))
        with np.errstate(divide="ignore", invalid="ignore"):
            inverse = np.where(survival > _NONE_LEFT, survival / self._at_risk(x), 0.0)
        # A step taken while few were at risk, as with late entry, makes the whole rest of the curve uncertain.
        inherited = np.maximum.accumulate(np.where(survival < 1, inverse, 0.0))
        return survival, np.maximum(np.maximum(inverse, inherited), 1 / self._data.n)

    def _at_risk(self, x: Floats) -> Floats:
        """Also past the last finished row, where rows that all stay open are themselves the news."""
        data = self._data

        def weight_below(values: Floats) -> Floats:
            return np.cumsum(np.bincount(np.searchsorted(x, values, "right"), data.weight, len(x) + 1), dtype=float)[
                :-1
            ]

        return np.maximum(weight_below(data.entry) - weight_below(np.where(data.censored, data.lower, data.upper)), 0)
