"""Figures of several panels."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from baserate.flows.report.drawing import GREY, new_figure
from baserate.priors.errors import InputError

MOST_PANELS = 24


def new_panels(count: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A panel of `size` inches for each case, in a grid about as wide as it is high."""
    if count > MOST_PANELS:
        raise InputError(f"A plot shows up to {MOST_PANELS} groups, and there are {count:,}. Choose some with --where.")
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    figure, axes = new_figure(rows, columns, size=(size[0] * columns, size[1] * rows), squeeze=False)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, list(axes.flat[:count])


def footnote(figure: Figure, text: str) -> None:
    figure.supxlabel(text, fontsize=9, color=GREY)


def shared_legend(figure: Figure, panel: Axes, note: str = "") -> None:
    """One panel's legend, in a row below all of them."""
    handles, labels = panel.get_legend_handles_labels()
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False, title=note)
    legend.get_title().set(fontsize=9, color=GREY)
