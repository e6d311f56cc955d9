"""The charts of a prior or of a ranking, as a picture file."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from baserate.flows.forecasts.horizon import longest_watched
from baserate.flows.report.charts import Chart, data_charts, part_charts
from baserate.flows.report.drawing import new_figure, plain, save_figure
from baserate.priors import Fit, InputError, Observations, Prior
from baserate.priors.models.empirical import estimate
from baserate.store.atomic import PUBLIC


def plot_prior(prior: Prior, path: Path | str, group: str = "", access: int = PUBLIC) -> None:
    """The data with the best fits, the survival curve and the prediction function."""
    charts = part_charts(prior.part(group), prior.sampling, prior.unit, longest_watched(prior))
    if not charts:
        raise InputError(f"There is nothing to draw: this prior has no data, and no forecast under {prior.sampling}.")
    _save(charts, ": ".join(filter(None, [prior.provenance.name, group])), path, access)


def plot_fits(data: Observations, fits: Sequence[Fit], path: Path | str, unit: str = "", access: int = PUBLIC) -> None:
    """The histogram and the survival curve of the data, with the first three fits that worked."""
    _save(data_charts(data, estimate(data), fits, unit), "", path, access)


def _save(charts: Sequence[Chart], title: str, path: Path | str, access: int) -> None:
    figure, panels = new_figure(1, len(charts), size=(3.5 * len(charts), 3.2), squeeze=False)
    for chart, panel in zip(charts, panels[0], strict=True):
        _draw(chart, panel)
    if title:
        figure.suptitle(fill(plain(title), 30 * len(charts)), x=0.005, ha="left", fontweight="bold")
    save_figure(figure, path, access)


def _draw(chart: Chart, panel: Axes) -> None:
    for name, axis in (("x", chart.x), ("y", chart.y)):
        ticks = axis.ticks()
        panel.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}lim": (axis.low, axis.high)})
        getattr(panel, f"set_{name}ticks")(list(ticks), list(ticks.values()))
        getattr(panel, f"set_{name}label")(plain(axis.label), fontsize=9.5)
    if chart.note:
        place = {"xycoords": panel.xaxis.label, "xytext": (0, -4), "textcoords": "offset points"}
        panel.annotate(fill(plain(chart.note), 46), (0.5, 0), ha="center", va="top", fontsize=8.5, **place)  # type: ignore[arg-type]
    panel.minorticks_off()
    for series in chart.series:
        if series.base is None:
            style = {"linestyle": "--" if series.dashed else "-", "linewidth": 2.0 if series.bold else 1.3}
            panel.plot(series.x, series.y, color=series.colour, label=series.label, **style)  # type: ignore[arg-type]
        else:
            base, top = np.minimum([series.base, series.y], 2 * chart.y.high)
            panel.fill_between(series.x, base, top, color=series.colour, alpha=0.25, linewidth=0, label=series.label)
    panel.set_title(chart.title, fontsize=10.5, loc="left")
    panel.legend(frameon=False, fontsize=8.5)
