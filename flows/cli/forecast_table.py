"""The forecasts of many items: to a file, as JSON, or as a table for people."""

import math
import shutil
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.flows.cli.json_table import json_pieces
from baserate.flows.cli.output import print_rows
from baserate.flows.files import write_table
from baserate.flows.forecasts.ageing import spelled
from baserate.flows.forecasts.horizon import more_than
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import forecast_items, most_overdue_first, runs_of
from baserate.flows.forecasts.words import far_cell, percent
from baserate.flows.text import note, printable, readable
from baserate.priors.data.items import Items
from baserate.sources.values.table import matching_names
from baserate.sources.values.units import seconds_in

_ORDER = (
    "group",
    "t",
    "quantile",
    "total",
    "total_p90",
    "finish_at",
    "finish_p90",
    "chance_by_time",
    "chance_in_the_end",
)
_FLAGS = ("overdue", "extrapolated")
_FINISH_OF = {"total": "finish_at", "total_p90": "finish_p90"}
_DISPENSABLE = ("finish_p90", "total_p90", "extrapolated", "group", "finish_at")
_MOST_OWN_COLUMNS = 2
_WIDEST_TEXT = 24
_LINES_AROUND = 9


def deliver_forecasts(
    question: Question,
    items: Items,
    group: str,
    by_time: str | None,
    output: Path | None,
    as_json: bool,
    *,
    overdue_first: bool,
    access: int,
) -> None:
    """Files and JSON keep the items' order. With `overdue_first`, a terminal gets as many rows as fit its screen.

    `access` is the most that the file may allow.
    """
    table, notes = forecast_items(question, items, group, by_time)
    for line in notes:
        note(line)
    if question.outcome:
        note(f"The totals are among items that end as {question.outcome}, and chance_in_the_end is extrapolated.")
    if output:
        write_table(table, output, access)
        note(f"Wrote {len(table):,} rows to {output}.")
    if as_json:
        for piece in json_pieces(table):
            click.echo(piece, nl=False)
    elif not output and len(table):
        _print_table(question, items, group, table, overdue_first)


def _print_table(question: Question, items: Items, group: str, table: pa.Table, overdue_first: bool) -> None:
    screen = shutil.get_terminal_size() if sys.stdout.isatty() else None
    order = most_overdue_first(table) if overdue_first else np.arange(len(table))
    if screen and overdue_first:
        order = order[: max(screen.lines - _LINES_AROUND, 3)]
    own = _own_columns(question, items, table)
    hidden = {"quantile": list(question.quantiles) == [0.5], "total_p90": "finish_p90" in table.column_names}
    shown = [*own, *(name for name in _ORDER if name in table.column_names and not hidden.get(name)), *_FLAGS]
    rows = table.select(list(dict.fromkeys([*shown, *_FINISH_OF]))).take(order).to_pylist()
    _reword(question, replace(items, open_columns=None).take(order // len(question.quantiles)), group, rows)
    if screen:
        shown = _fitted(rows, shown, own, screen.columns)
    print_rows(rows, False, shown)
    if overdue_first:
        overdue = pc.sum(table["overdue"]).as_py() // len(question.quantiles)
        note(f"{overdue:,} of {len(items):,} are overdue." + f" Amounts are in {question.unit}." * bool(question.unit))
    if len(rows) < len(table):
        note(f"{len(table) - len(rows):,} more rows are not shown. --output FILE or --json gives them all.")


def _own_columns(question: Question, items: Items, table: pa.Table) -> list[str]:
    """The columns that name an item: the key first, and none that the forecast's own columns repeat."""
    names, settings = table.column_names[: items.open_columns.num_columns], question.settings
    by = [by] if isinstance(by := settings.get("by", ()), str) else by
    keys, repeated = (
        [name for wanted in columns if wanted for name in matching_names(names, wanted)]
        for columns in ([settings.get("key")], [settings.get("start"), settings.get("end"), settings.get("value"), *by])
    )
    return [name for name in dict.fromkeys([*keys, *names]) if name not in repeated][:_MOST_OWN_COLUMNS] or names[:1]


def _reword(question: Question, items: Items, group: str, rows: list[dict[str, Any]]) -> None:
    """Shortens the times, and words the totals that are too far out. `items` has one item for each of the `rows`."""
    t, unit_seconds = items.observations.lower, seconds_in(question.unit) or 0
    totals = np.array([[row[column] for column in _FINISH_OF] for row in rows], np.float64)
    floors = more_than(totals, question.watched, t[:, None])
    chances = np.full(len(rows), np.nan)
    if not np.isnan(floors).all():
        reach = np.nan_to_num(np.fmax.reduce(floors, axis=1))
        for _, run, part in runs_of(question, items, group):
            chances[run] = question.model_of(part).chance_by(t[run], reach[run], question.sampling)
    typical = np.nanmedian(np.append(totals[:, 0] - t, np.inf)) * unit_seconds
    layout = "%Y-%m-%d" if typical > 3 * 86_400 else "%Y-%m-%d %H:%M" if typical > 600 else "%Y-%m-%d %H:%M:%S"
    for place, (row, ends, far, chance) in enumerate(zip(rows, totals, floors, chances, strict=True)):
        for (total, finish), end, floor in zip(_FINISH_OF.items(), ends, far, strict=True):
            if isinstance(row.get(finish), datetime):
                row[finish] = row[finish].strftime(layout)
            if math.isinf(end):
                row[total] = row[finish] = "never"
            elif not math.isnan(floor):
                row[total] = far_cell(floor, chance)
                if items.started is not None and items.calendar:
                    date = spelled(items.started[place] + floor, items.calendar).partition("T")[0]
                    row[finish] = f"after {date}" + f" ({percent(chance)} by then)" * math.isnan(far[0])


def _fitted(rows: list[dict[str, Any]], shown: list[str], own: list[str], width: int) -> list[str]:
    """The columns that fit a screen, after long text in the `rows` has been cut short."""
    for row in rows:
        for name in (*own, "group"):
            if isinstance(row[name], str) and len(text := printable(row[name])) > _WIDEST_TEXT:
                row[name] = f"{text[: _WIDEST_TEXT // 2]}…{text[1 - _WIDEST_TEXT // 2 :]}"
    cells = {name: max(len(printable(readable(row[name]))) for row in rows) for name in shown}
    widths = {name: max(len(name), widest) + 2 for name, widest in cells.items() if widest}
    for name in (*own[1:], *_DISPENSABLE):
        if sum(widths.values()) - 2 > width:
            widths.pop(name, None)
    return list(widths)
