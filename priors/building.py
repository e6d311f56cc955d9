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
from baserate.priors.models.group_prior import Fitter, GroupPrior
from baserate.priors.models.pooling import Pool
from baserate.priors.models.prior import Prior


def build(items: Items, fitter: Fitter, sampling: str = "survival", *, defer_groups: bool = False) -> Prior:
    """Fits the families and blends them with the data, for all items together and for each group.

    With `defer_groups` the prior's groups are `DeferredGroups`, so that a cluster can fit them in batches.
    """
    data, groups = items.observations, items.groups
    whole = fitter.whole(data)
    parts: Mapping[str, GroupPrior] = {}
    if groups is not None:
        deferred = DeferredGroups.of(fitter, whole.pool(data, groups.codes), data, groups)
        parts = deferred if defer_groups else dict(deferred)
    open_items = None if items.open_columns is None else items.open()
    return Prior(whole, parts, sampling, items.unit, fitter=fitter, items=items, open_items=open_items)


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

    @classmethod
    def of(cls, fitter: Fitter, pool: Pool | None, data: Observations, groups: Groups) -> DeferredGroups:
        """Of the groups that have any weight."""
        everything = cls(fitter, pool, data, groups)
        return everything if data.weight.all() else everything._take(data.weight > 0)

    def split(self, batches: int) -> list[DeferredGroups]:
        """Runs of whole groups, in order."""
        batch_of_row = self.membership.codes * batches // len(self)
        return [self._take(batch_of_row == batch) for batch in range(batches)] if batches > 1 else [self]

    def _take(self, chosen: np.ndarray) -> DeferredGroups:
        rows = np.flatnonzero(chosen)
        return replace(self, data=self.data.take(rows), membership=self.membership.take(rows))

    @cached_property
    def _fitted(self) -> dict[str, GroupPrior]:
        samples = [self.data.take(rows).tally() for rows in self.membership.rows()]
        return dict(zip(self, self.fitter.parts(samples, [self.pool] * len(samples)), strict=True))

    def __getitem__(self, group: str) -> GroupPrior:
        return self._fitted[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self.membership.names)

    def __len__(self) -> int:
        return len(self.membership.names)
