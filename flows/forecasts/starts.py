"""Items to forecast that are given by their start times."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from baserate.flows.forecasts.ageing import NOW, moment_of, spelled
from baserate.flows.forecasts.clock import DATE_LIKE
from baserate.flows.forecasts.question import Question
from baserate.priors.data.items import Calendar, Items
from baserate.priors.errors import InputError
from baserate.priors.wording import counted
from baserate.sources.readers.settings import options_in
from baserate.sources.values.amounts import read_amounts
from baserate.sources.values.cells import Cells, matches
from baserate.sources.values.start_and_end import span_cells
from baserate.sources.values.table import Table, matching_names
from baserate.sources.values.times import read_times
from baserate.sources.values.units import seconds_in

_SAMPLED = 100


def holds_starts(question: Question, table: Table, column: str) -> bool:
    """Whether a column holds times and not amounts: it is the prior's own start column, or it is written as dates."""
    cells = table.cells(column)
    if _is_own_start(question, cells) or table.notation.dates:
        return True
    if pa.types.is_timestamp(cells.array.type) or pa.types.is_date(cells.array.type):
        return True
    sample = Cells(cells.name, cells.array.take(np.flatnonzero(~cells.missing)[:_SAMPLED]), cells.locate)
    if cells.is_numeric or not len(sample):
        return False
    amounts = read_amounts(sample, table.notation, question.unit)
    return bool((matches(sample.text, DATE_LIKE) & (amounts.unreadable | (amounts.lower < amounts.upper))).any())


def started_items(question: Question, table: Table, column: str, as_of: str | None) -> Items:
    """An item for each start time, with its age at `as_of`, by default now. A row that has ended gets no age."""
    columns, usual = options_in(question.settings)
    cells, given = table.cells(column), table.notation
    is_own = _is_own_start(question, cells)
    notation = replace(given, dates=given.dates or usual.dates * is_own, timezone=given.timezone or usual.timezone)
    has_ends = is_own and not columns.event and table.has(columns.end)
    with_clocks = [span_cells(table, name, name)[0] for name in (column, *[columns.end] * has_ends)]
    starts, *ends = read_times(with_clocks, notation)
    if starts.unreadable.any():
        raise InputError(f"Cannot read {cells.cite(int(starts.unreadable.argmax()))} as a time. Correct or empty it.")
    calendar, size = None, 1.0
    if starts.kind != "numbers":
        if not (size := seconds_in(question.unit) or 0):
            raise InputError(
                f"{column!r} holds times, but this prior's totals have no unit of time. Give the amounts so far."
            )
        calendar = Calendar(size, bool(starts.zoned.any()))
    elif not is_own:
        raise InputError(f"--as-of and --dates are for start times, but {column!r} holds amounts. Leave them out.")
    started, moment = starts.seconds / size, moment_of(as_of or NOW, calendar, notation)
    at = spelled(moment, calendar)
    if (early := started > moment).any():
        raise InputError(
            f"{cells.cite(int(early.argmax()))} starts after {at}. Give a later --as-of, or its zone with --timezone."
        )
    ages, notes = moment - started, [f"{cells.name!r} holds start times, and the ages run to {at}."]
    if ends and (ended := ends[0].seconds / size <= moment).any():
        ages[ended] = np.nan
        notes.append(f"{counted(ended.sum(), 'row has ended, and gets', 'rows have ended, and get')} no forecast.")
    return Items.running(ages, started=started, as_of=moment, calendar=calendar, notes=tuple(notes))


def _is_own_start(question: Question, cells: Cells) -> bool:
    return bool((start := question.settings.get("start")) and matching_names([cells.name], start))
