"""The paper's 11,358 filters: sets of days that a hidden cause might favour.

First come the runs of 1 to 31 days, wrapping at the year's end, at index (length - 1) * 365 + first day. Then come the
12 months and the 31 days of the month.
"""

from functools import cache

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.coincidences.dates.year import DATE_OF, DAYS, MONTH_OF, MONTHS, name_of

LONGEST_RUN = 31
FIRST_MONTH = LONGEST_RUN * DAYS
FIRST_DATE = FIRST_MONTH + 12
FILTERS = FIRST_DATE + 31
_RUN_ENDS = np.add.outer(np.arange(1, LONGEST_RUN + 1), np.arange(DAYS))


def sum_within_filters(by_day: Floats) -> Floats:
    running = np.concatenate([[0], np.cumsum(np.concatenate([by_day, by_day[:LONGEST_RUN]]))])
    runs = running[_RUN_ENDS] - running[:DAYS]
    return np.concatenate([runs.ravel(), np.bincount(MONTH_OF, by_day), np.bincount(DATE_OF, by_day)])


def paper_weights() -> Floats:
    """Days, pairs, months and days of the month weigh 1 each; all the runs of 3 to 31 days together weigh 1."""
    weights = np.ones(FILTERS)
    weights[2 * DAYS : FIRST_MONTH] = 1 / (FIRST_MONTH - 2 * DAYS)
    return weights


@cache
def describe(index: int) -> str:
    if index >= FIRST_DATE:
        date = index - FIRST_DATE + 1
        ending = "th" if 4 <= date <= 20 else {1: "st", 2: "nd", 3: "rd"}.get(date % 10, "th")
        return f"on the {date}{ending} of a month"
    if index >= FIRST_MONTH:
        return f"in {MONTHS[index - FIRST_MONTH]}"
    more_days, first = divmod(index, DAYS)
    if more_days == 0:
        return f"on {name_of(first)}"
    if more_days == 1:
        return f"on {name_of(first)} or {name_of(first + 1)}"
    return f"from {name_of(first)} to {name_of(first + more_days)}"
