"""Figures of prediction functions: those of the 2006 paper, and people's guesses beside the fits to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from baserate.flows.papers.figures.panels import footnote, new_panels, shared_legend
from baserate.flows.report.drawing import BLUE, COLOURS, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY, new_figure, plain
from baserate.priors.errors import InputError
from baserate.priors.models.model import Model
from baserate.priors.models.parametric import GOTT, family_model
from baserate.priors.subjective import Inference, median_total

if TYPE_CHECKING:
    import pandas as pd

_FAMILIES = {
    "gaussian": ("Gaussian", "the mean, then just above t", GREEN),
    "power_law": ("Power law", "a multiple of t", BLUE),
    "erlang": ("Erlang", "t plus a constant", ORANGE),
}
_GOTT_LABEL = "Gott's rule, 2t"


class Guesses(NamedTuple):
    title: str
    unit: str
    inference: Inference
    others: Mapping[str, Model]
    """Drawn for comparison, as Gott's rule always is."""


def families(table: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2, 3, size=(11, 6.6))
    figure.suptitle("The shape of the prior sets the shape of the prediction (2006, Figure 1)")
    for (above, below), (family, rows) in zip(axes.T, table.groupby("family", sort=False), strict=True):
        name, rule, _ = _FAMILIES[str(family)]
        for colour, (parameters, curve) in zip(COLOURS, rows.groupby("parameters", sort=False), strict=False):
            above.plot(curve["x"], curve["density"], color=colour, label=parameters)
            below.plot(curve["x"], curve["predicted"], color=colour)
        above.set(title=f"{name} prior", xlabel="Total", ylabel="Prior density", xlim=(0, 50), yticks=[])
        above.set_ylim(0, 0.5 if family == "power_law" else 1.45 * rows["density"].max())
        above.legend(frameon=False, fontsize=9, loc="upper right")
        below.plot([0, 40], [0, 40], ":", color=GREY, label="total = t")
        below.set(title=f"Predict {rule}", xlabel="So far, t", ylabel="Predicted total", xlim=(0, 40), ylim=(0, 70))
        below.legend(frameon=False, fontsize=9, loc="lower right")
    return figure


def everyday(
    titles: Mapping[str, str], shapes: pd.DataFrame, curves: pd.DataFrame, people: pd.DataFrame, note: str
) -> Figure:
    figure, axes = new_figure(4, 4, size=(13, 11), height_ratios=[1, 1.7] * 2)
    figure.suptitle("People's predictions beside the optimal ones from today's data (2006, Figure 2)")
    for above, below, (name, title) in zip(axes[::2].flat, axes[1::2].flat, titles.items(), strict=True):
        shape, curve, dots = (table[table["name"] == name] for table in (shapes, curves, people))
        unit = plain(shape["unit"].iloc[0])
        above.stairs(shape["share"], [0, *shape["upper"]], fill=True, color=SKY)
        above.set_title(title, fontweight="bold")
        above.set(xlabel=f"Total ({unit})", ylabel="Share of totals", xlim=0)
        above.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        above.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        below.plot(curve["t"], curve["todays_prior"].mask(curve["extrapolated"]), color=BLUE, label="Today's prior")
        below.plot(curve["t"], curve["todays_prior"], color=BLUE, alpha=0.3, label="The same, beyond its data")
        below.plot(curve["t"], curve["subjective_prior"], "--", color=RED, label="People's own prior")
        below.plot(curve["t"], curve["gott"], ":", color=GREY, label=_GOTT_LABEL)
        below.plot(dots["t"], dots["people"], "o", color=INK, label="People's median")
        top = 1.25 * max(dots["people"].max(), dots["todays_prior"].max())
        below.set(xlabel=f"So far, t ({unit})", ylabel="Predicted total", xlim=0, ylim=(0, top))
    shared_legend(figure, axes[1, 0], note)
    return figure


def guesses(cases: Sequence[Guesses], note: str = "") -> Figure:
    figure, panels = new_panels(len(cases), size=(6, 4.8))
    figure.suptitle("Which prior is behind the guesses?")
    for panel, case in zip(panels, cases, strict=True):
        _draw_guesses(panel, case)
    if note:
        footnote(figure, note)
    return figure


def _draw_guesses(panel: Axes, case: Guesses) -> None:
    medians, unit = case.inference.medians, f" ({plain(case.unit)})" if case.unit else ""
    panel.set(title=plain(case.title), xlabel=f"So far, t{unit}", ylabel=f"Predicted total{unit}")
    finite = np.isfinite(medians.median)
    if not finite.any():
        panel.text(0.5, 0.5, "No median guess is a finite number", ha="center", transform=panel.transAxes)
        return
    t, median, low, high = (column[finite] for column in (medians.t, medians.median, medians.low, medians.high))
    grid = np.linspace(0.005, 1.08, 200) * t.max()
    for rank, fit in enumerate(fit for fit in case.inference.fits if not fit.failure):
        name, _, colour = _FAMILIES[fit.model]
        values = ", ".join(f"{key} = {value:.3g}" for key, value in fit.parameters.items())
        label = f"{name}, {values}{'' if rank else ' (best fit)'}"
        curve = median_total(family_model(fit.model, fit.parameters), grid)
        panel.plot(grid, curve, color=colour, linewidth=1.2 if rank else 2.5, label=label)
    for index, (name, model) in enumerate(case.others.items()):
        try:
            curve = median_total(model, grid)
        except InputError:
            continue  # The table of matches says why this one has no prediction function.
        panel.plot(grid, curve, "--", color=(RED, PURPLE, SKY)[index % 3], label=plain(name))
    panel.plot(grid, median_total(GOTT, grid), ":", color=GREY, label=_GOTT_LABEL)
    has_bars = bool((high > low).any())
    if has_bars:
        panel.vlines(t, low, high, color=INK, linewidth=1.2)
    label = "Median guess, with its 68% interval" if has_bars else "Median guess"
    panel.plot(t, median, "o", color=INK, markersize=5 if len(t) < 50 else 2, label=label)
    panel.set(xlim=(0, grid[-1]), ylim=(0, 1.6 * high.max()))
    panel.legend(fontsize=8.5, edgecolor="none", loc="upper left")
