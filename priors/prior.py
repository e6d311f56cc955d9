"""A prior: what is known about totals, for all rows together and for each group."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan

from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.fitting import Fit
from baserate.priors.forecast import family_model
from baserate.priors.groups import Groups
from baserate.priors.model import SAMPLING_RULES, Model
from baserate.priors.observations import Observations
from baserate.priors.parts import Fitter, Forecast, Part
from baserate.priors.pooling import Pool
from baserate.priors.provenance import Provenance

FITTER_VERSION = 1
"""Raise this when the same observations would give other tables, so that the next refresh publishes anew."""


@dataclass(frozen=True, eq=False)
class Prior:
    whole: Part = field(repr=False)
    parts: Mapping[str, Part] = field(default_factory=dict, repr=False)
    """By group; empty where there are no groups."""
    sampling: str = "survival"
    unit: str = ""
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        if self.sampling not in SAMPLING_RULES:
            raise unknown_name("sampling rule", self.sampling, SAMPLING_RULES)

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.parts)

    def part(self, group: object = "") -> Part:
        """One group, or with "" all rows together."""
        return self.whole if group == "" else self.parts[find_group(str(group), self.parts)]

    def model(self, model: str = "best", group: object = "") -> Model:
        return self.part(group).model(model)

    def predict(
        self,
        t: ArrayLike,
        quantiles: ArrayLike = (0.5,),
        sampling: str | None = None,
        model: str = "best",
        group: object = "",
    ) -> Floats:
        """Quantiles of the total given t so far, as an array [t, quantile]."""
        return self.model(model, group).predict(t, quantiles, sampling or self.sampling)

    def forecast(
        self,
        t: ArrayLike,
        quantiles: ArrayLike = (0.5,),
        sampling: str | None = None,
        model: str = "best",
        group: object = "",
    ) -> Forecast:
        """The totals of `predict`, with their error bars and the marks on extrapolations."""
        return self.part(group).forecast(t, quantiles, sampling or self.sampling, model)


def find_group(name: str, known: Collection[str]) -> str:
    """The group of that name, in any letter case that leaves no doubt."""
    if name in known:
        return name
    if not known:
        raise InputError(f"This prior has no groups, so there is no group {name!r}. Leave the group out.")
    matches = [group for group in known if group.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise unknown_name("group", name, known)
    return matches[0]


def build_prior(
    data: Observations,
    labels: ArrayLike | Groups | None = None,
    *,
    sampling: str = "survival",
    unit: str = "",
    plateau: bool | None = None,
    families: Sequence[str] | None = None,
) -> Prior:
    """Fits the families and blends them with the data: for all rows, and for each group if there are `labels`.

    `plateau` says whether some items never end; by default the data decide.
    """
    fitter = Fitter(plateau, families)
    whole = fitter.whole(data)
    if labels is None:
        return Prior(whole, {}, sampling, unit)
    groups = Groups.from_labels(labels, len(data))
    return Prior(whole, build_groups(fitter, whole.pool(data, groups.codes), data, groups), sampling, unit)


def build_groups(fitter: Fitter, pool: Pool | None, data: Observations, groups: Groups) -> dict[str, Part]:
    """A part for each group that has any weight."""
    rows_of = dict(zip(map(str, groups.names), groups.rows(), strict=True))
    samples = {name: data.take(rows).tally() for name, rows in rows_of.items() if data.weight[rows].any()}
    return dict(zip(samples, fitter.parts(list(samples.values()), [pool] * len(samples)), strict=True))


def prior_from_family(
    name: str, parameters: Mapping[str, float], *, sampling: str = "uniform", unit: str = ""
) -> Prior:
    """A prior that is stated, not fitted to totals."""
    family_model(name, parameters)
    stated = Fit(name, dict(parameters), dict.fromkeys(parameters, nan), nan, nan, nan, "")
    return Prior(Part(None, (stated,), None), {}, sampling, unit)
