"""Dates from a file or the command line, with or without years, and the coincidences among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from baserate.flows.papers.studies.cases import Reading, Row, located, rows_of
from baserate.priors.arrays import Floats
from baserate.priors.coincidences import day_frequencies, score_date_groups, score_dates
from baserate.priors.coincidences.dates.year import calendar_days
from baserate.priors.errors import InputError
from baserate.sources.values.cells import Cells, matches
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table, name_key
from baserate.sources.values.times import read_times

_DAY_COLUMNS = ("date of month", "day of month", "day", "date")
_CALENDAR_COLUMNS = ("year", "month", "day of week", "weekday", "day of year", *_DAY_COLUMNS)
_COUNT_COLUMNS = ("count", "n", "frequency", "weight", "births")
_NOT_COUNTS = set(map(name_key, (*_CALENDAR_COLUMNS, "id", "rownames", "column 1")))
_BETWEEN_DATES = re.compile(r"[;\n]|,(?!\s*\d{4}\s*(?:[,;\n]|$))")


def typed_dates(arguments: Sequence[str], notation: Notation) -> Table:
    """The dates of a command line, where one argument may list several."""
    texts = [text.strip() for argument in arguments for text in _BETWEEN_DATES.split(argument) if text.strip()]
    data = pa.table({"date": pa.array(texts, pa.string())})
    return Table("the command line", data, notation, lambda row: f"date {row + 1}", np.zeros(len(texts), dtype=bool))


def score_date_table(
    table: Table, column: str, reading: Reading, tell: Callable[[str], None], **model: Any
) -> list[Row]:
    """A row for each case. `model` holds the options of `score_dates`."""
    if not np.isnat(calendar_days([column], "dmy")[0]):
        raise InputError(f"{table.address} starts with the date {column!r}. Put a header line, such as date, above it.")
    is_empty = table.cells(column).missing
    if is_empty.all():
        raise InputError(f"There are no dates in {table.address}. Give some, such as 'Aug 3' or 1990-08-03.")
    if is_empty.any():
        tell(f"Rows left out for having no date: {is_empty.sum():,}.")
        table = table.take(np.flatnonzero(~is_empty))
    dates = read_dates(table.cells(column), table.notation)
    months = dates.astype("datetime64[M]")
    if leap_days := np.count_nonzero((months.astype(int) % 12 == 1) & ((dates - months).astype(int) == 28)):
        tell(f"29 February counts as 28 February. Dates changed: {leap_days:,}.")
    with located(table):
        if not reading.by:
            strength, filters = score_dates(dates, **model)
            best = {"best_filter": filters[0].description, "hits": filters[0].hits}
            best |= {"filter_probability": filters[0].probability, "filters": [each._asdict() for each in filters]}
            return [{"group": "", "dates": len(dates), "log_bayes_factor": strength} | best]
        scores = score_date_groups(dates, reading.groups(table), **model)
    names = ("group", "dates", "log_bayes_factor", "best_filter", "hits", "filter_probability")
    return rows_of(dict(zip(names, scores, strict=True)))


def read_dates(cells: Cells, notation: Notation) -> np.ndarray:
    """Each cell's calendar day as written. One without a year is put in 2000, a leap year."""
    texts, codes = cells.spellings
    if "%" in notation.dates or matches(cells.text, r"^\d{5,}(\.\d+)?$").all():
        (times,) = read_times([cells], replace(notation, timezone=""))
        dates = np.where(times.kind == "numbers", np.nan, times.seconds // 86_400).astype("datetime64[D]")
    else:
        dates = calendar_days(texts, notation.dates, lambda index: cells.cite(int(np.argmax(codes == index))))[codes]
    if np.isnat(dates).any():
        cell = cells.cite(int(np.isnat(dates).argmax()))
        raise InputError(f"Cannot read {cell} as a date. Write it like 'Aug 3' or 1990-08-03.")
    return dates


def read_base_rate(address: str, count: str, notation: Notation, tell: Callable[[str], None]) -> Floats:
    """Frequencies by day, from a table with `month` and a day of the month, or with `date`."""
    # The separator and the sheet are those of the file of dates.
    reading = Reading(Notation(dates=notation.dates, decimal=notation.decimal))
    table = reading.open(address, count, usual=["month", "date"])
    dates = read_dates(_calendar_cells(table), table.notation)
    others = [name for name in table.names if name_key(name) not in _NOT_COUNTS]
    if others and not count:
        only_others = replace(table, data=table.data.select(others))
        count = reading.only_column(only_others, _COUNT_COLUMNS, "counts", "--base-rate-count")
    tell(f"The base rate {f'sums {count!r}' if count else 'counts the rows'} of {table.address} by day.")
    with located(table):
        return day_frequencies(dates, table.numbers(count) if count else None)


def _calendar_cells(table: Table) -> Cells:
    day = next((name for name in _DAY_COLUMNS if table.has(name)), "")
    if not day:
        raise InputError(
            f"The base rate {table.address} needs the columns month and day, or a column date. "
            f"It has: {', '.join(table.names)}."
        )
    if not (table.has("month") and matches(table.cells(day).text, r"^\d\d?(\.0)?$").any()):
        return table.cells(day)
    pairs = zip(table.text("month"), table.text(day), strict=True)
    texts = [f"{month.removesuffix('.0')}-{date.removesuffix('.0')}" for month, date in pairs]
    dated = [f"2000-{text}" if text[0].isdigit() else text for text in texts]
    return Cells(f"month and {day}", pa.array(dated), table.locate)
