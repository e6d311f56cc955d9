"""Forecasts from a family with given parameters, to about nine digits, however far into the tail."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.errors import InputError
from baserate.priors.families import Family, get_family
from baserate.priors.models.curve import log_sum_from
from baserate.priors.models.model import ImproperError, Model, improper_at_zero

_LOG_RANGE = 700.0
_CELL = 0.125
_NEGLIGIBLE = 30.0
"""A rise in the level beyond which the remaining mass does not matter."""
_HUGE = 1e300
_MOST_SOLVED = 8000
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


@dataclass(frozen=True)
class PowerLaw(Model):
    """p(T) ~ T^-gamma from x_min upwards. Under the uniform rule the median is 2^(1/gamma) t."""

    gamma: float
    x_min: float = 0.0

    def _exponent(self, sampling: str) -> float:
        exponent = self.gamma - (sampling == "survival")
        if exponent <= 0:
            raise ImproperError(
                f"Under the survival rule a power law with gamma = {self.gamma:g} is improper: gamma must be above 1. "
                "Use the uniform rule."
            )
        return exponent

    def _start(self, t: Floats) -> Floats:
        if not self.x_min and not t.all():
            raise ImproperError("At t = 0 a power law with no x_min is improper. Give a t above 0.")
        return np.maximum(t, self.x_min)

    def _level(self, x: Floats, sampling: str) -> Floats:
        return self._exponent(sampling) * np.log(self._start(x))

    def _total(self, t: Floats, rise: Floats, sampling: str) -> Floats:
        with np.errstate(over="ignore"):
            return self._start(t)[:, None] * np.exp(rise / self._exponent(sampling))


class Gott(PowerLaw):
    """Gott's rule, t / (1 - q), whatever the sampling."""

    def _exponent(self, sampling: str) -> float:
        return 1.0

    def _start(self, t: Floats) -> Floats:
        if not t.all():
            raise ImproperError("Gott's rule only multiplies t, so it has no answer at t = 0. Give a t above 0.")
        return t


GOTT = Gott(1.0)


@dataclass(frozen=True)
class FamilyModel(Model):
    """Works in u = log x: brackets each answer on a lattice, then polishes it with Newton's method."""

    family: Family
    parameters: tuple[float, ...]
    endless: bool = False

    def _level(self, x: Floats, sampling: str) -> Floats:
        with np.errstate(all="ignore"):
            u = _logs(x)
            return self._hazard(u) if sampling == "survival" else self._uniform(u, 0.0)[2](u)

    def _total(self, t: Floats, rise: Floats, sampling: str) -> Floats:
        with np.errstate(all="ignore"):
            u = _logs(t)
            if len(u) <= _MOST_SOLVED:
                return np.exp(self._solve(u, rise, sampling))
            # A prediction function is smooth, so for many t it is solved at a few thousand and interpolated.
            rows = _spread_rows(u)
            solved = self._solve(u[rows], rise if rise.ndim == 1 else rise[rows], sampling)
            return np.exp(np.column_stack([np.interp(u, u[rows], column) for column in solved.T]))

    def _hazard(self, u: Floats) -> Floats:
        return np.fmin(-self.family.log_survival(np.exp(u), *self.parameters), _HUGE)

    def _log_density(self, u: Floats) -> Floats:
        return np.fmax(self.family.log_density(np.exp(u), *self.parameters), -_HUGE)

    def _solve(self, u: Floats, rise: Floats, sampling: str) -> Floats:
        level: Callable[[Floats], Floats]
        if sampling == "survival":
            level = self._hazard
            start = level(u)[:, None]
            target = start + rise
            knots = self._lattice(u, np.min(target, where=target > start, initial=_HUGE), target.max())
            levels = level(knots)
        else:
            knots, levels, level = self._uniform(u, rise.max())
            start = level(u)[:, None]
            target = start + rise

        def log_slope(points: Floats, there: Floats) -> Floats:
            return self._log_density(points) + there + points * (sampling == "survival")

        above = np.searchsorted(levels, target)
        cell = np.clip(above, 1, len(knots) - 1) - 1
        low, high = np.maximum(knots[cell], u[:, None]), knots[cell + 1]
        guess, bend = _inverse_spline(target, cell, knots, levels, log_slope(knots, levels))
        guess = np.clip(guess, low, high)
        # Only the answers that are still moving are worked on.
        places = np.flatnonzero((target > start) & (above < len(knots)))
        solved = np.where(target > start, np.inf, u[:, None])
        low, high, guess, target, bend = (array.ravel()[places] for array in (low, high, guess, target, bend))
        for _ in range(60):
            here = level(guess)
            low, high = np.where(here < target, guess, low), np.where(here < target, high, guess)
            step = (target - here) / np.exp(log_slope(guess, here))
            # Far above the target on a steep level, Newton's steps creep, and halving is quicker.
            miss = np.abs(here - target) / (1 + np.abs(target))
            is_inside = (guess + step >= low) & (guess + step <= high) & (miss < 3)
            guess = solved.flat[places] = np.where(is_inside, guess + step, (low + high) / 2)
            # A Newton step leaves an error of bend * step^2 / 2.
            is_close = (np.abs(step) < 1e-7) & (miss < 1e-5) | ((bend + 1) * step * step < 4e-10) & (miss < 1e-4)
            if not (moving := ~(is_inside & is_close) & (high - low > 1e-12)).any():
                break
            places, low, high, guess, target, bend = (a[moving] for a in (places, low, high, guess, target, bend))
        return solved

    def _lattice(self, u: Floats, least: float, most: float) -> Floats:
        """Even steps, from the smallest u or where the hazard nears `least`, past the largest u and `most`."""
        bottom, top = np.floor(u.min()), u.max()
        # Most hazards pass both within a few steps, so the far steps are tried only if need be.
        steps = np.arange(max(bottom, np.floor(top if top > -_LOG_RANGE else 0) - 30), max(top, 0) + 21)
        hazard = self._hazard(steps)
        if hazard[-1] < most or (steps[0] > bottom and hazard[0] >= least > -np.inf):
            steps = np.arange(bottom, max(_LOG_RANGE, top + 2))
            hazard = self._hazard(steps)
        last = steps[np.argmax(np.append(hazard[:-1] >= most, True) & (steps > top))]
        first = steps[hazard < least].max(initial=bottom)
        return np.arange(min(first, last - 1), last + _CELL / 2, _CELL)

    def _uniform(self, u: Floats, rise: float) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """Knots, the uniform rule's level at each, and its level anywhere between them."""
        if u.min() == -_LOG_RANGE:
            nearest, near = self._log_density(np.array([-_LOG_RANGE, -_LOG_RANGE / 2]))
            if nearest > -_HUGE and nearest > near - 1e-3:
                raise improper_at_zero()
        knots = self._lattice(u, -np.inf, self._hazard(u.max(keepdims=True))[0] + rise + _NEGLIGIBLE)
        hazard = self._hazard(knots)
        for _ in range(20):
            is_crowded = ((knots[1:] - knots[:-1]) * -np.expm1(hazard[:-1] - hazard[1:]) > 0.005) & (
                hazard[:-1] < _NEGLIGIBLE
            )
            if not is_crowded.any():
                break
            middles = (knots[:-1] + knots[1:])[is_crowded] / 2
            order = np.argsort(knots := np.concatenate([knots, middles]))
            knots, hazard = knots[order], np.concatenate([hazard, self._hazard(middles)])[order]
        masses = self._log_mass(knots[:-1], knots[1:], hazard[:-1], hazard[1:])
        tails = log_sum_from(np.append(masses, -hazard[-1] - knots[-1]))

        def level(points: Floats) -> Floats:
            above = np.minimum(np.searchsorted(knots, points), len(knots) - 1)
            return -np.logaddexp(
                self._log_mass(points, knots[above], self._hazard(points), hazard[above]), tails[above]
            )

        return knots, -tails, level

    def _log_mass(self, low: Floats, high: Floats, hazard: Floats, hazard_above: Floats) -> Floats:
        """The log of the integral of p(x) / x over a cell: the cell's exact probability over its harmonic mean x."""
        rise = np.maximum(hazard_above - hazard, 0)
        # Far into a light tail the mass sits at the start of the cell, so the nodes go there.
        reach = (high - low) / np.maximum(rise / _NEGLIGIBLE, 1)
        stretches = np.exp(np.multiply.outer((_NODES + 1) / 2, reach))
        logs = np.fmax(self.family.log_density(np.exp(low) * stretches, *self.parameters), -_HUGE)
        density = (np.exp(logs - logs.max(axis=0)).T * _WEIGHTS).T
        stretch = (density * stretches).sum(axis=0) / density.sum(axis=0)
        return np.log(-np.expm1(-rise) / stretch) - hazard - low


def _inverse_spline(
    target: Floats, cell: Ints, knots: Floats, levels: Floats, log_slopes: Floats
) -> tuple[Floats, Floats]:
    """Where the level reaches `target`, by Hermite's cubic in its cell, and how fast the log slope changes there."""
    widths, rises = knots[1:] - knots[:-1], levels[1:] - levels[:-1]
    # A slope is the difference of two logs as large as the level, so far out it is only rounding error.
    bends = np.where(levels[1:] < 1e6, np.abs(log_slopes[1:] - log_slopes[:-1]) / widths, np.inf)
    # Where the slope changes manyfold within a cell, a straight line is the safer guess.
    first, second = (
        np.where(bends * widths < 2, rises * np.exp(-end) - widths, 0)[cell]
        for end in (log_slopes[:-1], log_slopes[1:])
    )
    share = np.fmax(np.fmin((target - levels[cell]) / rises[cell], 1), 0)
    curved = (1 - share) * (first * (1 - share) - second * share)
    return knots[cell] + share * (widths[cell] + np.where(np.isfinite(curved), curved, 0)), bends[cell]


def _logs(x: Floats) -> Floats:
    return np.clip(np.log(x), -_LOG_RANGE, _LOG_RANGE)


def _spread_rows(u: Floats) -> Ints:
    """Rows in the order of u, on both sides of each of many even steps in u."""
    order = np.argsort(u)
    ordered = u[order]
    steps = np.linspace(ordered[np.argmax(ordered > -_LOG_RANGE)], ordered[-1], _MOST_SOLVED // 2)
    after = np.searchsorted(ordered, steps)
    return order[np.union1d(after, np.maximum(after - 1, 0))]


def family_model(name: str, parameters: Mapping[str, float]) -> Model:
    """The model of a family with the given parameters.

    Args:
        name: A name in FAMILIES, or `<name>_cure`.
        parameters: Each of the family's parameters by name. A power law may leave out `x_min`.

    >>> family_model("exponential", {"scale": 10}).predict(5).round(2).item()
    11.93
    """
    family = get_family(name)
    if family.name == "power_law" and set(parameters) == {"gamma"}:
        family.check(parameters["gamma"], 1.0)
        return PowerLaw(parameters["gamma"])
    if set(parameters) != set(family.parameters):
        wanted = ", ".join(f"{parameter}=..." for parameter in family.parameters)
        raise InputError(f"Give each parameter by name, as in {family.name}({wanted}).")
    values = tuple(float(parameters[parameter]) for parameter in family.parameters)
    family.check(*values)
    if family.name == "power_law":
        return PowerLaw(*values)
    return FamilyModel(family, values, endless=parameters.get("cure", 0) > 0)


def is_spec(text: str) -> bool:
    """Whether the text is meant as a model, and not as the name of a stored prior."""
    return "(" in text or text.strip().casefold() == "gott"


def parse_spec(text: str) -> Model:
    """The model that a text stands for.

    Args:
        text: `gott`, or a family with its parameters, such as `erlang(beta=9.34)`.

    >>> parse_spec("gott").predict(30, [0.5, 0.9]).round().tolist()
    [[60.0, 300.0]]
    """
    spec = text.strip().casefold()
    if spec == "gott":
        return GOTT
    call = re.fullmatch(r"([\w-]+)\s*\((.*)\)", spec)
    if not call:
        raise InputError(f'{text!r} is not a model. Write a family with its parameters, as in "erlang(beta=9.34)".')
    pairs = [[side.strip() for side in pair.partition("=")[::2]] for pair in call[2].split(",") if pair.strip()]
    parameters = {}
    for name, value in pairs:
        if name in parameters:
            raise InputError(f"In {text!r}, {name} is given twice. Remove one.")
        try:
            parameters[name] = float(value or "nan")
        except ValueError:
            raise InputError(f"In {text!r}, {value!r} is not a number. Write it like 9.34.") from None
    return family_model(call[1], parameters)
