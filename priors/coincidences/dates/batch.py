"""The exact sum over all filters for many cases of few dates, without visiting the filters for each case.

A run that holds h of a case's sorted dates holds h - k + 1 blocks of k consecutive ones. So its part T(h) equals T(0)
plus, for each block that it holds, the second difference of T at k. Those differences are summed beforehand over all
the runs that hold a stretch of days, which leaves one look-up for each block of dates less than 31 days apart.
"""

import numpy as np

from baserate.priors.arrays import Floats, Ints
from baserate.priors.coincidences.dates.filters import FILTERS, FIRST_DATE, FIRST_MONTH, LONGEST_RUN
from baserate.priors.coincidences.dates.year import DATE_OF, DAYS, MONTH_OF


def score_batch(table: Floats, days: Ints) -> tuple[Floats, Ints, Floats, Ints]:
    """Each case's Bayes factor, best filter, that filter's part and its hits. A row of `days` is a case, sorted."""
    cases, dates = days.shape
    rows = np.arange(cases)
    calendar = np.arange(FIRST_MONTH, FILTERS)
    cells = rows[:, None] * len(calendar) + np.hstack([MONTH_OF[days], DATE_OF[days] + FIRST_DATE - FIRST_MONTH])
    hits = np.bincount(cells.ravel(), minlength=cases * len(calendar)).reshape(cases, -1)
    parts = table[hits, calendar]
    total = parts.sum(axis=1) + table[0, :FIRST_MONTH].sum()
    leader = parts.argmax(axis=1)
    best, best_part, best_hits = calendar[leader], parts[rows, leader], hits[rows, leader]

    gains = _sum_over_enclosing_runs(np.diff(table[:, :FIRST_MONTH], n=2, axis=0, prepend=table[:1, :FIRST_MONTH]))
    wrapped = np.hstack([days, days + DAYS])
    for size in range(1, dates + 1):
        spans = wrapped[rows, size - 1 : size - 1 + dates] - days[rows]
        still_close = (spans < LONGEST_RUN).any(axis=1)
        rows, spans = rows[still_close], spans[still_close]
        close = spans < LONGEST_RUN
        # The shortest run around a block is also the best one for it.
        runs = np.where(close, spans, 0) * DAYS + days[rows]
        total[rows] += (gains[size - 1][runs] * close).sum(axis=1)
        parts = table[size][runs] * close
        leaders = np.arange(len(rows)), parts.argmax(axis=1)
        better = parts[leaders] > best_part[rows]
        improved = rows[better]
        best[improved], best_part[improved], best_hits[improved] = runs[leaders][better], parts[leaders][better], size
    return total, best, best_part, best_hits


def _sum_over_enclosing_runs(by_run: Floats) -> Floats:
    """For each run, the sum over all the runs that contain it."""
    sums = np.cumsum(by_run.reshape(-1, LONGEST_RUN, DAYS)[:, ::-1], axis=1)[:, ::-1]
    for length in range(LONGEST_RUN - 2, -1, -1):
        sums[:, length] += np.roll(sums[:, length + 1], 1, axis=1)
    return sums.reshape(len(by_run), -1)
