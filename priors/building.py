"""The one way from items to a prior, for the command line, the flow and Python alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.priors.data.observations import Observations
from baserate.priors.data.timeline import Timeline
from baserate.priors.models.endings import EndingsByGroup
from baserate.priors.models.group_prior import Fitter, GroupPrior
from baserate.priors.models.pooling import Pool
from baserate.priors.models.present import GroupTrend, at_present
from baserate.priors.models.prior import Prior
from baserate.priors.models.unseen import with_unseen
from baserate.priors.threads import one_blas_thread


@one_blas_thread()
def build(items: Items, fitter: Fitter, sampling: str = "survival", *, defer_groups: bool = False) -> Prior:
    """Fits the families and blends them with the data, for all items together and for each group.

    With `defer_groups` the prior's groups are `DeferredGroups`, so that a cluster can fit them in batches.
    """
    fitted = with_unseen(items)
    data, groups = fitted.observations, fitted.groups
    timeline = Timeline.of(fitted)
    whole = at_present(fitter.whole(data), timeline, fitter.half_life)
    parts: Mapping[str, GroupPrior] = {}
    if groups is not None:
        trend = GroupTrend.of(whole, timeline, groups.codes, fitter.half_life)
        deferred = DeferredGroups(
            fitter, whole.pool(data, groups.codes), data, groups, trend, timeline if trend else None
        )
        deferred = deferred if data.weight.all() else deferred.take(data.weight > 0)
        parts = deferred if defer_groups else dict(deferred)
    open_items = None if items.open_columns is None else items.open()
    prior = Prior(whole, parts, sampling, items.unit, fitter=fitter, items=items, open_items=open_items)
    if items.outcomes:
        prior = replace(prior, outcomes=EndingsByGroup(items.observations, items.outcomes, items.groups))
    if not items.features:
        return prior
    from baserate.priors.models.features.learning import learn  # It imports LightGBM, which takes a second.

    return replace(prior, features=learn(items, whole, fitter.half_life, prior.outcomes.get("")))


def build_prior(
    data: Observations,
    labels: ArrayLike | Groups | None = None,
    *,
    sampling: str = "survival",
    unit: str = "",
    plateau: bool = False,
    families: Sequence[str] | None = None,
) -> Prior:
    """Builds a prior from arrays. For a table, use `baserate.build`.

    Args:
        data: The totals, finished or not.
        labels: A group for each row.
        sampling: The prior's own rule, "survival" or "uniform".
        unit: The unit of the totals.
        plateau: Whether some items never end.
        families: The families to fit. By default, all.

    >>> build_prior(Observations.from_values([3, 4, 5, 6, 9]), unit="days").predict(0).round().item()
    5.0
    """
    groups = None if labels is None else Groups.from_labels(labels, len(data))
    named = groups and replace(groups, names=tuple(map(str, groups.names)))
    return build(Items(data, named, unit=unit), Fitter(bool(plateau), families), sampling)


@dataclass(frozen=True, eq=False)
class DeferredGroups(Mapping[str, GroupPrior]):
    """Groups that are fitted, all as one batch, when the first is asked for."""

    fitter: Fitter
    pool: Pool | None
    data: Observations
    membership: Groups
    trend: GroupTrend | None
    timeline: Timeline | None

    def split(self, batches: int) -> list[DeferredGroups]:
        """Runs of whole groups, in order."""
        batch_of_row = self.membership.codes * batches // len(self)
        return [self.take(batch_of_row == batch) for batch in range(batches)] if batches > 1 else [self]

    def take(self, chosen: np.ndarray) -> DeferredGroups:
        """The groups of the chosen rows alone."""
        rows = np.flatnonzero(chosen)
        timeline = self.timeline and self.timeline.take(rows)
        data = timeline.data if timeline else self.data.take(rows)
        return replace(self, data=data, membership=self.membership.take(rows), timeline=timeline)

    @cached_property
    def _fitted(self) -> dict[str, GroupPrior]:
        rows_of = self.membership.rows()
        parts = self.fitter.parts([self.data.take(rows).tally() for rows in rows_of], [self.pool] * len(rows_of))
        if self.trend and self.timeline:
            parts = self.trend.follow(parts, self.pool, self.timeline, rows_of)
        return dict(zip(self, parts, strict=True))

    def __getitem__(self, group: str) -> GroupPrior:
        return self._fitted[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self.membership.names)

    def __len__(self) -> int:
        return len(self.membership.names)
