"""Bringing fitted priors up to the present: for all rows, for large groups by their own rows, and for small ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.curve import Curve
from baserate.priors.models.group_prior import GroupPrior
from baserate.priors.models.lexis import Axes, Lexis, together
from baserate.priors.models.pooling import Pool
from baserate.priors.models.recency import Recency, find_recency

_LEAST_ENDINGS = 20
_LEAST_ENDINGS_OF_GROUP = 100
_ENDINGS_TO_STAND_ALONE = 10_000
_ENDINGS_LIKE_POOL = 30.0
_NEARLY_ALL = 0.97
_MOST_OWN_TABLES = 200
_PACES = np.array([-1.2, -0.6, -0.2, 0.2, 0.6, 1.2])
"""Bounds on the log of a group's endings over those expected, which sort the groups into classes."""
_PRIOR_ENDINGS = 5.0


def at_present(part: GroupPrior, rows: Timeline | None, half_life: float | None) -> GroupPrior:
    """The prior of all `rows`, with `best` weighted towards the present. `half_life` is as a `Fitter` has it."""
    table = None if rows is None or half_life == inf else _table(part, rows)
    return part.weighted(find_recency(table, half_life) if table else None)


@dataclass(frozen=True)
class GroupTrend:
    """What the groups need to know of each other to follow the present."""

    half_life: float | None
    least_endings: float
    """A group with fewer can show no change of its own."""
    common: Recency | None = None
    """The change within groups, taken together. A new mix of groups that are each steady is none."""
    recent_share: float = 0.0
    """The mean weight of all rows under `common`."""

    @classmethod
    def of(cls, whole: GroupPrior, rows: Timeline | None, codes: Ints, half_life: float | None) -> GroupTrend | None:
        """From the result of `at_present`. None where no group is to be weighted."""
        if rows is None or half_life == inf:
            return None
        trend = cls(half_life, max(_LEAST_ENDINGS_OF_GROUP, rows.endings / _MOST_OWN_TABLES))
        if not whole.recency or not whole.unweighted:
            return trend
        usable, curve = rows.comparable(), whole.unweighted.curve
        rows, codes = rows.take(usable), codes[usable]
        axes, data = Axes.of(rows, curve), rows.data
        assert axes
        ended = np.bincount(codes, data.weight * ~data.censored)
        if ended.min() >= _ENDINGS_TO_STAND_ALONE:
            return trend
        expected = np.bincount(codes, data.weight * (curve.hazard_at(rows.age) - curve.hazard_at(data.entry)))
        pace = np.searchsorted(_PACES, np.log((ended + _PRIOR_ENDINGS) / (expected + _PRIOR_ENDINGS)))[codes]
        classes = (rows.take(pace == one) for one in np.flatnonzero(np.bincount(pace)))
        common = find_recency(together([Lexis.of(alike, curve, axes) for alike in classes]), half_life)
        return replace(trend, common=common, recent_share=_recent_share(common, rows)) if common else trend

    def follow(
        self, parts: Sequence[GroupPrior], pool: Pool | None, rows: Timeline, rows_of: Sequence[Ints]
    ) -> list[GroupPrior]:
        """Each of `parts` at the present, given the pool that they borrowed from and the numbers of their rows."""
        followed = []
        for part, numbers in zip(parts, rows_of, strict=True):
            data = part.observations
            is_large = data is not None and data.n - data.n_censored >= self.least_endings
            if is_large or self.common:
                own = rows.take(numbers)
                part = part.weighted(self._recency(own, pool, _table(part, own) if is_large else None))
            followed.append(part)
        return followed

    def _recency(self, rows: Timeline, pool: Pool | None, table: Lexis | None) -> Recency | None:
        borrowed = None
        if self.common:
            # A group whose rows are all recent has the change already, as far as it goes by them and not by the pool.
            own = max(pool.trust(rows.data.mass) if pool else 0, rows.endings / (rows.endings + _ENDINGS_LIKE_POOL))
            missing = min((1 - _recent_share(self.common, rows)) / max(1 - self.recent_share, 1e-9), 1)
            borrowed = replace(self.common, factor=self.common.factor ** (1 - own + own * missing), factor_before=None)
        if table is None:
            return borrowed
        return find_recency(table, self.half_life, borrowed) or (
            borrowed if borrowed and borrowed.is_borne_out(table) else None
        )


def _table(part: GroupPrior, rows: Timeline) -> Lexis | None:
    kept = rows.take(rows.comparable())
    if not part.served or kept.endings < _LEAST_ENDINGS:
        return None
    curve = part.served.curve
    if rows.shows_open or kept.data.mass > _NEARLY_ALL * rows.data.mass:
        return Lexis.of(kept, curve, axes) if (axes := Axes.of(kept, curve)) else None
    # Near the longest total that was kept, the hazard tells only of that limit.
    longest = kept.age.max()
    kept = kept.known_at(np.minimum(kept.started.max(), kept.started + longest / 2))
    # The curve knows the latest rows, which were left out, so the others cannot set its level.
    return Lexis.of(kept, _up_to(curve, longest), axes, trust=1e12) if (axes := Axes.of(kept, curve)) else None


def _up_to(curve: Curve, longest: float) -> Curve:
    """The distribution of the totals that are at most `longest`."""
    left = np.maximum(np.exp(-curve.hazard) - np.exp(-curve.hazard_at(np.array([longest * 1.001]))), 1e-12)
    return replace(curve, hazard=np.log(left[0] / left))


def _recent_share(recency: Recency, rows: Timeline) -> float:
    """The mean weight of the rows, each at the middle of its life."""
    weights: Floats = np.nan_to_num(recency.weight(rows.started + rows.age / 2))
    return float(weights @ rows.data.weight / rows.data.mass)
