"""What the page shows of the items that are open: all of them together, and on request one by one."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from baserate.flows.forecasts.backlog import BacklogForecast, forecast_backlog
from baserate.flows.forecasts.listing import naming_columns, reword
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import forecast_items, most_overdue_first
from baserate.flows.report.charts import Axis, Chart, Series, with_unit
from baserate.flows.report.drawing import BLUE
from baserate.flows.text import readable
from baserate.priors.data.items import Items
from baserate.priors.errors import InputError

MOST_ITEMS = 500
_MOST_GROUPS = 100
_LONGEST_TEXT = 300
_HORIZONS = 16
_SHOWN = ("group", "t", "total", "total_p90", "finish_at", "finish_p90", "overdue", "extrapolated")


def open_work(question: Question, with_items: bool) -> dict[str, Any] | None:
    """The backlog's sentences, chart and groups, and `with_items` a list. None where a prior keeps no open items."""
    try:
        found = forecast_backlog(question)
    except InputError:
        return None
    whole, *groups = found.table.to_pylist()
    if not whole["counted"]:
        return None
    groups = sorted((row for row in groups if row["open"]), key=lambda row: -row["open"])
    return {
        "forecast": found,
        "whole": whole,
        "chart": _progress(question, found, whole),
        "groups": groups[:_MOST_GROUPS],
        "smaller_groups": len(groups[_MOST_GROUPS:]),
        "list": _listed(question, found.items) if with_items else None,
    }


def _progress(question: Question, found: BacklogForecast, whole: dict[str, Any]) -> Chart:
    """How many will be done as time passes, for no longer than any item was watched."""
    assert found.model
    wait = min(whole["ninety_done_in"], 3 * whole["half_done_in"], found.watched)
    x = Axis(with_unit("Time ahead", question.unit), 0, float(f"{max(wait, whole['within']):.2g}"))
    # The curve is steepest at its start.
    horizons = x.high * np.linspace(0, 1, _HORIZONS + 1) ** 2
    counts = [found.model.done_within(horizon) for horizon in horizons[1:]]
    done, low, high = (np.array([0, *(at[name][0] for at in counts)]) for name in ("done", "done_p10", "done_p90"))
    series = [Series("80% range", BLUE, horizons, high, low), Series("expected", BLUE, horizons, done, bold=True)]
    span = f"{readable(x.high)} {question.unit}".strip()
    note = f"Within {span}: about {done[-1]:,.0f} (80% range: {low[-1]:,.0f} to {high[-1]:,.0f})."
    return Chart("How many will be done", x, Axis("Items done", 0, 1.03 * whole["open"]), series, note)


def _listed(question: Question, items: Items) -> dict[str, Any]:
    """The most overdue first. Each row has the forecast's columns, and `names`: the cells that tell which it is."""
    table, _ = forecast_items(question, items, "", None)
    order, naming = most_overdue_first(table)[:MOST_ITEMS], naming_columns(question, items, table)
    listed = table.take(order)
    rows = listed.select([name for name in _SHOWN if name in table.column_names]).to_pylist()
    reword(question, replace(items, open_columns=None).take(order), "", rows)
    for place, row in enumerate(rows):
        row["names"] = [text for name in naming if (text := _as_name(listed[name][place].as_py()))]
    overdue = pc.sum(table["overdue"]).as_py()
    return {"rows": rows, "count": len(table), "overdue": overdue, "dated": "finish_at" in table.column_names}


def _as_name(cell: object) -> str:
    """Flags and measurements name nothing."""
    if isinstance(cell, float):
        cell = int(cell) if cell.is_integer() else None
    text = "" if cell is None or isinstance(cell, bool) else str(cell)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
