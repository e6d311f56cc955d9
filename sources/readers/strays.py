"""Mistyped dates that lie beyond the end of an export, and must not move its time."""

from dataclasses import dataclass

import numpy as np

from baserate.priors.arrays import Floats
from baserate.priors.data.timeline import expected_running
from baserate.sources.readers.due import Hazard
from baserate.sources.values.units import DAY

_LEAST_TIMES, _LEAST_ITEMS = 20, 30
_RECENT_TIMES = 20_000
_LONG_WEEKEND = 4 * DAY
_MANY_DUE = 6.0
_BEYOND_ANY_LULL = 100.0
"""Real trackers go quiet with up to about seventy endings due."""


@dataclass(frozen=True)
class Strays:
    """A few times that follow a silence far longer than any before it."""

    after: float
    """The last time before the silence."""
    is_clear: bool
    """Many endings were due in the silence, so it was not watched. Otherwise the times may be right."""


def stray_times(start: Floats, end: Floats) -> Strays | None:
    """Finds mistyped dates beyond the end of an export. An open row's end is NaN."""
    times = np.concatenate([start, end])
    times = times[~np.isnan(times)]
    if len(times) < _LEAST_TIMES:
        return None
    few_rows = max(3, min(len(times) // 200, 30))
    few = max(few_rows, 4)  # Both times of two rows.
    recent = np.unique(np.partition(times, cut := max(len(times) - _RECENT_TIMES, 0))[cut:])
    gaps = np.diff(recent)
    if len(gaps) < 2 * few:
        return None
    first = np.quantile(times[:: len(times) // 10_000 + 1], 0.01)
    span = recent[-few - 1] - first
    usual = np.sort(gaps[(len(gaps) - few) // 2 : -few])
    # One holiday among the usual gaps must not hide a slip of a month.
    longest_usual = usual[-1]
    silence = max(2 * longest_usual, 8 * usual[-min(3, len(usual))], min(_LONG_WEEKEND, span))
    is_silence = gaps[-few:] > silence
    # Slips are scattered. Several times close together are work that began again.
    later, latest = np.arange(few - 1, -1, -1), np.fmax(start, end)
    are_two_rows = (later == 3) & (len(np.unique(start[latest >= recent[-4]])) <= 2)
    is_silence &= (later < 3) | are_two_rows | (recent[-1] - recent[-few:] > 2 * longest_usual * later)
    if not is_silence.any():
        return None
    place = len(gaps) - few + int(is_silence.argmax())
    after, until = recent[place], recent[place + 1]
    sound = (start <= after) & ~(end > after) & ~(end < start)
    if len(np.unique(start[latest > after])) > few_rows or not sound.any():
        return None
    start, end, is_open = start[sound], end[sound], np.isnan(end[sound])
    if is_open.any():
        hazard = Hazard(np.fmin(end, after) - start, ~is_open)
        due = hazard.due(after - start[is_open], until - start[is_open]).sum()
    else:
        due = expected_running(end - start, after - start)
    # A log whose arrivals had stopped is expected to peter out.
    lull = max(after - recent[max(place - 5, 0)], longest_usual, min(_LONG_WEEKEND, (after - first) / 5))
    was_busy = len(start) >= _LEAST_ITEMS and after - start.max() <= lull
    is_striking = due >= 1 and until - after > 3 * silence
    is_far = until - after > max(span, 180 * DAY) or due >= _BEYOND_ANY_LULL
    if is_far or (was_busy and (due >= _MANY_DUE or is_striking)):
        return Strays(float(after), bool(due >= _MANY_DUE))
    return None
