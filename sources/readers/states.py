"""Which of an item's rows is its latest state, and where an item of an event log starts and ends."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.errors import InputError
from baserate.sources.readers.keys import repeats_in_a_file, varies
from baserate.sources.values.cells import RUNNING, Cells, distinct, fold
from baserate.sources.values.table import Table
from baserate.sources.values.times import read_times

_CLOCK_NAME = re.compile(r"(?i)updat|chang|modif|snapshot|export|as.?of|stamp|event|transition")
_PLAN_NAME = re.compile(r"(?i)due|deadline|target|plan|sla\b|expect")
_PEEK = 200
_ENOUGH_CASES = 5


def latest_rows(codes: Ints, files: Ints, saved: Floats, end: Floats, clock: Floats | None) -> Ints:
    """Each item's latest row.

    The order is that of the `clock`, which dates the rows, and then that in which the files were `saved`. Within a
    file it is the order in which open rows are followed by finished ones; in a shuffled file, the latest end wins.
    """
    position = np.arange(len(codes))
    if not repeats_in_a_file(codes, files):
        return _last_of_each(codes, saved)
    ends = np.nan_to_num(end, nan=-np.inf)
    direction = _direction(codes, ends)
    by_place = [direction * position] if direction else [ends]
    return _last_of_each(codes, *by_place, saved, *([] if clock is None else [clock]))


def _last_of_each(codes: Ints, *orders: np.ndarray) -> Ints:
    """The last of `orders` counts most, and among equals the last row."""
    order = np.lexsort([*orders, codes])
    return order[np.append(np.diff(codes[order]) > 0, True)]


def _direction(codes: Ints, ends: Floats) -> int:
    """1 where an item's rows run from old to new, -1 where from new to old, and 0 where they are in no order."""
    position = np.arange(len(codes))
    first, last = np.empty((2, codes.max() + 1), np.intp)
    first[codes[::-1]], last[codes] = position[::-1], position
    forwards, backwards = (ends[last] > ends[first]).sum(), (ends[last] < ends[first]).sum()
    if forwards >= 3 * backwards:
        return 1
    return -1 if backwards >= 3 * forwards else 0


def row_times(table: Table, codes: Ints, files: Ints, start: Floats) -> Floats | None:
    """The times in a column such as Updated, which differ between the rows of most items."""
    if not repeats_in_a_file(codes, files):
        return None
    repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
    peeked = repeated[np.argsort(codes[repeated], kind="stable")[:_PEEK]]
    peek, items = table.take(peeked), np.unique(codes[peeked], return_inverse=True)[1]
    for name in sorted(table.names, key=lambda name: not _CLOCK_NAME.search(name)):
        with suppress(InputError):
            if _PLAN_NAME.search(name) or peek.cells(name).missing.mean() > 0.1:
                continue
            if varies(items, distinct(peek.cells(name).text)[1]).mean() > 0.5:
                (times,) = read_times([table.cells(name)], table.notation)
                if (times.kind != "numbers" or _CLOCK_NAME.search(name)) and (times.seconds >= start).mean() > 0.8:
                    return np.nan_to_num(times.seconds, nan=-np.inf)
    return None


def snapshots_in(codes: Ints, clock: Floats, is_open: Bools) -> Ints | None:
    """Where one table holds a series of whole exports, each under its time, the number of each row's; else None.

    In a log of changes, an item skips the times at which nothing happened to it, and finished rows are not repeated.
    """
    times, numbers = np.unique(clock, return_inverse=True)
    if len(times) > len(codes) / 5:
        return None
    pairs, is_earlier = codes * (len(times) + 1) + numbers, numbers < len(times) - 1
    is_repeated = np.isin(pairs + 1, pairs)
    shares = [is_repeated[rows].mean() for rows in (is_earlier & is_open, is_earlier & ~is_open) if rows.any()]
    comes_back = (~is_repeated).sum() > 1.02 * (codes.max() + 1)
    return numbers if len(shares) == 2 and shares[0] >= 0.5 and shares[1] >= 0.1 and not comes_back else None


@dataclass(frozen=True)
class Lives:
    """Rows of an event log, one for each item."""

    first: Ints
    ending: Ints
    """The first of the item's last run of marked rows, such as Resolved before Closed; for an open item, `state`."""
    state: Ints
    """The last of that run, or an open item's last row."""


def lives(codes: Ints, times: Floats, marked: Bools, states: Cells) -> Lives:
    """An item runs from its first row to the row that is marked as its end, unless a later row reopens it."""
    is_newest_first = (np.diff(times) < 0).sum() > 3 * (np.diff(times) > 0).sum()
    order = np.lexsort((np.arange(len(codes)) * (-1 if is_newest_first else 1), times, codes))
    codes, marked, place = codes[order], marked[order], np.arange(len(order))
    is_first = np.append(True, np.diff(codes) > 0)
    first = np.flatnonzero(is_first)
    last, item = np.append(first[1:], len(order)) - 1, np.cumsum(is_first) - 1
    last_mark = np.maximum.accumulate(np.where(marked, place, -1))
    follows_mark = ~marked & (last_mark >= first[item])
    reopens = _reopening(states, order, follows_mark, last_mark[last][item] > place)
    last_open = np.maximum.accumulate(np.where(reopens | (~marked & ~follows_mark), place, -1))
    state = np.where(last_mark[last] > np.maximum(last_open[last], first - 1), last_mark[last], last)
    run_starts = np.maximum.accumulate(np.where(is_first | ~(marked & np.roll(marked, 1)), place, 0))
    return Lives(order[first], order[run_starts[state]], order[state])


def _reopening(states: Cells, order: Ints, follows_mark: Bools, ends_again: Bools) -> Bools:
    """Which rows after an ending undo it. Those such as Closed or Comment, that seldom lead to another, do not."""
    words, codes = distinct(states.text)
    flags = np.empty(len(words))
    flags[codes] = states.flags()
    codes = codes[order]
    cases, again = (np.bincount(codes, rows, len(words)) for rows in (follows_mark, follows_mark & ends_again))
    says_open = (flags == 0) | np.array([fold(word) in RUNNING or "reopen" in fold(word) for word in words])
    is_afterword = (flags == 1) | ((cases >= _ENOUGH_CASES) & (again < cases / 3))
    return follows_mark & (says_open | ~is_afterword)[codes]
