"""What a family is: formulas in its natural parameters, and a form of them in which it is easy to fit."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors import jets
from baserate.priors.arrays import Floats
from baserate.priors.batch import Sample
from baserate.priors.blocks import Block, Chunk
from baserate.priors.errors import InputError
from baserate.priors.jets import Jet

if TYPE_CHECKING:
    from baserate.priors.optimiser import Summit


class Domain(NamedTuple):
    wording: str
    holds: Callable[[Any], Any]


REAL = Domain("a finite number", np.isfinite)
POSITIVE = Domain("a positive number", lambda value: (value > 0) & (value < np.inf))
SHARE = Domain("at least 0 and below 1", lambda value: (value >= 0) & (value < 1))


class At(NamedTuple):
    """Where a chunk's terms are wanted: the working parameters `theta`, [parameter, group], of a sample's groups."""

    theta: Floats
    sample: Sample
    chunk: Chunk

    def each(self, of_groups: Any) -> Floats:
        return self.chunk.each(np.asarray(of_groups))

    def part(self, first: int, end: int) -> At:
        return At(self.theta[first:end], self.sample, self.chunk)


Term = Callable[[Floats, At], Jet]


class Terms(NamedTuple):
    """The log-likelihood of each row, with its derivatives in the working parameters."""

    density: Term
    survival: Term
    interval: Term
    """Takes [2, row]. A lower bound may be -inf."""

    @classmethod
    def of(cls, density: Term, survival: Term, far_left: Term | None = None) -> Terms:
        """`far_left` is the log of the distribution function, needed only where 1 - survival underflows."""

        def from_tail(tail: Term, bounds: Floats, at: At, beyond: float) -> tuple[Jet, Jet]:
            lower, upper = bounds
            is_open = lower == -np.inf
            if not is_open.any():
                return tail(lower, at), tail(upper, at)
            at_lower = tail(np.where(is_open, upper, lower), at)
            at_lower[:, is_open] = 0
            at_lower[0, is_open] = beyond
            return at_lower, tail(upper, at)

        def interval(bounds: Floats, at: At) -> Jet:
            at_lower, at_upper = from_tail(survival, bounds, at, 0.0)
            underflows = at_upper[0] > -1e-200
            jet = jets.log_difference(at_lower, at_upper)
            if far_left and underflows.any():
                at_lower, at_upper = from_tail(far_left, bounds, at, -np.inf)
                jet[:, underflows] = jets.log_difference(at_upper, at_lower)[:, underflows]
            return jet

        return cls(density, survival, interval)


class Axis(NamedTuple):
    """A working parameter: its bounds, and what it means if the likelihood is highest on one ("" if that is a fit)."""

    low: float = -np.inf
    high: float = np.inf
    at_bound: str = ""
    is_scale: bool = False
    """Positive, and measured against its own size."""


@dataclass(frozen=True)
class Form:
    """A family on standardised values, in working parameters that make its log-likelihood nearly a quadratic."""

    terms: Terms
    axes: tuple[Axis, ...]
    starts: Callable[[Sample], Sequence[Sequence[Any]]]
    """One or more starts, each with an entry per parameter. NaN skips a start for that group."""
    natural: Callable[..., Sequence[Any]]
    """(centre, spread, *theta) to the natural parameters. It is differentiated by a complex step."""
    logarithmic: bool = True
    can_narrow: bool = True
    """Whether it can close in on one value."""
    condense: Callable[[Block], Block] | None = None
    """Replaces exact rows by a few with the same sufficient statistics."""
    fewest_values: int = 0
    """How many distinct finished values it needs. If any, ties are merged before it sees the rows."""
    basis: Floats | None = field(default=None, compare=False)
    """If given, the terms are functions of `basis @ theta`."""
    search: Callable[[Form, Sample], Summit] | None = None
    """Stands in for the plain search where the bounds depend on the data."""


@dataclass(frozen=True, repr=False)
class Family:
    """A distribution of totals. Its functions broadcast over x and the parameters, and stay right far into the tail."""

    name: str
    domains: Mapping[str, Domain] = field(compare=False)
    density_formula: Callable[..., Floats] = field(compare=False)
    survival_formula: Callable[..., Floats] = field(compare=False)
    form: Form = field(compare=False)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(self.domains)})"

    def __reduce__(self) -> tuple[Any, ...]:
        from baserate.priors.families import get_family

        return get_family, (self.name,)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.domains)

    def log_density(self, x: ArrayLike, *parameters: ArrayLike) -> Floats:
        return _evaluate(self.density_formula, x, parameters)

    def log_survival(self, x: ArrayLike, *parameters: ArrayLike) -> Floats:
        return _evaluate(self.survival_formula, x, parameters)

    def check(self, *parameters: ArrayLike) -> None:
        """Raises InputError unless these parameters give a distribution."""
        if len(parameters) != len(self.domains):
            raise InputError(f"{self!r} takes {len(self.domains)} parameters, not {len(parameters)}.")
        for (name, domain), value in zip(self.domains.items(), parameters, strict=True):
            if not np.all(domain.holds(np.asarray(value, dtype=float))):
                raise InputError(f"In {self!r}, {name} must be {domain.wording}, not {value}.")


def _evaluate(formula: Callable[..., Floats], x: ArrayLike, parameters: tuple[ArrayLike, ...]) -> Floats:
    with np.errstate(all="ignore"):
        return formula(*(np.asarray(given, dtype=float) for given in (x, *parameters)))
