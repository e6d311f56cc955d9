"""A prior: what is known about totals, for all rows together and for each group."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.models.backtest import Backtest
from baserate.priors.models.endings import Endings
from baserate.priors.models.features.model import FeatureModel, ItemPrior
from baserate.priors.models.fits import Fit
from baserate.priors.models.group_prior import Fitter, Forecast, GroupPrior
from baserate.priors.models.model import SAMPLING_RULES, Model
from baserate.priors.models.parametric import family_model
from baserate.priors.models.provenance import Provenance
from baserate.priors.wording import counted

FITTER_VERSION = 2
"""Raise this when the same observations would give other tables, so that the next refresh publishes anew."""


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """The fits, the served model and the provenance, for all items together and for each group."""

    whole: GroupPrior
    parts: Mapping[str, GroupPrior] = field(default_factory=dict)
    """By group; empty where there are no groups."""
    sampling: str = "survival"
    unit: str = ""
    provenance: Provenance = field(default_factory=Provenance)
    fitter: Fitter = field(default_factory=Fitter)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The options that its table was read with, as the catalogue holds them."""
    items: Items | None = None
    """What it was built from. None for a stated prior, and where the store was asked for the model alone."""
    open_items: Items | None = None
    """Those still running, with their columns in the latest export."""
    backtest: Backtest | None = None
    """How its backlog forecasts did at past dates. None until it is stored."""
    features: FeatureModel | None = None
    """What gives each item its own curve. None where no features were named, or they did not help."""
    outcomes: Mapping[str, Endings] = field(default_factory=dict)
    """The ways of ending, by group and under "" for all items; empty where no column of outcomes was named."""

    def __post_init__(self) -> None:
        if self.sampling not in SAMPLING_RULES:
            raise unknown_name("sampling rule", self.sampling, SAMPLING_RULES)

    def __repr__(self) -> str:
        name, version, data = self.provenance.name, self.provenance.version, self.whole.observations
        if data is None:
            fit = self.whole.fits[0]
            facts = [f"{fit.family}({', '.join(f'{key}={value:.4g}' for key, value in fit.parameters.items())})"]
        else:
            facts = ["a whole population" if data.population else f"{data.n:,.0f} items"]
            facts += [f"{data.n_censored:,.0f} unfinished"] * bool(data.n_censored and not data.population)
            facts += [counted(len(self.parts), "group")] * bool(self.parts)
            facts += [counted(len(self.features.given_terms), "feature")] if self.features else []
            facts.append(f"median {self.whole.model().predict(0).item():.4g} {self.unit}".strip())
        return f"<Prior{name and ' '}{name}{version and '@'}{version}: {', '.join(facts)}, {self.sampling} rule>"

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.parts)

    def part(self, group: object = "") -> GroupPrior:
        """One group, or with "" all rows together."""
        return self.whole if group == "" else self.parts[find_group(str(group), self.parts)]

    def for_items(self, items: Items, group: str = "") -> Iterator[tuple[str, Ints, GroupPrior]]:
        """Runs of items that are forecast together: the group that serves them, their row numbers, and its prior.

        Items with no groups of their own are in `group`. One of a group that was never seen gets all groups together.
        Where features are served and the items have some, `best` has a curve for each item of a run.
        """
        runs = self._by_group(items, group)
        if self.features and len(items) and any(term.name in items.features for term in self.features.given_terms):
            return self.features.for_runs(items.features, list(runs))
        return runs

    def endings_for(self, group: str, part: GroupPrior, model: str) -> Endings:
        """The ways of ending for a run from `for_items`."""
        if isinstance(part, ItemPrior) and part.leanings is not None and model == "best":
            return replace(self.outcomes[""], leanings=part.leanings)
        return self.outcomes[group]

    def _by_group(self, items: Items, group: str) -> Iterator[tuple[str, Ints, GroupPrior]]:
        if items.groups is None or not len(items):
            yield group, np.arange(len(items)), self.part(group)
            return
        known = {name.casefold(): name for name in self.parts}
        for label, rows in zip(items.groups.names, items.groups.rows(), strict=True):
            name = label if label in self.parts else known.get(label.casefold(), "")
            yield name, rows, self.part(name)

    def model(self, model: str = "best", group: object = "") -> Model:
        """`best`, `empirical`, `gott` or a family, under this prior's sampling rule."""
        return replace(self.part(group).model(model), sampling=self.sampling)

    def predict(
        self,
        t: ArrayLike,
        quantiles: ArrayLike = (0.5,),
        sampling: str | None = None,
        model: str = "best",
        group: object = "",
    ) -> Floats:
        """Quantiles of the total given t so far, as an array [t, quantile].

        Args:
            t: How far one or more items have come.
            quantiles: Each above 0 and below 1.
            sampling: "survival" or "uniform". By default, the prior's own rule.
            model: `best`, `empirical`, `gott` or a family.
            group: One of `groups`. By default, all items together.

        >>> prior_from_family("erlang", {"beta": 10}).predict([0, 20]).round(1).tolist()
        [[6.9], [26.9]]
        """
        return self.model(model, group).predict(t, quantiles, sampling)

    def forecast(
        self,
        t: ArrayLike,
        quantiles: ArrayLike = (0.5,),
        sampling: str | None = None,
        model: str = "best",
        group: object = "",
    ) -> Forecast:
        """The totals of `predict`, with their error bars and the marks on extrapolations.

        Args:
            t: How far one or more items have come.
            quantiles: Each above 0 and below 1.
            sampling: "survival" or "uniform". By default, the prior's own rule.
            model: `best`, `empirical`, `gott` or a family.
            group: One of `groups`. By default, all items together.

        >>> from baserate.priors import Observations, build_prior
        >>> found = build_prior(Observations.from_values(range(1, 100))).forecast([10, 200])
        >>> bool(found.low[0, 0] < 55 < found.high[0, 0]), found.extrapolated.tolist()
        (True, [[False], [True]])
        """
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


def prior_from_family(
    name: str, parameters: Mapping[str, float], *, sampling: str = "uniform", unit: str = ""
) -> Prior:
    """A prior that is stated, not fitted to totals.

    Args:
        name: A name in FAMILIES, or `<name>_cure`.
        parameters: Each of the family's parameters by name.
        sampling: The prior's own rule, "uniform" or "survival".
        unit: The unit of the totals.

    >>> prior_from_family("erlang", {"beta": 9.34}, unit="years")
    <Prior: erlang(beta=9.34), uniform rule>
    """
    family_model(name, parameters)
    stated = Fit(name, dict(parameters), dict.fromkeys(parameters, nan), nan, nan, nan, "")
    return Prior(GroupPrior(None, (stated,), None), {}, sampling, unit)
