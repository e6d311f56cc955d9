"""Numbers and dates that programs write where they have no value, and the ones that the user names with --missing."""

import math
import shlex
from collections.abc import Sequence

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.values.cells import Cells, fold
from baserate.sources.values.notation import Notation
from baserate.sources.values.units import DAY

_NINES = [10.0**digits - last for digits in range(3, 20) for last in (1, 0.1, 0.01)]
# Surveys write all eights beside all nines, and a spreadsheet may cut nines to 9.99E+08.
_NINES += [float(text) for digits in range(4, 12) for text in ("8" * digits, f"9.99e{digits + 2}")]
_LIMITS = [2.0**bits - less for bits in (31, 32, 53, 63, 64) for less in (0, 1, 2)] + [32767, 65535]
# In seconds: 99:59:59, 999:59:59, 9999:59:59, and MySQL's longest time.
_LONGEST_CLOCKS = [hours * 3600 - 1 for hours in (100, 1000, 10_000, 839)]
_NUMBERS = np.array([99, *_NINES, *_LIMITS, *_LONGEST_CLOCKS, 2147483.647, 4294967.295])
_LARGEST_REAL = 1e30
_FAR_FUTURE = 2e9
# For "no date", programs write the first or last day of their calendar.
_CALENDAR_ENDS = "0001-01-01 1753-01-01 1899-12-30 1900-01-01 1904-01-01 1970-01-01 2079-06-06 2099-12-31 2262-04-11"
_CALENDAR_ENDS += " 2999-12-31 4712-12-31 9999-01-01 9999-09-09 9999-12-31"
# These may also be real days, or a clock's overflow, so only the user can say that they mean "no date".
_DOUBTFUL_DAYS = "1601-01-01 1800-01-01 1901-01-01 1901-12-13 1980-01-01 2037-12-31 2038-01-01 2038-01-19 2049-12-31"
_DOUBTFUL_DAYS += " 2050-01-01 2050-12-31 2099-01-01 2100-01-01 2100-12-31 2106-02-07 2199-12-31 2200-01-01 2286-11-20"
_DOUBTFUL_DAYS += " 2999-01-01 3000-01-01 3000-12-31 4000-01-01 8888-12-31 9000-01-01 9998-12-31"


def without_missing(cells: Cells, notation: Notation) -> Cells:
    """With the cells that --missing names made empty. 999 also names 999.0."""
    if not notation.missing:
        return cells
    texts = set(map(fold, notation.missing))
    numbers = {number for text in texts if not math.isnan(number := _number(text))}
    if cells.is_numeric:
        return cells.only(~np.isin(cells.floats(), list(numbers)))
    is_named = cells.among(texts)
    if numbers and not cells.is_typed:
        words, codes = cells.spellings
        is_named |= np.array([_number(word) in numbers for word in words], dtype=bool)[codes]
    return cells.only(~is_named)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def is_placeholder(values: Floats) -> Bools:
    """Which numbers are all nines, or the largest that some type holds."""
    return np.isin(values, _NUMBERS) | (np.isfinite(values) & (values >= _LARGEST_REAL))


def refuse_placeholder_numbers(cells: Cells, values: Floats, notation: Notation) -> None:
    """Stops at a known placeholder that has no other value near it, or is far commoner than all those that are."""
    suspect = is_placeholder(values)
    if not suspect.any() or not len(others := values[~suspect & (values > 0) & np.isfinite(values)]):
        return
    for value, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        near = np.count_nonzero((others > value / 1.5) & (others / 1.5 < value))
        is_alone = others.max() < value / 3 and (value > 99 or count > 2)
        if is_alone or (value > max(99, 5 * np.median(others)) and count > 2 + 3 * near):
            _refuse(cells, values == value, notation)


def clear_calendar_ends(columns: Sequence[Floats]) -> None:
    """Sets to NaN, in place, each calendar's end that has no ordinary time within ten years of it."""
    for day in _lone_days(columns, _seconds(_CALENDAR_ENDS), 3653 * DAY):
        for column in columns:
            column[np.abs(column - day) < 2 * DAY] = np.nan


def refuse_placeholder_days(cells: Sequence[Cells], columns: Sequence[Floats], notation: Notation) -> None:
    """Stops at a day such as 2038-01-19 that has no ordinary time within five years of it.

    Any far later end that several rows share is one too, such as Outlook's 4501-01-01.
    """
    latest = np.fmax.reduce(columns[-1], initial=-np.inf)
    shared = [latest] if latest > _FAR_FUTURE and np.count_nonzero(columns[-1] == latest) > 1 else []
    for day in _lone_days(columns, np.append(_seconds(_DOUBTFUL_DAYS), shared), 1826 * DAY):
        for column_cells, column in zip(cells, columns, strict=True):
            rows = np.abs(column - day) < 2 * DAY
            # In a short table of old dates, any one of them may stand alone.
            if rows.any() and (day > _FAR_FUTURE or sum(np.count_nonzero(each > day) for each in columns) > 40):
                _refuse(column_cells, rows, notation)


def _seconds(days: str) -> Floats:
    return np.array(days.split(), dtype="datetime64[s]").astype(float)


def _lone_days(columns: Sequence[Floats], known: Floats, reach: float) -> list[float]:
    low = min((np.fmin.reduce(column, initial=np.inf) for column in columns), default=np.inf)
    high = max((np.fmax.reduce(column, initial=-np.inf) for column in columns), default=-np.inf)
    days_within = known[(low - 2 * DAY < known) & (high + 2 * DAY > known)]
    if not len(days_within):
        return []
    times = np.unique(np.floor(np.concatenate(columns) / 3600)) * 3600
    ordinary = times[np.abs(times[:, None] - days_within).min(axis=1) >= 2 * DAY]
    return [day for day in days_within if reach < np.abs(ordinary - day).min(initial=np.inf) < np.inf]


def _refuse(cells: Cells, rows: Bools, notation: Notation) -> None:
    if "none" in map(fold, notation.missing):
        return
    row, count = int(rows.argmax()), int(rows.sum())
    others = f", as in {count - 1:,} more rows," if count > 1 else ""
    raise InputError(
        f"{cells.cite(row)}{others} is far from the other values, and is a usual placeholder for no value. "
        f"Read it as an empty cell with --missing {shlex.quote(cells.text[row].as_py())}, "
        "or as it stands with --missing none."
    )
