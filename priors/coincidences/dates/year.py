"""The model's year of 365 days, numbered from 0. The year of a date is ignored, and 29 February counts as the 28th."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.checks import RowError, numbers, require
from baserate.priors.errors import InputError

DAYS = 365
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_LENGTHS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_FIRST_OF = np.cumsum(_LENGTHS) - _LENGTHS
MONTH_OF = np.repeat(np.arange(12), _LENGTHS)
DATE_OF = np.concatenate([np.arange(length) for length in _LENGTHS])
"""The day of the month, less one."""

_MONTH_BY_NAME = {name[:size].lower(): number for number, name in enumerate(MONTHS, 1) for size in range(3, 10)}
_DAY, _NAME, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?", r"(?:[\s,/-]+(?P<year>\d{4}))?"
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?:(?P<year>\d{4})[-/.]|--)(?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:[t ]\d\d?:\d\d.*)?",
        rf"{_NAME}[\s/-]*{_DAY}{_YEAR}",
        rf"{_DAY}[\s/-]*(?:of )?{_NAME}{_YEAR}",
    )
]


def name_of(day: int) -> str:
    return f"{DATE_OF[day % DAYS] + 1} {MONTHS[MONTH_OF[day % DAYS]]}"


def read_date(text: str) -> np.datetime64:
    """The date that "Aug 3", "3rd August 1990" or "1990-08-03" names, in 2000 if it has no year. Otherwise NaT."""
    for notation in _SPELLINGS:
        if found := notation.fullmatch(text.strip().lower()):
            month = int(found["month"]) if found["month"].isdigit() else _MONTH_BY_NAME.get(found["month"], 0)
            with suppress(ValueError):
                return np.datetime64(f"{found['year'] or 2000}-{month:02}-{int(found['day']):02}")
    return np.datetime64("NaT", "D")


def days_of(dates: Iterable[Any]) -> Ints:
    """Day numbers for text, date objects, NumPy dates, or whole numbers from 1 (1 January) to 365."""
    if isinstance(dates, str):
        raise InputError(f"Give a list of dates, not the single text {dates!r}.")
    given = np.asarray(dates if hasattr(dates, "__array__") else list(dates))
    if given.ndim != 1 or not given.size:
        raise InputError("Give a list of one or more dates, such as ['Aug 3', '1990-08-03'].")
    if given.dtype.kind in "iu":
        require((given >= 1) & (given <= DAYS), given, "a day's number must be from 1 to 365")
        return given.astype(np.intp) - 1
    read = given.astype("datetime64[D]") if given.dtype.kind == "M" else _read_all(list(map(str, given.tolist())))
    if np.isnat(read).any():
        row = int(np.isnat(read).argmax())
        raise RowError(row, f"{str(given[row])!r} is not a date. Write it like 'Aug 3' or 1990-08-03.")
    months = read.astype("datetime64[M]")
    month = months.astype(np.intp) % 12
    return _FIRST_OF[month] + np.minimum((read - months).astype(np.intp), _LENGTHS[month] - 1)


def _read_all(texts: list[str]) -> np.ndarray:
    known = {text: read_date(text) for text in set(texts)}
    return np.array([known[text] for text in texts], dtype="datetime64[D]")


def day_frequencies(dates: Iterable[Any], counts: ArrayLike | None = None) -> Floats:
    """A base rate: the counts of each day of the year, summed over the years. Without counts, each date counts once."""
    days = days_of(dates)
    weights = np.ones(len(days)) if counts is None else numbers(counts, "counts")
    if weights.shape != days.shape:
        raise InputError(f"There are {weights.size:,} counts for {days.size:,} dates.")
    require(np.isfinite(weights) & (weights >= 0), weights, "a day's count must be 0 or more")
    return np.bincount(days, weights, DAYS).astype(float)
