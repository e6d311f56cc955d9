"""The model's year of 365 days, numbered from 0. The year of a date is ignored, and 29 February counts as the 28th."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.checks import RowError, numbers, require
from baserate.priors.data.dates import read_dates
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

_CLOCK = re.compile(r"[T\s,]+\d\d?:\d\d.*", re.I)


def name_of(day: int) -> str:
    return f"{DATE_OF[day % DAYS] + 1} {MONTHS[MONTH_OF[day % DAYS]]}"


def calendar_days(texts: Sequence[str], order: str = "", cite: Callable[[int], str] | None = None) -> np.ndarray:
    """The days that texts like "Aug 3" or "1990-08-03 14:00" name, in 2000 if they have no year. Otherwise NaT."""
    dates = [_CLOCK.sub("", text.strip()) for text in texts]
    return np.array(read_dates(dates, order, cite or (lambda index: repr(texts[index])), yearless=True)).astype("M8[D]")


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
    different, codes = np.unique(texts, return_inverse=True)
    # There is no option here for the order of day and month, so dates that need one are not read.
    return calendar_days(["" if re.match(r"\s*\d\d?\W+\d", text) else text for text in different.tolist()])[codes]


def day_frequencies(dates: Iterable[Any], counts: ArrayLike | None = None) -> Floats:
    """A base rate for `score_dates`: the count of each day of the year, summed over the years.

    Args:
        dates: Days on which such things happened.
        counts: How many happened on each. By default, one.

    >>> day_frequencies(["2023-01-02", "2024-01-02"], [5, 7])[:3].tolist()
    [0.0, 12.0, 0.0]
    """
    days = days_of(dates)
    weights = np.ones(len(days)) if counts is None else numbers(counts, "counts")
    if weights.shape != days.shape:
        raise InputError(f"There are {weights.size:,} counts for {days.size:,} dates.")
    require(np.isfinite(weights) & (weights >= 0), weights, "a day's count must be 0 or more")
    return np.bincount(days, weights, DAYS).astype(float)
