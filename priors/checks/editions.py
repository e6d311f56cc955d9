"""Two exports of one log, compared item by item: whether open items went missing, and whether a window moved on."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from baserate.priors.arrays import Bools
from baserate.priors.checks import drift
from baserate.priors.data.items import Items
from baserate.priors.data.timeline import Timeline, expected_running

_MANY_OPEN, _SOME_RUNNING = 10, 4
_FEW_LEFT = 0.1
_SLACK = 0.2
"""By this share of its length, a window's front may outrun its end: both are only as exact as their nearest rows."""
_LEAST_SHARED = 20
_MOST_TIME_LOST = np.timedelta64(31, "D")
"""Data are often dated by their latest row, so a deletion or a correction can move the date back a little."""


def compare(old: Items, new: Items) -> list[drift.Check]:
    """The checks that `new` must pass to replace `old`, which is in the same unit."""
    checks = drift.compare(_edition(old), _edition(new))
    if not all(check.passed for check in checks) and (moved := _moved_on(old, new)):
        checks = [*moved, *(check for check in checks if check.name not in {other.name for other in moved})]
    checks += _if_older(old, new)
    return [*checks, _open_check(old, new)] if old.is_open.any() and not old.observations.population else checks


def _if_older(old: Items, new: Items) -> list[drift.Check]:
    """A failed check if the new data are an earlier edition, as from a stale mirror or last year's export."""
    with suppress(ValueError):
        if np.datetime64(old.data_as_of[:10], "D") - np.datetime64(new.data_as_of[:10], "D") > _MOST_TIME_LOST:
            return [drift.Check("date", "", False, f"the data went back from {old.data_as_of} to {new.data_as_of}")]
    return []


def _edition(items: Items) -> drift.Edition:
    """The curves take no account of limits, and entries without them would make finished items seem too short."""
    items = items if items.limits is None else _from_their_starts(items)
    return drift.Edition(items.observations, items.groups, items.unreadable)


def _is_dated(items: Items) -> bool:
    return items.started is not None and items.as_of is not None and not np.isnan(items.started).any()


def _open_check(old: Items, new: Items) -> drift.Check:
    """Fails where nearly no row is open any more, unless that is because they ended."""
    before, after = (float(items.observations.weight[items.is_open].sum()) for items in (old, new))
    if _is_dated(old) and _is_dated(new):
        assert old.started is not None and new.started is not None and new.as_of is not None
        lost = before - _seen_again(old, new)
        could_roll_off = new.started.min() > old.started[old.is_open].max()
        # Every open item may have ended since, but then others should be running in their place.
        if before >= _MANY_OPEN and not after and (rows := Timeline.of(new)):
            lost = before if expected_running(rows.age, new.as_of - rows.started) >= _SOME_RUNNING else lost
    else:
        lost, could_roll_off = before - after - (_finished(new) - _finished(old)), True
    vanished = lost > max(drift.FEW_ROWS, _FEW_LEFT * before) and (before >= _MANY_OPEN or not could_roll_off)
    failed = after <= _FEW_LEFT * before and (vanished or new.limits is not None)
    note = f"open rows went from {before:,.0f} to {after:,.0f}"
    return drift.Check("open rows", "", not failed, f"{note}, as if unfinished items were left out" if failed else note)


def _seen_again(old: Items, new: Items) -> float:
    """How many of the old open items the new export has. Rows are matched by their starts, which all exports give."""
    assert new.started is not None and old.as_of is not None
    data, was_open = new.observations, old.open()
    matches = _starts_among(new, was_open)
    is_later = new.started + np.where(data.censored, data.lower, data.upper) > old.as_of + _tick(old)
    # An ending may also have been entered late, with an earlier date.
    ended_before = old.observations.weight[_starts_among(old, was_open) & ~old.observations.censored].sum()
    return float(max(data.weight[matches & is_later].sum(), data.weight[matches & ~data.censored].sum() - ended_before))


def _finished(items: Items) -> float:
    return items.observations.n - items.observations.n_censored


def _tick(items: Items) -> float:
    """Far below any time that is written, and above the errors of storing one."""
    return 1e-3 / items.calendar.seconds_per_unit if items.calendar else 1e-9


def _starts_among(items: Items, others: Items) -> Bools:
    assert items.started is not None and others.started is not None
    known = np.append(np.sort(others.started), np.inf)
    return known[np.searchsorted(known, items.started - _tick(items))] <= items.started + _tick(items)


def _moved_on(old: Items, new: Items) -> list[drift.Check]:
    """Passed checks of the stretch that both cover, if `new` is a rolling window that moved on from `old`; else none.

    A window is one of starts or one of endings, and its front moves no further than its end: an export that was cut
    short has lost its front without gaining at its end. What lies beyond the shared stretch is news, whether there is
    less of it or it is slower.
    """
    before, after = Timeline.of(old), Timeline.of(new)
    if not (before and after and _is_dated(old) and _is_dated(new)):
        return []
    assert old.as_of is not None and new.as_of is not None
    ends = [np.where(rows.data.censored, np.inf, rows.started + rows.age) for rows in (before, after)]
    for was, now in ((before.started, after.started), ends):
        front, advance = now.min(), new.as_of - old.as_of
        if not (was.min() < front <= was.min() + advance + _SLACK * (old.as_of - was.min())) or advance <= 0:
            continue
        stayed = np.flatnonzero(was >= front - _tick(old))
        if len(stayed) < _LEAST_SHARED:
            return [drift.Check("rows", "", True, "the window has moved on, and shares too few rows to compare")]
        known = after.known_at(old.as_of + _tick(old))
        # An export of finished items gains the ones that had been running.
        shared = np.flatnonzero((known.data.weight > 0) & (old.is_open.any() | ~known.data.censored))
        if len(shared):
            then = replace(new, observations=known.data, withdrawn=None, open_columns=None).take(shared)
            checks = drift.compare(*(_edition(_from_their_starts(rows)) for rows in (old.take(stayed), then)))
            if all(check.passed for check in checks if check.name != "unreadable"):
                return [
                    replace(c, note=f"where the windows overlap, {c.note}") for c in checks if c.name != "unreadable"
                ]
    return []


def _from_their_starts(items: Items) -> Items:
    """The same rows came under observation at different times in the two windows."""
    return replace(items, observations=replace(items.observations, entry=np.zeros(len(items))))
