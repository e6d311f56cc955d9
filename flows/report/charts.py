"""What the pictures of a prior show, as plain data. `plots` draws them to a file and `svg` into the page."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from baserate.flows.forecasts.horizon import FAR, more_than
from baserate.flows.forecasts.words import percent
from baserate.flows.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, PURPLE
from baserate.flows.text import readable
from baserate.priors import Fit, Observations
from baserate.priors.arrays import Floats
from baserate.priors.families import get_family
from baserate.priors.models.empirical import Empirical
from baserate.priors.models.group_prior import Forecast, GroupPrior
from baserate.priors.models.model import ImproperError, Model

QUANTILES = (0.1, 0.5, 0.9)
_FIT_COLOURS = (ORANGE, GREEN, PURPLE)
_POINTS = 120
_HEAVY = 8.0
"""A tail is heavy where the 99% quantile is this many medians. The exponential's is 6.6."""


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    percent: bool = False

    def grid(self, points: int = _POINTS) -> Floats:
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, points)

    def ticks(self) -> dict[float, str]:
        if self.log:
            powers = np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
            steps = (1, 3) if self.high < 500 * self.low else (1,)
            values = np.outer(10 ** powers[powers % (len(powers) // 9 + 1) == 0], steps).ravel()
        else:
            values = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        shown = values[(values >= self.low * (1 - 1e-9)) & (values <= self.high * (1 + 1e-9))].tolist()
        return {value: f"{value * 100:g}%" if self.percent else _short(value) for value in shown}


@dataclass(frozen=True)
class Series:
    """A line, or with `base` the area from there up to y."""

    label: str
    colour: str
    x: Floats
    y: Floats
    base: Floats | None = None
    dashed: bool = False
    bold: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""
    """Words in place of what cannot be drawn."""


def part_charts(part: GroupPrior, sampling: str, unit: str, watched: float) -> list[Chart]:
    """The data with the best fits, the survival curve and the prediction function, as far as the part has them.

    `watched` is the longest amount that any item of the prior was seen to reach.
    """
    charts, data = [], part.observations
    if data and not data.censored.all():
        charts = data_charts(data, part.empirical, part.fits, unit, part.model() if part.served else None)
    with suppress(ImproperError):
        if part.served or not data:
            totals = charts[1].x if charts else _stated_axis(part.model(), watched)
            charts.append(_prediction(part, totals, sampling, unit, watched))
    return charts


def data_charts(
    data: Observations, empirical: Empirical, fits: Sequence[Fit], unit: str, served: Model | None = None
) -> list[Chart]:
    """A histogram and the survival curve. Both come from `empirical`, so they allow for rows still running."""
    label = with_unit("Total", unit)
    ended = 1 - empirical.survival(np.inf)
    least, median, most = empirical.quantile(ended * np.array([0.01, 0.5, 0.99]))
    longest = max(empirical.knots[-1], data.lower.max())
    if most > _HEAVY * median:
        least = max(least, empirical.knots[1] / 3) / 2
        bulk = whole = Axis(label, least, longest * 1.5, log=True)
    else:
        start = 0.0 if least < most / 2 else max(least - 0.3 * (most - least) - 0.001 * most, 0)
        bulk = Axis(label, start, start + 1.15 * (most - start))
        whole = Axis(label, start, max(bulk.high, min(1.02 * longest, start + 2 * (most - start))))
    best = dict(zip(_FIT_COLOURS, (fit for fit in fits if not fit.failure), strict=False))
    return [_histogram(data, empirical, best, bulk), _survival(data, empirical, best, whole, served)]


def _histogram(data: Observations, empirical: Empirical, fits: dict[str, Fit], axis: Axis) -> Chart:
    bars = 40 if data.population else int(np.clip(2 * np.sqrt(data.n - data.n_censored), 8, 40))
    if axis.log:
        edges = axis.grid(bars + 1)
    else:  # Round widths, so that each bar holds equally many whole numbers.
        edges = np.array(MaxNLocator(bars, steps=[1, 2, 5, 10]).tick_values(axis.low, axis.high))
    shares = -np.diff(empirical.survival(edges))
    series = [Series("data", GREY, np.repeat(edges, 2)[1:-1], np.repeat(shares, 2), np.zeros(2 * len(shares)))]
    x = axis.grid()
    width = x * np.log(edges[1] / edges[0]) if axis.log else edges[1] - edges[0]
    series += [Series(f.family, c, x, width * _given_entry(f, data, x, density=True)) for c, f in fits.items()]
    return Chart("Data and best fits", axis, Axis("Share per bar", 0, 1.3 * shares.max(), percent=True), series)


def _survival(
    data: Observations, empirical: Empirical, fits: dict[str, Fit], axis: Axis, served: Model | None
) -> Chart:
    x = axis.grid()
    series = [Series(fit.family, colour, x, _given_entry(fit, data, x)) for colour, fit in fits.items()]
    if served:
        series.append(Series("served model", BLUE, x, 1 - served.chance_by(data.entry.min(), x), dashed=True))
    # With few rows each step of the curve is drawn.
    steps = np.union1d(x, empirical.knots * (1 - 1e-9)) if len(empirical.knots) < _POINTS else axis.grid(2 * _POINTS)
    steps = steps[steps <= max(empirical.knots[-1], data.lower.max())]
    left = empirical.survival(steps)
    series.append(Series("data", INK, steps, left, bold=True))
    floor = left[left > 1e-9].min(initial=1) / 3 if axis.log else 0
    return Chart("Survival curve", axis, Axis("Share with a larger total", floor, 1.05, axis.log, True), series)


def _given_entry(fit: Fit, data: Observations, x: Floats, *, density: bool = False) -> Floats:
    """A fit's survival or density among the totals that could be seen: those past the earliest entry."""
    family, first = get_family(fit.family), data.entry.min()
    logs = (family.log_density if density else family.log_survival)(x, *fit.parameters.values())
    return np.where(x >= first, np.exp(logs - family.log_survival(first, *fit.parameters.values())), np.nan)


def _prediction(part: GroupPrior, totals: Axis, sampling: str, unit: str, watched: float) -> Chart:
    axis = Axis(with_unit("So far, t", unit), totals.low, totals.high, totals.log)
    t = np.maximum(axis.grid(), axis.high * 1e-3 * (not axis.low))
    forecast = part.forecast(t, QUANTILES, sampling)
    floors = more_than(forecast.total, watched, t[:, None])
    # What is too far out for a number is not drawn: the band runs off the top, and a note says what is known.
    drawn = np.where(np.isnan(floors), forecast.total, np.inf)
    low, median, high = drawn.T
    beyond = forecast.extrapolated[:, 1]
    top = min(drawn[np.isfinite(drawn)].max(initial=axis.high), (30 if axis.log else 3) * axis.high)
    series = [Series("80% of totals", BLUE, t, high, low), Series("total = t", GREY, t, t, dashed=True)]
    if (np.isfinite(median) & ~beyond).any():
        series.append(Series("median", BLUE, t, np.where(beyond, np.nan, median), bold=True))
    if (beyond & np.isfinite(median)).any():
        joined = beyond | np.append(beyond[1:], False)
        series.append(Series("extrapolated median", BLUE, t, np.where(joined, median, np.nan), dashed=True, bold=True))
    top = min(top, max(FAR * watched, axis.high))
    y = Axis(with_unit("Total", unit), axis.low, axis.low + 1.03 * (top - axis.low), axis.log)
    note = _undrawn(part.model(), forecast, floors, sampling, unit)
    return Chart(f"Prediction function, {sampling} rule", axis, y, series, note)


def _undrawn(model: Model, forecast: Forecast, floors: Floats, sampling: str, unit: str) -> str:
    """Words for the first t at which the median, or else the top of the band, is endless or too far out to draw."""
    for column, label in ((1, "the median"), (2, "the top of the band")):
        if (missing := np.isinf(forecast.total[:, column]) | ~np.isnan(floors[:, column])).any():
            t, floor = forecast.t[missing][0], floors[missing, column][0]
            at = "From the start" if missing[0] else f"At t = {readable(float(f'{t:.2g}'))}"
            if np.isnan(floor):
                return f"{at}, {percent(model.chance_never(t).item())} never end, so {label} is not drawn."
            size, chance = f"{readable(floor)} {unit}".strip(), percent(model.chance_by(t, floor, sampling).item())
            return f"{at}, {label} is more than {size} ({chance} end by then)."
    return ""


def _stated_axis(model: Model, watched: float) -> Axis:
    try:
        least, median, most = model.predict(0, (0.01, 0.5, 0.99))[0]
    except ImproperError:
        return Axis("", 0, 100)
    if most > watched:
        return Axis("", 0, watched)
    if not np.isfinite(most):
        return Axis("", 0, 100 * least if np.isfinite(least) else 100)
    return Axis("", least, most, log=True) if most > _HEAVY * median else Axis("", 0, most)


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def _short(value: float) -> str:
    size, letter = next(((s, letter) for s, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if value >= s), (1, ""))
    return f"{value / size:g}{letter}" if value < 1e12 else f"{value:g}"
