"""The record of a family: its formulas in natural parameters, and the form in which it is fitted."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats
from baserate.priors.errors import InputError
from baserate.priors.fitting.likelihood import Form


class Domain(NamedTuple):
    wording: str
    holds: Callable[[Any], Any]


REAL = Domain("a finite number", np.isfinite)
POSITIVE = Domain("a positive number", lambda value: (value > 0) & (value < np.inf))
SHARE = Domain("at least 0 and below 1", lambda value: (value >= 0) & (value < 1))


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
