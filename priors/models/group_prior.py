"""One group of a prior: its rows, its fits and the model that it serves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.groups import Groups
from baserate.priors.data.observations import Observations, amounts, concatenate
from baserate.priors.errors import InputError, unknown_name
from baserate.priors.families import FAMILIES
from baserate.priors.models.blend import Blend, averages, blend
from baserate.priors.models.empirical import Empirical, estimate
from baserate.priors.models.fits import Fit, rank_groups
from baserate.priors.models.model import Model, rise_of
from baserate.priors.models.parametric import GOTT, family_model
from baserate.priors.models.pooling import Pool
from baserate.priors.models.recency import Recency
from baserate.priors.models.uncertainty import rise_bounds

_BLENDED_AT_ONCE = 256
_PLATEAU_FAMILIES = ("weibull_cure", "lognormal_cure", "loglogistic_cure", "gamma_cure")


@dataclass(frozen=True, eq=False)
class Forecast:
    """`total`, `low`, `high` and `extrapolated` are arrays [t, quantile]."""

    t: Floats
    quantiles: Floats
    total: Floats
    low: Floats
    """With `high`, a 95% confidence interval for the quantile; NaN where there is no sampling error."""
    high: Floats
    extrapolated: Bools

    @classmethod
    def of(cls, model: Model, t: ArrayLike, quantiles: ArrayLike, sampling: str) -> Forecast:
        """The forecast of a model that is taken as true, which has no error bars."""
        total = model.predict(t, quantiles, sampling)
        unknown = np.full_like(total, np.nan)
        return cls(
            amounts(t, "t"), amounts(quantiles, "quantile"), total, unknown, unknown, np.zeros(total.shape, bool)
        )

    def columns(self) -> dict[str, np.ndarray]:
        """One row for each t and quantile, under the names of the table `predictions`."""
        return {
            "t": np.repeat(self.t, len(self.quantiles)),
            "quantile": np.tile(self.quantiles, len(self.t)),
            "total": self.total.ravel(),
            "remaining": (self.total - self.t[:, None]).ravel(),
            "total_low": self.low.ravel(),
            "total_high": self.high.ravel(),
            "extrapolated": self.extrapolated.ravel(),
        }


@dataclass(frozen=True, eq=False)
class GroupPrior:
    """The prior of one group, or of all rows. A stated one has one fit, and neither observations nor a blend."""

    observations: Observations | None
    fits: tuple[Fit, ...]
    """Best first, failures last."""
    served: Blend | None
    recency: Recency | None = None
    """How `served` is weighted towards the present. None where all history counts alike."""

    @cached_property
    def unweighted(self) -> Blend | None:
        """What `served` would be if all history counted alike."""
        return self.recency.inverse().serve(self.served) if self.recency and self.served else self.served

    def weighted(self, recency: Recency | None) -> GroupPrior:
        """This prior of all history, with `best` moved to the present."""
        return replace(self, served=recency.serve(self.served), recency=recency) if recency and self.served else self

    @property
    def model_names(self) -> list[str]:
        has_finished = self.observations is not None and not self.observations.censored.all()
        return ["best", *["empirical"] * has_finished, *(fit.family for fit in self.fits if not fit.failure)]

    @cached_property
    def empirical(self) -> Empirical:
        if self.observations is None:
            raise InputError(
                "This prior was not fitted to data, so it has no empirical distribution. Use the model best."
            )
        return estimate(self.observations)

    @cached_property
    def seen(self) -> tuple[float, float]:
        """From the earliest entry to the longest finished total. Outside this, a forecast is an extrapolation."""
        if self.observations is None:
            return 0.0, np.inf
        data = self.observations
        return float(data.entry.min()), float(np.max(data.upper, where=~data.censored, initial=0))

    def model(self, name: str = "best") -> Model:
        """`best`, `empirical`, `gott` or a family."""
        name = name.casefold().replace("-", "_")
        if name == "best":
            return self.served.curve if self.served else self.model(self.fits[0].family)
        if name == "empirical":
            tail = self.unweighted
            return self.empirical.curve.continued_by(tail.curve) if tail else self.empirical.curve
        if name == "gott":
            return GOTT
        fit = next((fit for fit in self.fits if fit.family == name), None)
        if fit is None:
            raise unknown_name("model", name, [*self.model_names, "gott"])
        if fit.failure:
            raise InputError(f"The family {name} could not be fitted: {fit.failure}. Use the model best.")
        return family_model(fit.family, fit.parameters)

    def forecast(self, t: ArrayLike, quantiles: ArrayLike, sampling: str, model: str = "best") -> Forecast:
        """A model's quantiles of the total at each t, with their error bars."""
        return self.forecaster(t, quantiles, sampling)(model)

    def forecaster(self, t: ArrayLike, quantiles: ArrayLike, sampling: str) -> Callable[[str], Forecast]:
        """`forecast` as a function of the model's name. The models share the work on their error bars."""
        times, shares = amounts(t, "t"), amounts(quantiles, "quantile")
        rise, (first, last) = rise_of(shares), self.seen

        @cache
        def with_bounds(basis: Blend) -> Floats:
            below, above = rise_bounds(basis, times, rise, sampling)
            return np.hstack([np.broadcast_to(rise, below.shape), below, above])

        def forecast(model: str) -> Forecast:
            chosen = self.model(model)
            if chosen is GOTT:
                return Forecast.of(chosen, times, shares, sampling)
            basis = self.served if model.casefold() == "best" else self.unweighted
            if basis and self.observations and not self.observations.population:
                totals = chosen.total(times, with_bounds(basis), sampling)
                total, low, high = totals.reshape(len(times), 3, len(rise)).swapaxes(0, 1)
            else:
                total = chosen.total(times, rise, sampling)
                low = high = np.full_like(total, np.nan)
            return Forecast(times, shares, total, low, high, (times < first)[:, None] | (total > last * (1 + 1e-9)))

        return forecast

    def pool(self, rows: Observations, codes: Ints) -> Pool | None:
        """What the groups of this part's `rows` can borrow. A population's are known in full, and borrow nothing."""
        if not self.unweighted or not self.observations or self.observations.population:
            return None
        [smooth] = averages([(self.observations, _servable(self.fits), None)])
        return Pool.of(self.unweighted.curve, smooth, rows, codes)


@dataclass(frozen=True)
class Fitter:
    """Fits the families to samples of totals, and blends the fits with each sample."""

    plateau: bool = False
    """Whether some items never end. No finite watch can show that, so only the user says so."""
    families: Sequence[str] | None = None
    half_life: float | None = None
    """Of past experience, in the unit of the totals. With inf nothing fades; with None the rows decide."""

    def whole(self, data: Observations) -> GroupPrior:
        """The prior of all these rows together. Raises InputError if no family fits them."""
        (part,) = self.parts([data.tally()], [None])
        if not part.served:
            step = " Check that --end or --event marks the finished rows, or wait until some have finished."
            raise InputError(
                f"No prior can be built from these rows: {part.fits[0].failure}.{step * bool(data.censored.all())}"
            )
        return part

    def parts(self, samples: Sequence[Observations], pools: Sequence[Pool | None]) -> list[GroupPrior]:
        """A prior for each tally of rows, borrowing from its pool if it has one. All are fitted as one batch.

        Where no family fits a sample and it has no pool, its `served` is None.
        """
        ranked, parts = self._rank(samples), []
        for first in range(0, len(samples), _BLENDED_AT_ONCE):
            run = range(first, min(first + _BLENDED_AT_ONCE, len(samples)))
            served = [at for at in run if pools[at] or not ranked[at][0].failure]
            bases = averages([(samples[at], _servable(ranked[at]), pools[at]) for at in served])
            blends = {at: blend(samples[at], base) for at, base in zip(served, bases, strict=True)}
            parts += [GroupPrior(samples[at], ranked[at], blends.get(at)) for at in run]
        return parts

    def _rank(self, samples: Sequence[Observations]) -> list[tuple[Fit, ...]]:
        plain = self.families or list(FAMILIES)
        return _rank_each(samples, [*plain, *_PLATEAU_FAMILIES] if self.plateau else plain)


def _rank_each(samples: Sequence[Observations], families: Sequence[str] | None) -> list[tuple[Fit, ...]]:
    if not samples:
        return []
    codes = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    groups = Groups(codes, tuple(range(len(samples))))
    return [tuple(fits) for fits in rank_groups(concatenate(list(samples)), groups, families)]


def _servable(fits: Sequence[Fit]) -> Sequence[Fit]:
    """The fits that may enter the blend: those with a cure fraction if there are any, and otherwise all."""
    return [fit for fit in fits if "cure" in fit.parameters and not fit.failure] or fits
