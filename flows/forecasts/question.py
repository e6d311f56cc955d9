"""A forecast with what goes with it: the chance of a deadline, of never ending, and of having lasted this long."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from baserate.flows.forecasts.horizon import longest_watched
from baserate.priors.arrays import Floats, Ints
from baserate.priors.data.features import Feature
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.families import FAMILIES
from baserate.priors.models.group_prior import Forecast, GroupPrior
from baserate.priors.models.model import ImproperError, Model
from baserate.priors.models.outcome_prior import OutcomePrior
from baserate.priors.models.parametric import is_spec, parse_spec
from baserate.priors.models.prior import Prior, find_group
from baserate.priors.models.provenance import Provenance
from baserate.sources.values.units import parse_amount

if TYPE_CHECKING:
    from baserate.store import Store

_OUTCOME_COLUMNS = ("outcome", "chance_by_time", "chance_in_the_end")
OVERDUE_SHARE = 0.9
"""An item is overdue when it has outlasted this share of the items like it that end within the time watched."""


@dataclass(frozen=True)
class Question:
    """Everything about a forecast but t. It is put to a stored prior, or to a model that was `stated` as a SPEC."""

    name: str
    prior: Prior | None
    stated: Model | None
    model: str
    sampling: str
    quantiles: Sequence[float]
    store: Store | None = None
    features: Mapping[str, Feature] = field(default_factory=dict)
    """Of the one item that typed amounts are about."""
    outcome: str = ""
    """The way of ending that is asked about; empty for any."""

    @classmethod
    def of(
        cls, subject: str, location: str | None, model: str, sampling: str | None, quantiles: Sequence[float]
    ) -> Question:
        """`subject` is a SPEC, NAME or NAME@VERSION."""
        if is_spec(subject):
            family = subject.partition("(")[0].strip().casefold()
            if model.casefold() not in ("best", family):
                raise InputError(f"{subject} is a model already. Leave --model out, or name a stored prior.")
            return cls(subject, None, parse_spec(subject), family, sampling or "uniform", quantiles)
        from baserate.store import Store

        store = Store(location)
        if subject in FAMILIES and subject not in store.names():
            parse_spec(f"{subject}()")  # Refused, with the parameters that the family needs.
        return cls.about(store.load(subject, lazily=True), model, sampling, quantiles, store)

    @classmethod
    def about(
        cls, prior: Prior, model: str, sampling: str | None, quantiles: Sequence[float], store: Store | None = None
    ) -> Question:
        return cls(prior.provenance.name, prior, None, model.casefold(), sampling or prior.sampling, quantiles, store)

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.prior.provenance.version}" if self.prior else self.name

    @property
    def settings(self) -> Mapping[str, Any]:
        """The catalogue entry that the prior was built by; empty for a built-in as it ships."""
        return self.prior.settings if self.prior else {}

    @property
    def access(self) -> int:
        """The most that a file made from the stored prior may allow."""
        from baserate.store.atomic import PUBLIC

        return self.store.access(self.name) if self.store else PUBLIC

    @property
    def unit(self) -> str:
        return self.prior.unit if self.prior else ""

    @cached_property
    def watched(self) -> float:
        return longest_watched(self.prior)

    def group_named(self, group: str) -> str:
        return group and find_group(group, self.prior.parts if self.prior else ())

    def amount(self, text: str) -> float:
        """A typed amount so far or deadline, in the prior's unit."""
        if not 0 <= (amount := parse_amount(text, self.unit)) < np.inf:
            raise InputError(f"{text!r} cannot be an amount so far or a deadline. Give 0 or a positive number.")
        return amount

    def ending_in(self, outcome: str) -> Question:
        """The same question about the items that end in one way, named in any letter case."""
        if not (self.prior and self.prior.outcomes):
            raise InputError(
                f"{self.name or 'This prior'} has no outcomes. Leave --outcome out, or add it again with --outcome COL."
            )
        names = self.prior.outcomes[""].names
        if not (found := [name for name in names if name.casefold() == outcome.strip().casefold()]):
            raise unknown_name("outcome", outcome, names)
        return replace(self, outcome=found[0])

    def for_items(self, items: Items, group: str) -> Iterator[tuple[str, Ints, GroupPrior | None]]:
        """As `Prior.for_items`, among the items that end as asked. A stated model serves all, and has no prior."""
        if self.prior is None:
            yield "", np.arange(len(items)), None
            return
        for name, rows, part in self.prior.for_items(items, group):
            if self.outcome:
                endings = self.prior.endings_for(name, part, self.model)
                yield name, rows, OutcomePrior.of(part, self.model, endings, self.outcome)
            else:
                yield name, rows, part

    def part(self, group: str) -> GroupPrior | None:
        return next(self.for_items(Items.running(np.zeros(1), features=self.features), group))[2]

    def model_of(self, part: GroupPrior | None) -> Model:
        model = part.model(self.model) if part else self.stated
        assert model
        return model

    def distribution(self, group: str) -> Model:
        return self.model_of(self.part(group))

    def answer(self, t: Floats, part: GroupPrior | None, deadline: Floats | None = None) -> dict[str, np.ndarray]:
        """The columns of `predictions` from t on, and the chances: a row for each t and quantile."""
        model = self.model_of(part)
        if part:
            forecast = part.forecast(t, self.quantiles, self.sampling, self.model)
        else:
            forecast = Forecast.of(model, t, self.quantiles, self.sampling)
        first_seen = part.seen[0] if part else 0.0
        outlasted, within_watch = (
            _share_ended(model, first_seen, x) for x in (t, np.array([min(self.watched, 1e300)]))
        )
        by_t: dict[str, np.ndarray] = {
            "share_reaching_t": 1 - outlasted,
            "overdue": outlasted > OVERDUE_SHARE * within_watch,
            "chance_never": model.chance_never(t),
        }
        if isinstance(part, OutcomePrior):
            by_t["chance_in_the_end"] = part.chance_in_the_end(t, self.sampling)
            by_t["chance_never"] = part.any_ending.chance_never(t)
        if deadline is not None:
            by_t["by_time"] = np.broadcast_to(deadline, t.shape)
            chance = model.chance_by(t, np.maximum(deadline, 0), self.sampling)
            by_t["chance_by_time"] = chance * by_t.get("chance_in_the_end", 1)
        return forecast.columns() | {name: np.repeat(values, len(self.quantiles)) for name, values in by_t.items()}

    def rows(self, t: Floats, group: str = "", deadline: Floats | None = None) -> list[dict[str, Any]]:
        """The answer as rows of `predictions`, with the chances and the prior's unit, origin and version."""
        first = {"name": self.name, "group": group, "model": self.model, "sampling": self.sampling}
        first |= {"outcome": self.outcome} if self.outcome else {}
        source = self.prior.provenance if self.prior else Provenance()
        last = {"unit": self.unit, "origin": source.origin, "version": source.version}
        columns = {name: values.tolist() for name, values in self.answer(t, self.part(group), deadline).items()}
        return [first | dict(zip(columns, row, strict=True)) | last for row in zip(*columns.values(), strict=True)]

    def outcome_chances(self, t: Floats, group: str, deadline: Floats | None = None) -> list[list[dict[str, Any]]]:
        """For each t, a row for each way of ending, likeliest first, with its chance by the deadline and in the end."""
        if not (self.prior and self.prior.outcomes) or self.model == "gott":
            return [[] for _ in t]
        asked = [replace(self, outcome=name, quantiles=[0.5]) for name in self.prior.outcomes[""].names]
        by_t = zip(*(question.rows(t, group, deadline) for question in asked), strict=True)
        chances = [[{key: row[key] for key in _OUTCOME_COLUMNS if key in row} for row in rows] for rows in by_t]
        return [sorted(rows, key=lambda row: -row["chance_in_the_end"]) for rows in chances]


def _share_ended(model: Model, first_seen: float, t: Floats) -> Floats:
    """The share of the totals above `first_seen` that are below t; NaN for a prior that is improper."""
    with suppress(ImproperError):
        return model.chance_by(first_seen, t)
    return np.full(len(t), np.nan)
