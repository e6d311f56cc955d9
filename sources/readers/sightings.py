"""When the rows of an export were seen: the time of the export, and that of each of its files."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.sources.readers.due import Hazard, expected_running
from baserate.sources.readers.keys import repeats_in_a_file
from baserate.sources.values.units import DAY

_LEAST_TIMES, _LEAST_ITEMS = 20, 30
_RECENT_TIMES = 20_000
_LONG_WEEKEND = 4 * DAY
_MANY_DUE = 6.0
_LAST_ENDINGS = 20
_CLEAR, _DOUBTFUL = 1e-8, 1e-5
"""Chances that files of one time would fall so silent. Real trackers are burstier than chance, hence so small."""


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
    few = max(3, min(len(times) // 200, 30))
    recent = np.unique(np.partition(times, cut := max(len(times) - _RECENT_TIMES, 0))[cut:])
    gaps = np.diff(recent)
    if len(gaps) < 2 * few:
        return None
    span = recent[-few - 1] - np.quantile(times[:: len(times) // 10_000 + 1], 0.01)
    usual = np.sort(gaps[(len(gaps) - few) // 2 : -few])
    # One holiday among the usual gaps must not hide a slip of a month.
    longest_usual = usual[-1]
    silence = max(2 * longest_usual, 8 * usual[-min(3, len(usual))], min(_LONG_WEEKEND, span))
    is_silence = gaps[-few:] > silence
    # Slips are scattered. Several times close together are work that began again.
    later = np.arange(few - 1, -1, -1)
    is_silence &= (later < 3) | (recent[-1] - recent[-few:] > 2 * longest_usual * later)
    if not is_silence.any():
        return None
    place = len(gaps) - few + int(is_silence.argmax())
    after, until = recent[place], recent[place + 1]
    sound = (start <= after) & ~(end > after) & ~(end < start)
    if len(np.unique(start[np.fmax(start, end) > after])) > few or not sound.any():
        return None
    start, end, is_open = start[sound], end[sound], np.isnan(end[sound])
    if is_open.any():
        hazard = Hazard(np.fmin(end, after) - start, ~is_open)
        due = hazard.due(after - start[is_open], until - start[is_open]).sum()
    else:
        due = expected_running(start, end, after)
    # A log whose arrivals had stopped is expected to peter out.
    was_busy = len(start) >= _LEAST_ITEMS and start.max() >= min(recent[max(place - 5, 0)], after - longest_usual)
    is_striking = due >= 1 and until - after > 3 * silence
    if until - after > max(span, 180 * DAY) or (was_busy and (due >= _MANY_DUE or is_striking)):
        return Strays(float(after), bool(due >= _MANY_DUE))
    return None


def rows_of_files(files: Ints) -> list[Ints]:
    order = np.argsort(files, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(files[order])) + 1)


def file_times(files: Ints, start: Floats, end: Floats, is_careful: bool = False) -> Floats:
    """For each row, the latest time in its file. If it `is_careful`, a mistyped date there does not count."""
    latest = np.full(files.max() + 1, -np.inf)
    np.fmax.at(latest, files, np.fmax(start, end))
    for rows in rows_of_files(files) if is_careful and files.any() else ():
        if (strays := stray_times(start[rows], end[rows])) and strays.is_clear:
            latest[files[rows[0]]] = strays.after
    return latest[files]


def followed_up(codes: Ints, files: Ints, saved: Floats, end: Floats, latest: Ints) -> tuple[Bools, Bools]:
    """For each row: whether later files show its file's open items ending, and whether they replace that file.

    A later export repeats the finished rows or all the open ones, so an open item that it lacks has left. Files of
    changes repeat neither, and an item that they do not mention is as it was.
    """
    newest = np.empty(codes.max() + 1, np.intp)
    newest[codes[latest]] = latest
    is_open, is_repeated = np.isnan(end), saved[newest[codes]] > saved
    is_followed = np.bincount(files, is_open & is_repeated & ~is_open[newest[codes]]) > 0
    is_replaced = np.zeros(len(is_followed), bool)
    if is_followed.any() and not repeats_in_a_file(codes, files):
        in_order = sorted(rows_of_files(files), key=lambda rows: saved[rows[0]])
        repeats_finished = is_repeated[is_followed[files] & ~is_open].sum() > (is_followed[files] & ~is_open).sum() / 4
        for rows, following in pairwise(in_order):
            if is_followed[file := files[rows[0]]]:
                running = codes[rows[is_open[rows]]]
                is_replaced[file] = repeats_finished or np.isin(running, codes[following]).mean() >= 0.9
    return is_followed[files], is_replaced[files]


def saved_earlier(files: Ints, saved: Floats, start: Floats, end: Floats, as_of: float) -> tuple[Bools, bool]:
    """The rows of the files that were saved before `as_of`, and whether that is clear or only likely.

    A page of one export fades out, as its items end. A file that was saved earlier stops at once: far more endings
    were due after its latest time than in the stretch that held its last ones. With k of those, and r the ratio of
    the two numbers due, so long a silence has the chance (1 + r)^-k, whatever the pace of that file's own items.
    """
    from scipy.special import gammaincc

    is_open, count = np.isnan(end), files.max() + 1
    nowhere = np.zeros(len(files), bool)
    if not (is_open & (saved < as_of)).any():
        return nowhere, True
    hazard = Hazard(np.fmin(end, saved) - start, ~is_open)
    due = np.bincount(files[is_open], hazard.due(*(time - start[is_open] for time in (saved[is_open], as_of))), count)
    endings, since = np.zeros(count), saved.copy()
    fades_out = np.zeros(count, bool)
    for rows in rows_of_files(files):
        if due[files[rows[0]]]:
            last_ends = np.unique(end[rows[~is_open[rows]]])[-_LAST_ENDINGS - 1 :]
            fades_out[files[rows[0]]] = saved[rows[0]] - start[rows].max() > 1.5 * np.ptp(start[rows])
            is_all = len(last_ends) <= _LAST_ENDINGS
            endings[files[rows[0]]], since[rows] = len(last_ends) - (not is_all), -np.inf if is_all else last_ends[0]
    before = np.bincount(files, hazard.due(since - start, np.fmin(end, saved) - start), count)
    surprise = endings * np.log1p(due / np.maximum(np.maximum(before, endings), 1))
    surprise[fades_out] = np.minimum(surprise[fades_out], 1)
    tested = np.count_nonzero(surprise)
    if not tested:
        return nowhere, True
    together, alone = gammaincc(tested, surprise.sum()), tested * np.exp(-surprise)
    chance = min(together, alone.min())
    if chance > _DOUBTFUL:
        return nowhere, True
    is_earlier = alone <= _DOUBTFUL
    if together <= _DOUBTFUL and np.median(surprise[surprise > 0]) > 2:
        is_earlier |= due > 0.1 * np.bincount(files, is_open)
    return is_earlier[files], bool(chance <= _CLEAR)
