"""A chart's geometry for the page. matplotlib is too slow for the hundreds of charts that many groups need."""

import numpy as np
from numpy.typing import ArrayLike

from baserate.flows.report.charts import Axis, Chart, Series

WIDTH, HEIGHT = 1000, 680
"""Of the area inside the axes, in units so fine that whole numbers do."""


def across(axis: Axis, values: ArrayLike) -> np.ndarray:
    return np.round(WIDTH * _share(axis, values))


def down(axis: Axis, values: ArrayLike) -> np.ndarray:
    return np.round(HEIGHT * (1 - _share(axis, values)))


def path(chart: Chart, series: Series) -> str:
    """The path's `d`. A line has a gap where it has no value; an area reaches the top where it has no end."""
    x, y = across(chart.x, series.x), down(chart.y, series.y)
    if series.base is not None:
        return _line(np.append(x, x[::-1]), np.append(y, down(chart.y, series.base)[::-1])) + "z"
    known = np.flatnonzero(np.isfinite(series.y))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return "".join(_line(x[run], y[run]) for run in runs if len(run) > 1)


def _line(x: np.ndarray, y: np.ndarray) -> str:
    steps = np.diff(np.column_stack([x, y]).astype(int), axis=0)
    return f"M{x[0]:.0f} {y[0]:.0f}l" + " ".join(map(str, steps.ravel().tolist())).replace(" -", "-")


def _share(axis: Axis, values: ArrayLike) -> np.ndarray:
    """From 0 at the axis's start to 1 at its end. What lies far outside is drawn a little outside, and cut off."""
    scale = (lambda v: np.log(np.maximum(v, 1e-300))) if axis.log else np.asarray
    return np.clip((scale(values) - scale(axis.low)) / (scale(axis.high) - scale(axis.low)), -1, 2)
