"""What every model answers: given t so far, the quantiles of the total."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.data.observations import amounts
from baserate.priors.errors import InputError, unknown_name

SAMPLING_RULES = ("survival", "uniform")
_SORTED_FROM = 20_000


class ImproperError(InputError):
    """The posterior has no quantiles, because its mass is infinite."""


def improper_at_zero() -> ImproperError:
    return ImproperError(
        "Under the uniform rule the posterior at t = 0 is improper, because the density is positive at 0. "
        "Give a t above 0, or use the survival rule."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A distribution of totals, seen through a sampling rule.

    For T >= t the posterior is p(T) under `survival` and p(T) / T under `uniform`. The *level* of x is minus the log of
    that mass from x upwards, so the q quantile given t is where the level has risen by -log(1 - q). Under `survival`
    the level is the cumulative hazard.
    """

    sampling: str = "survival"
    """The rule for a question that names none."""
    endless = False
    """Whether a share of the items never ends."""

    @property
    def per_item(self) -> bool:
        """Whether this holds a distribution for each of several items, in the order of the t that it is asked about."""
        return False

    @abstractmethod
    def _level(self, x: Floats, sampling: str) -> Floats: ...

    @abstractmethod
    def _total(self, t: Floats, rise: Floats, sampling: str) -> Floats: ...

    def total(self, t: Floats, rise: Floats, sampling: str) -> Floats:
        """Where the level is `rise` above that of t, as an array [t, rise]. `rise` is one row, or a row for each t."""
        self._check(sampling)
        if len(t) < _SORTED_FROM or self.per_item:
            return np.maximum(self._total(t, rise, sampling), t[:, None])
        # Tables are searched several times faster in rough order, which a radix sort on t's leading bits gives cheaply.
        with np.errstate(over="ignore"):
            order = np.argsort((t.astype(np.float32).view(np.uint32) >> 15).astype(np.uint16), kind="stable")
        totals = np.empty((len(t), rise.shape[-1]))
        totals[order] = self._total(t[order], rise if rise.ndim == 1 else rise[order], sampling)
        return np.maximum(totals, t[:, None], out=totals)

    def predict(self, t: ArrayLike, quantiles: ArrayLike = (0.5,), sampling: str | None = None) -> Floats:
        """Quantiles of the total, as an array [t, quantile]. A total that never comes is inf."""
        return self.total(amounts(t, "t"), rise_of(quantiles), sampling or self.sampling)

    def level(self, x: Floats, sampling: str) -> Floats:
        """The level of each total in an array of any shape."""
        self._check(sampling)
        return self._level(x, sampling)

    def chance_by(self, t: ArrayLike, deadline: ArrayLike, sampling: str | None = None) -> Floats:
        """The probability of a total below `deadline`, given t so far."""
        sampling = sampling or self.sampling
        self._check(sampling)
        start, end = np.broadcast_arrays(amounts(t, "t"), amounts(deadline, "deadline"))
        before, after = self._level(start, sampling), self._level(np.maximum(start, end), sampling)
        return -np.expm1(np.minimum(before - after, 0)) + 0.0

    def chance_never(self, t: ArrayLike) -> Floats:
        """The probability that an item which has lasted t never ends."""
        return 1 - self.chance_by(t, 1e300, "survival") if self.endless else np.zeros_like(amounts(t, "t"))

    def _check(self, sampling: str) -> None:
        if sampling not in SAMPLING_RULES:
            raise unknown_name("sampling rule", sampling, SAMPLING_RULES)
        if self.endless and sampling == "uniform":
            raise ImproperError(
                "Some of these items never end, and an endless item has no random point of its extent, "
                "so the uniform rule does not apply. Use the survival rule."
            )


def rise_of(quantiles: ArrayLike) -> Floats:
    """How far the level rises from t to each quantile."""
    shares = amounts(quantiles, "quantile")
    if not len(shares) or shares.min() <= 0 or shares.max() >= 1:
        raise InputError(f"Give quantiles above 0 and below 1, such as 0.1, 0.5 and 0.9, not {shares.tolist()}.")
    return -np.log1p(-shares)
