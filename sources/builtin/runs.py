"""Durations that are runs in a monthly series, such as the months of a recession."""

from dataclasses import replace

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.groups import Groups
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import amounts, dates, month_of, read_columns, unexpected
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document


def monthly_series(document: Document, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The months in a table's first column, whatever its name, and the numbers in `column`."""
    first = document.content[:100].decode("utf-8-sig", errors="replace").partition(",")[0].strip('"')
    cells, days = read_columns(document, column, first)
    return dates(days).astype("datetime64[M]"), amounts(cells)


def runs_of(document: Document, months: np.ndarray, states: np.ndarray, shortest: int = 1) -> Items:
    """An item for each run of months in one state, which is its group. Months whose state is "" are in no run.

    A run that the series starts in began at an unknown time, and is left out. One that it ends in is censored.
    """
    # Only the count is checked, since one edition of the share prices labels each October as January.
    if months[-1] - months[0] != np.timedelta64(len(months) - 1, "M"):
        raise unexpected(document, f"does not have a row for each month from {months[0]} to {months[-1]}")
    firsts = np.flatnonzero(np.append(True, states[1:] != states[:-1]))
    lengths, is_last = np.diff(firsts, append=len(states)), firsts == firsts[-1]
    is_counted = (states[firsts] != "") & (lengths >= shortest)
    sieve = Sieve(document.address, int(is_counted.sum()))
    sieve.drop("began before the series", firsts[is_counted] == 0)
    labels, lengths, running = (sieve.remaining(column[is_counted]) for column in (states[firsts], lengths, is_last))
    items = sieve.parsed(Observations.from_intervals(lengths - 0.5, np.where(running, np.inf, lengths + 0.5)))
    groups = Groups.from_labels(labels, len(labels))
    return replace(items, groups=groups if len(groups.names) > 1 else None, data_as_of=month_of(months[-1]))


def refuse_gaps(document: Document, months: np.ndarray, is_unreadable: np.ndarray, column: str) -> None:
    """Leaving a month out would join two runs, or cut one in two."""
    if is_unreadable.any():
        raise unexpected(document, f"has no usable {column!r} for {months[is_unreadable.argmax()]}")
