"""The forecasts of many items: to a file, as JSON, or as a table for people."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.flows.cli.json_table import json_pieces
from baserate.flows.cli.output import print_rows
from baserate.flows.files import write_table
from baserate.flows.forecasts.clock import Clock
from baserate.flows.forecasts.listing import FINISH_OF, naming_columns, reword
from baserate.flows.forecasts.question import Question
from baserate.flows.forecasts.rows import forecast_items, most_overdue_first
from baserate.flows.text import note, printable, readable, width_of
from baserate.priors.data.items import Items
from baserate.priors.wording import counted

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
_DISPENSABLE = ("finish_p90", "total_p90", "extrapolated", "group", "finish_at")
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
        note(f"Wrote {counted(len(table), 'row')} to {output}.")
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
    own = naming_columns(question, items, table)
    hidden = {"quantile": list(question.quantiles) == [0.5], "total_p90": "finish_p90" in table.column_names}
    shown = [*own, *(name for name in _ORDER if name in table.column_names and not hidden.get(name)), *_FLAGS]
    rows = table.select(list(dict.fromkeys([*shown, *FINISH_OF]))).take(order).to_pylist()
    for row in rows:
        # An issue's number is a name, and takes no separator of thousands.
        row |= {name: str(row[name]) for name in own if type(row[name]) is int}
    reword(question, replace(items, open_columns=None).take(order // len(question.quantiles)), group, rows)
    if screen:
        shown = _fitted(rows, shown, own, screen.columns)
    print_rows(rows, False, shown)
    if (clock := Clock.of(question, items, 0)) and clock.zone:
        note(f"Finish times are in {clock.zone}.")
    if overdue_first:
        overdue = pc.sum(table["overdue"]).as_py() // len(question.quantiles)
        note(f"{overdue:,} of {len(items):,} are overdue." + f" Amounts are in {question.unit}." * bool(question.unit))
    if len(rows) < len(table):
        note(f"{len(table) - len(rows):,} more rows are not shown. --output FILE or --json gives them all.")


def _fitted(rows: list[dict[str, Any]], shown: list[str], own: list[str], width: int) -> list[str]:
    """The columns that fit a screen, after long text in the `rows` has been cut short."""
    for row in rows:
        for name in (*own, "group"):
            if width_of(text := printable(readable(row[name]))) > _WIDEST_TEXT:
                half = _WIDEST_TEXT * len(text) // width_of(text) // 2
                row[name] = f"{text[:half]}…{text[1 - half :]}"
    cells = {name: max(width_of(printable(readable(row[name]))) for row in rows) for name in shown}
    widths = {name: max(width_of(name), widest) + 2 for name, widest in cells.items() if widest}
    for name in (*own[1:], *_DISPENSABLE):
        if sum(widths.values()) - 2 > width:
            widths.pop(name, None)
    return list(widths)
