"""Figures of coincidences: the experiments of the 2007 paper, and a user's points with their cluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from baserate.flows.papers.figures.panels import footnote, new_panels, shared_legend
from baserate.flows.report.drawing import BLUE, GREY, INK, ORANGE, RED, new_figure, plain
from baserate.priors.arrays import Floats
from baserate.priors.coincidences.space import Cluster, Region, SpaceCoincidence

if TYPE_CHECKING:
    import pandas as pd

_MEMBERSHIP = LinearSegmentedColormap.from_list("membership", ["#8fa3b0", ORANGE, "#a50f15"])
_MEMBERSHIP_LABEL = "Probability of belonging to the cluster, if there is one"
_STRENGTH_LABEL = "Log Bayes factor"
_DATE_MODELS = {
    "full": "The full model",
    "without-sizes": "Without sizes",
    "uniform-prior": "Uniform prior on filters",
    "unit-weights": "Unit weights (both)",
}


def coins(table: pd.DataFrame) -> Figure:
    figure, panels = new_figure(1, 2, size=(11, 4.6))
    figure.suptitle("The same count is evidence in genetics before it is in psychokinesis (2007, Experiment 1)")
    for panel, (question, rows) in zip(panels, table.groupby("question", sort=False), strict=True):
        for colour, (story, curve) in zip((RED, BLUE), rows.groupby("story", sort=False), strict=True):
            height = 1 - curve["posterior"] if question == "coincidence" else curve["posterior"]
            label = f"{story}, prior {curve['prior_probability'].iloc[0]:g}"
            panel.plot(curve["heads"], height, "o-", markevery=list(curve["is_stimulus"]), color=colour, label=label)
        panel.set_xlabel("Heads, or male rats, in 100")
        panel.legend(frameon=False, fontsize=9, loc="center right")
    panels[0].set(title="Just a coincidence?", ylabel='Probability of answering "coincidence"')
    panels[1].set(title="How likely is a cause?", ylabel="Posterior probability of a cause")
    footnote(figure, "The model, at the median priors that the paper reports. Dots are the eight stimuli.")
    return figure


def patterns(table: pd.DataFrame, points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(5, 4, size=(11, 12), width_ratios=[1, 1, 1, 1.4])
    figure.suptitle("More points in a tighter cluster make a stronger coincidence (2007, Experiments 2 and 4)")
    low, high = table["log_bayes_factor"].min(), table["log_bayes_factor"].max()
    for (*maps, bars), (varied, rows) in zip(axes, table.groupby("varied", sort=False), strict=True):
        for panel, stimulus in zip(maps, rows["stimulus"], strict=True):
            shown = points[points["stimulus"] == stimulus]
            dots = _draw_points(panel, shown[["x", "y"]].to_numpy(), shown["membership"].to_numpy(), 14)
            panel.set(xlim=(-5, 5), ylim=(-5, 5), xticks=[], yticks=[], aspect="equal")
            panel.set_title(stimulus, fontsize=10)
        maps[0].set_ylabel(str(varied).capitalize(), fontweight="bold", fontsize=11)
        _draw_bars(bars, rows["stimulus"], rows["log_bayes_factor"])
        bars.set_xlim(low - 0.2 * (high - low), high + 0.2 * (high - low))
    axes[-1, -1].set_xlabel(f"{_STRENGTH_LABEL}: cluster over chance")
    figure.colorbar(dots, ax=axes[-1, :3], location="bottom", shrink=0.7, aspect=40, label=_MEMBERSHIP_LABEL)
    footnote(figure, "New draws from the paper's Table 1. The model ignores location, so that row shows luck alone.")
    return figure


def birthdays(table: pd.DataFrame) -> Figure:
    title = "Small, natural sets of days make the strongest coincidences in birthdays (2007, Experiment 3)"
    figure = _date_panels(title, {_DATE_MODELS[str(name)]: rows for name, rows in table.groupby("model", sort=False)})
    footnote(figure, "Without sizes, no filter is penalised for holding many days, so a score mostly counts the hits.")
    return figure


def shipments(table: pd.DataFrame) -> Figure:
    title = "If a cause must explain nearly all the dates, partial patterns count for far less (2007, Experiment 5)"
    stories = ("Any share of the dates", "Nearly all the dates")
    by_alpha = zip(stories, table.groupby("alpha", sort=False), strict=True)
    return _date_panels(title, {f"{story}: {alpha}": rows for story, (alpha, rows) in by_alpha}, sharex=True)


def _date_panels(title: str, tables: Mapping[str, pd.DataFrame], sharex: bool = False) -> Figure:
    figure, panels = new_figure(1, len(tables), size=(5 + 2.4 * len(tables), 5.6), sharey=True, sharex=sharex)
    figure.suptitle(title)
    for panel, (name, rows) in zip(panels, tables.items(), strict=True):
        _draw_bars(panel, rows["stimulus"], rows["log_bayes_factor"])
        panel.margins(x=0.2)
        panel.set_title(name, fontsize=11)
        panel.set_xlabel(f"{_STRENGTH_LABEL}: cause over chance")
    return figure


def _draw_bars(panel: Axes, names: Any, strengths: Any) -> None:
    bars = panel.barh(names, strengths, color=np.where(strengths > 0, BLUE, GREY), height=0.65)
    panel.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
    panel.axvline(0, color=INK, linewidth=0.8)
    panel.use_sticky_edges = False
    panel.set_ylim(len(names) - 0.4, -0.6)


def clusters(cases: Mapping[str, tuple[Floats, SpaceCoincidence]], region: Region, axes: tuple[str, str]) -> Figure:
    """Each case's points, coloured by membership, with the cluster where the pattern favours one."""
    figure, panels = new_panels(len(cases), size=(7.2, 6.8) if len(cases) == 1 else (4.4, 4))
    width, height = region.x1 - region.x0, region.y1 - region.y0
    for panel, (name, (points, score)) in zip(panels, cases.items(), strict=True):
        dots = _draw_points(panel, points, score.membership, float(np.clip(8000 / len(points), 1, 28)))
        if score.log_bayes_factor > 0:
            _draw_cluster(panel, score.cluster, "-", "Most probable cluster, to 2 standard deviations")
            for rival in score.rivals:
                _draw_cluster(panel, rival, "--", "Rival cluster")
        strength = f"log Bayes factor {score.log_bayes_factor:.2f}"
        finding = f"{'Favours a cluster' if score.log_bayes_factor > 0 else 'Favours chance'}: {strength}"
        panel.set_title(f"{plain(name)}\n{finding}" if name else finding, fontsize=11)
        panel.set(
            xlim=(region.x0, region.x1), ylim=(region.y0, region.y1), xlabel=plain(axes[0]), ylabel=plain(axes[1])
        )
        panel.set_box_aspect(np.clip(height / width, 1 / 5, 5))
    figure.colorbar(dots, ax=panels, shrink=min(0.8, 5 / figure.get_figheight()), label=_MEMBERSHIP_LABEL)
    fullest = max(panels, key=lambda panel: len(panel.lines))
    if fullest.lines:
        shared_legend(figure, fullest)
    return figure


def _draw_points(panel: Axes, points: Floats, membership: Floats, size: float) -> PathCollection:
    panel.spines[:].set_visible(True)
    x, y = points[np.argsort(membership)].T
    colours: dict[str, Any] = {"c": np.sort(membership), "cmap": _MEMBERSHIP, "vmin": 0, "vmax": 1}
    return panel.scatter(x, y, size, linewidths=0, clip_on=False, rasterized=len(x) > 5000, **colours)


def _draw_cluster(panel: Axes, cluster: Cluster, style: str, label: str) -> None:
    angle = np.linspace(0, 2 * np.pi, 200)
    x = cluster.centre_x + 2 * cluster.spread_x * np.cos(angle)
    y = cluster.centre_y + 2 * cluster.spread_y * np.cos(angle - np.arccos(cluster.correlation))
    is_new = label not in panel.get_legend_handles_labels()[1]
    panel.plot(x, y, style, color=INK, linewidth=1.2, label=label if is_new else None)
    panel.plot(cluster.centre_x, cluster.centre_y, "+", color=INK, markersize=10)
