"""A start column and an end column, read together."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools
from baserate.priors.errors import InputError
from baserate.sources.values import placeholders
from baserate.sources.values.cells import Cells, matches
from baserate.sources.values.notation import Notation
from baserate.sources.values.table import Table
from baserate.sources.values.times import Times, in_one_zone, times_as_written
from baserate.sources.values.units import DAY
from baserate.sources.values.zones import in_repeated_hour, second_reading

_DATE_FOR_TIME = {"time": "date", "uhrzeit": "datum", "zeit": "datum", "heure": "date", "hora": "fecha"}
_DATE_ALONE = r"^(?:\w+[-/. ]+\w+[-/., ]+\d+|\d{8})(?:[ T]00:00[:.0]*)?$"
_CLOCK_ALONE = r"^\d\d?:\d\d"
_ENOUGH_CLOCKS = 16


def span_cells(table: Table, start: str, end: str) -> list[Cells]:
    """The two columns. Times of day are joined to their dates where both have some, as "End time" has "End date"."""
    given = [table.cells(start), table.cells(end)]
    clocks = [_clocks_of(table, cells) for cells in given]
    if not all(_all_like(cells, _CLOCK_ALONE) for cells in clocks):
        return given
    found = [days for cells in clocks if (days := _dates_of(table, cells.name)) is not None]
    if len(found) < 2:
        return given
    joined = []
    for days, cells in zip(found, clocks, strict=True):
        dates = pc.replace_substring_regex(days.text, r"(?:[ T]00:00[:.0]*)?$", " ", max_replacements=1)
        text = pc.binary_join_element_wise(dates, cells.text, pa.scalar("", pa.large_string()))
        joined.append(Cells(cells.name, text, cells.locate).only(~(days.missing & cells.missing)))
    return joined


def _all_like(cells: Cells, pattern: str) -> bool:
    return (
        not pa.types.is_nested(cells.array.type)
        and len(cells.sample) > 0
        and matches(cells.sample.text, pattern).mean() > 0.9
    )


def _as_date_name(name: str) -> str:
    return re.sub("|".join(_DATE_FOR_TIME), lambda word: _DATE_FOR_TIME[word[0]], name.lower())


def _clocks_of(table: Table, cells: Cells) -> Cells:
    """The column "End time" for "End date", and any other column itself."""
    names = (name for name in table.names if name.lower() != _as_date_name(name) == cells.name.lower())
    return next(map(table.cells, names), cells)


def _dates_of(table: Table, clock: str) -> Cells | None:
    """The column of dates that is named like a column of times of day, or else stands just before it."""
    before = table.names[: table.names.index(clock)][-1:]
    columns = (table.cells(name) for name in (_as_date_name(clock), *before) if table.has(name))
    return next((cells for cells in columns if _all_like(cells, _DATE_ALONE)), None)


def read_span(start: Cells, end: Cells, notation: Notation) -> list[Times]:
    """Start and end times, with what only the pair can settle. Stops at a placeholder such as 2038-01-19."""
    first, last = read = times_as_written([start, end], notation)
    if first.kind == "numbers" or last.kind == "numbers":
        for cells, times in zip((start, end), read, strict=True):
            placeholders.refuse_placeholder_numbers(cells, times.seconds, notation)
        if not notation.dates and first.kind == last.kind:
            _refuse_unknown_count(start, first)
        return in_one_zone([start, end], read, notation)
    if "%" not in notation.dates and first.kind == "dates":
        _refuse_twelve_hour_clock(start, read)
    placeholders.refuse_placeholder_days([start, end], [first.seconds, last.seconds], notation)
    if not any(((times.seconds < 0) | (times.seconds > DAY)).any() for times in read):
        # With times of day alone, an end at 00:30 follows a start at 23:00.
        last.seconds[last.seconds < first.seconds - DAY / 2] += DAY
    first, last = read = _to_one_precision(start, first, last)
    is_local = ~last.zoned
    first, last = in_one_zone([start, end], read, notation)
    early = np.flatnonzero(is_local & (last.seconds < first.seconds))
    if len(early) and notation.timezone:
        last.seconds[early] = second_reading(last.seconds[early], notation.timezone)
    elif len(early := early[last.seconds[early] // 3600 == first.seconds[early] // 3600]):
        last.seconds[early] += 3600 * in_repeated_hour(last.seconds[early])
    return [first, last]


def refuse_wrong_century(start: Cells, far_past_end: Bools) -> None:
    """A start in '25 that is years after its end was in 1925. Such rows are the longest, so none may be left out."""
    if far_past_end.any() and (rows := far_past_end & ~matches(start.text, r"\d{4}")).any():
        raise InputError(
            f"{start.cite(int(rows.argmax()))} is years after its end, so its century is in doubt. "
            "Write the years with four digits, or go on without such rows with --skip-bad."
        )


def _refuse_unknown_count(start: Cells, times: Times) -> None:
    """Numbers that huddle far from zero count from some calendar's first day, in steps that need not be --unit."""
    low, high = np.fmin.reduce(times.seconds, initial=np.inf), np.fmax.reduce(times.seconds, initial=-np.inf)
    if 5e5 < low <= high < 1.1 * low:
        raise InputError(
            f"{start.cite(int(np.nanargmin(times.seconds)))} looks like a time, but its calendar is not known. "
            "Give --dates numbers, with the --unit that these numbers count, such as days or microseconds."
        )


def _refuse_twelve_hour_clock(start: Cells, read: list[Times]) -> None:
    """Hours that run from 12 to 1, and are never 0 or past 12, have lost their AM and PM."""
    if matches(start.sample.text, r"(?i)\d\s*[ap]\.?\s?m?\b|[午오]").any():
        return
    seconds = np.concatenate([times.seconds[~times.zoned][:: len(start) // 5000 + 1] for times in read])
    hours = seconds[~np.isnan(seconds)] % DAY // 3600
    if len(hours) >= _ENOUGH_CLOCKS and 1 <= hours.min() <= 2 and hours.max() == 12:
        raise InputError(
            f"The times in {start.name!r} run only from 1 to 12 o'clock, so they seem to lack AM and PM. "
            "Export them with those, or with a 24-hour clock. If they are all before 13:00, say so with a format "
            "that has %H, like --dates '%Y-%m-%d %H:%M:%S'."
        )


def _to_one_precision(start: Cells, first: Times, last: Times) -> list[Times]:
    """Where only one column has times of day, both are cut to days: its midnights would move all lengths one way."""
    # Starts at midnight are real for a nightly job, so they count as days only if they are written with no clock.
    starts_are_days = _all_midnight(first) and not matches(start.sample.text, ":").any()
    ends_are_days = _all_midnight(last)
    if starts_are_days == ends_are_days:
        return [first, last]
    lengths = (lengths := last.seconds - first.seconds)[~np.isnan(lengths)]
    can_cut = len(lengths) >= 20 and not (first.zoned.any() or last.zoned.any())
    if can_cut and (np.median(lengths) > DAY if starts_are_days else not _all_midnight(first)):
        return [replace(times, seconds=times.seconds // DAY * DAY, cut_to_days=True) for times in (first, last)]
    same_day = ends_are_days & (last.seconds < first.seconds) & (first.seconds < last.seconds + DAY)
    return [first, replace(last, seconds=np.where(same_day, first.seconds, last.seconds))]


def _all_midnight(times: Times) -> bool:
    return not any((seconds % DAY > 0).any() for seconds in (times.seconds[:100], times.seconds))
