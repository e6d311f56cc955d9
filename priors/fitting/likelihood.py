"""The one likelihood: log f for exact rows, log P for intervals, log S for running rows, less log S at entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.fitting import jets
from baserate.priors.fitting.blocks import Block, Chunk
from baserate.priors.fitting.jets import Jet
from baserate.priors.fitting.sample import StandardSample
from baserate.priors.fitting.search_result import SearchResult

# Two probabilities that agree to this many parts differ by less than density times width would err.
_CANCELLING = 1e-5


class At(NamedTuple):
    """Where a chunk's terms are wanted: the working parameters `theta`, [parameter, group], of a sample's groups."""

    theta: Floats
    sample: StandardSample
    chunk: Chunk

    def each(self, of_groups: Any) -> Floats:
        return self.chunk.each(np.asarray(of_groups))

    def part(self, first: int, end: int) -> At:
        return At(self.theta[first:end], self.sample, self.chunk)


RowTerm = Callable[[Floats, At], Jet]


class RowTerms(NamedTuple):
    """The log-likelihood of each row, with its derivatives in the working parameters."""

    density: RowTerm
    survival: RowTerm
    interval: RowTerm
    """Takes [2, row]. A lower bound may be -inf."""

    @classmethod
    def of(cls, density: RowTerm, survival: RowTerm, far_left: RowTerm | None = None) -> RowTerms:
        """`far_left` is the log of the distribution function, needed only where 1 - survival underflows."""

        def from_tail(tail: RowTerm, bounds: Floats, at: At, beyond: float) -> tuple[Jet, Jet]:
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
            cancels = at_lower[0] - at_upper[0] < _CANCELLING * np.minimum(-at_upper[0], 1)
            jet = jets.log_difference(at_lower, at_upper)
            if cancels.any():
                middle = density((bounds[0] + bounds[1]) / 2, at)
                middle[0] += np.log(bounds[1] - bounds[0])
                np.copyto(jet, middle, where=cancels & (bounds[1] - bounds[0] < 1e-2))
            if far_left and underflows.any():
                at_lower, at_upper = from_tail(far_left, bounds, at, -np.inf)
                np.copyto(jet, jets.log_difference(at_upper, at_lower), where=underflows)
            return jet

        return cls(density, survival, interval)


class WorkingParameter(NamedTuple):
    """A working parameter: its bounds, and what it means if the likelihood is highest on one ("" if that is a fit)."""

    low: float = -np.inf
    high: float = np.inf
    at_bound: str = ""
    is_scale: bool = False
    """Positive, and measured against its own size."""


class Reparameterised(NamedTuple):
    """The parameters that the terms take, as functions of the working ones, with those derivatives that are not 0."""

    values: Sequence[Any]
    slopes: dict[tuple[int, int], Any]
    bends: dict[tuple[int, int, int], Any]


@dataclass(frozen=True)
class Form:
    """A family on standardised values, in working parameters that make its log-likelihood nearly a quadratic."""

    terms: RowTerms
    parameters: tuple[WorkingParameter, ...]
    starts: Callable[[StandardSample], Sequence[Sequence[Any]]]
    """One or more starts, each with an entry per parameter. NaN skips a start for that group."""
    natural: Callable[..., Sequence[Any] | Floats]
    """(sample, *theta) to the natural parameters. It is differentiated by a complex step."""
    logarithmic: bool = True
    can_narrow: bool = True
    """Whether it can close in on one value."""
    two_points: Callable[[Block], tuple[Floats, Floats]] | None = None
    """For each group, two values with the same sufficient statistics as its exact rows."""
    is_costly: bool = False
    """Whether a row costs more than sorting it, so that ties are merged first."""
    has_kinks: bool = False
    """Whether a row's log-likelihood has a corner as a function of its value, so that nearby rows cannot be merged."""
    fewest_values: int = 0
    """How many different finished values it needs."""
    reparameterise: Callable[..., Reparameterised] | None = None
    """A change of working parameters that straightens a valley along which Newton's method would creep."""
    if_all_late: Form | None = None
    """The form for a group whose rows all entered late, where the likelihood can rise towards other limits."""
    objection: tuple[str, Callable[..., Bools]] | None = None
    """A reason to refuse a peak, and from (sample, *theta) the groups for which it holds."""
    search: Callable[[Form, StandardSample, Floats], SearchResult] | None = None
    """Stands in for the plain search where the bounds depend on the data."""


def log_likelihood(form: Form, sample: StandardSample, theta: Floats) -> Floats:
    """Each group's jet, [group, jet row], at theta, [group, parameter]. It is per finished item, so about 1 in size."""
    size = theta.shape[1]
    changed = form.reparameterise(*theta.T) if form.reparameterise else None
    inner = np.array(changed.values) if changed else theta.T
    density, survival, interval = form.terms
    totals = np.zeros((jets.height(size), len(sample)))
    if len(sample.entry):
        sample.entry.add_to(totals, lambda chunk: survival(chunk.values[0], At(inner, sample, chunk)))
        totals *= -1
    sample.running.add_to(totals, lambda chunk: survival(chunk.values[0], At(inner, sample, chunk)))
    sample.exact.add_to(totals, lambda chunk: density(chunk.values[0], At(inner, sample, chunk)))
    sample.interval.add_to(totals, lambda chunk: interval(chunk.values, At(inner, sample, chunk)))
    jet = (totals / sample.finished).T
    return _chain_rule(jet, changed) if changed else jet


def _chain_rule(jet: Floats, changed: Reparameterised) -> Floats:
    size = len(changed.values)
    rows, slopes = jets.hessian_rows(size), np.zeros((len(jet), size, size))
    for (inner, i), slope in changed.slopes.items():
        slopes[:, inner, i] = slope
    jet[:, rows] = slopes.mT @ jet.take(rows, axis=1) @ slopes
    for (inner, i, j), bend in changed.bends.items():
        jet[:, rows[i, j]] += jet[:, 1 + inner] * bend
    jet[:, 1 : size + 1] = (jet[:, 1 : size + 1, None] * slopes).sum(axis=1)
    return jet
