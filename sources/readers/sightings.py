"""When the rows of an export were seen: whether its files were saved at one time, or each at its own."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from baserate.priors.arrays import Bools, Floats, Ints
from baserate.priors.data.timeline import expected_running
from baserate.sources.readers.due import Hazard
from baserate.sources.readers.keys import repeats_in_a_file
from baserate.sources.readers.strays import stray_times

_FEW_DUE = 4.0
_LAST_ENDINGS, _MOST_BREAKS = 20, 50
_RUNNING_IN_EACH, _RUNNING_IN_ALL = 2.5, 15.0
"""At the last ending of a file that has faded out, about one item is expected to be running."""
_CLEAR, _DOUBTFUL = 1e-8, 1e-4
"""Chances that files of one time would fall so silent. Real trackers are burstier than chance, hence so small."""
_SLOWER_LATER = 0.6
"""Real items that outlast their cohort's arrivals may end at only this share of the usual pace."""
_DECISIVE_SHARE, _DOUBTFUL_IF_DECISIVE = 0.25, 0.05
"""Silences that lack this share of all endings decide the forecast, and mere bursts do not leave such gaps."""


class _Rule(NamedTuple):
    longest_wait: float
    """A part that records endings this many times its own length after its last start has faded out."""
    chosen_for: float
    """Parts that were cut where there is a silence have this much surprise in any case."""
    alone: float
    """The chance below which one part's silence counts by itself."""


_FILES, _PERIODS = _Rule(1.5, 0.0, _DOUBTFUL), _Rule(0.5, _FEW_DUE, _CLEAR)


def rows_of_files(files: Ints) -> list[Ints]:
    order = np.argsort(files, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(files[order])) + 1)


def file_times(files: Ints, start: Floats, end: Floats, is_careful: bool = False) -> Floats:
    """For each row, the latest time in its file. If it `is_careful`, a mistyped date there does not count."""
    latest = _latest_of_each(files, np.fmax(start, end))
    for rows in rows_of_files(files) if is_careful and files.any() else ():
        if (strays := stray_times(start[rows], end[rows])) and strays.is_clear:
            latest[rows] = strays.after
    return latest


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
    # The page that holds an item in the last export may have an earlier latest time than one of the export before.
    is_current = np.bincount(codes, ~is_followed[files]) > 0
    return is_followed[files], is_replaced[files] & ~is_current[codes]


def last_seen(files: Ints, saved: Floats, start: Floats, end: Floats, as_of: float) -> tuple[Floats, bool]:
    """When each row's export was saved; and whether the times before `as_of` are clear or only likely.

    Exports of successive periods are found first, since each may have several files. Then each file is tested alone.
    """
    seen = np.full(len(files), as_of)
    if not np.isnan(end).any():
        return _last_seen_of_finished(files, saved, start, end, seen)
    if not (np.isnan(end) & (saved < as_of)).any():
        return seen, True
    is_clear = False
    periods = _periods(files, saved, start, end)
    if periods.any() and periods.max() + 1 < len(np.unique(files)):
        seen, is_clear = _Silences(periods, _latest_of_each(periods, saved), start, end, seen, _PERIODS).verdict()
    silences = _Silences(files, saved, start, end, seen, _FILES)
    own, is_own_clear = silences.verdict()
    if (own < seen).any() and (is_own_clear or not is_clear) and not silences.are_page_breaks(own < seen):
        seen, is_clear = own, is_own_clear
    return seen, is_clear or not (seen < as_of).any()


def _latest_of_each(parts: Ints, times: Floats) -> Floats:
    latest = np.full(parts.max() + 1, -np.inf)
    np.fmax.at(latest, parts, times)
    return latest[parts]


def _last_seen_of_finished(
    files: Ints, saved: Floats, start: Floats, end: Floats, as_of: Floats
) -> tuple[Floats, bool]:
    """With no open rows: a period's file was saved earlier if many of its items should have outlasted its time."""
    cohorts = _cohorts(files, start)
    saved = _latest_of_each(cohorts, saved)
    earlier = [rows for rows in rows_of_files(cohorts) if saved[rows[0]] < as_of[0]]

    def cut_off(rows: Ints) -> float:
        totals, has_faded = end[rows] - start[rows], saved[rows[0]] - start[rows].max() > np.ptp(start[rows])
        then, now = (expected_running(totals, time[rows] - start[rows]) for time in (saved, as_of))
        return 0.0 if has_faded else then - now

    running = list(map(cut_off, earlier))
    is_cut = bool(earlier) and np.median(running) >= _RUNNING_IN_EACH and sum(running) >= _RUNNING_IN_ALL
    return saved if is_cut else as_of, True


def _cohorts(files: Ints, start: Floats) -> Ints:
    """Numbers the sets of files whose starts overlap, from the earliest on."""
    order = np.argsort(start, kind="stable")
    reach = np.maximum.accumulate(_latest_of_each(files, start)[order])
    is_break = np.append(False, start[order[1:]] >= reach[:-1])
    _, firsts, places = np.unique(files[order], return_index=True, return_inverse=True)
    cohorts = np.empty(len(files), np.intp)
    cohorts[order] = np.cumsum(is_break)[firsts[places]]
    return cohorts


def _periods(files: Ints, saved: Floats, start: Floats, end: Floats) -> Ints:
    """Numbers the runs of cohorts that may be one export, since few endings were due between their latest times."""
    cohorts = _cohorts(files, start)
    saved = _latest_of_each(cohorts, saved)
    hazard = Hazard(np.fmin(end, saved) - start, ~np.isnan(end))
    periods, period, time, waiting = np.zeros(len(files), np.intp), 0, -np.inf, start[:0]
    for rows in rows_of_files(cohorts):
        if hazard.due(time - waiting, saved[rows[0]] - waiting).sum() > _FEW_DUE:
            period, waiting = period + 1, start[:0]
        periods[rows], time = period, max(time, saved[rows[0]])
        waiting = np.append(waiting, start[rows[np.isnan(end[rows])]])
    return periods


class _Silences:
    """What it means that each part of a log records nothing from its own latest time, `saved`, to `until`.

    A page of one export fades out, as its items end. A file that was saved earlier stops at once: far more endings
    were due after its latest time than in the stretch that held its last ones. With k of those, and r the ratio of
    the two numbers due, so long a silence has the chance (1 + r)^-k, whatever the pace of that file's own items.
    """

    def __init__(self, parts: Ints, saved: Floats, start: Floats, end: Floats, until: Floats, rule: _Rule) -> None:
        self._parts, self._saved, self._start, self._end, self._until = parts, saved, start, end, until
        is_open, count = np.isnan(end), parts.max() + 1
        self._hazard = Hazard(np.fmin(end, saved) - start, ~is_open)
        due = np.bincount(parts, self._hazard.due(saved - start, until - start) * is_open, count)
        endings, self._since = np.zeros(count), saved.copy()
        fades_out = np.zeros(count, bool)
        for rows in rows_of_files(parts):
            if due[part := parts[rows[0]]]:
                last_ends = np.unique(end[rows[~is_open[rows]]])[-_LAST_ENDINGS - 1 :]
                fades_out[part] = saved[rows[0]] - start[rows].max() > rule.longest_wait * np.ptp(start[rows])
                is_all = len(last_ends) <= _LAST_ENDINGS
                endings[part], self._since[rows] = len(last_ends) - (not is_all), -np.inf if is_all else last_ends[0]
        before = np.bincount(parts, self._hazard.due(self._since - start, np.fmin(end, saved) - start), count)
        self._surprise = endings * np.log1p(due / np.maximum(np.maximum(before, endings), 1))
        self._surprise[fades_out] = np.minimum(self._surprise[fades_out], 1)
        self._rule = rule
        self._matters = due > 0.1 * np.minimum(np.bincount(parts, is_open), np.bincount(parts, ~is_open))
        self._is_decisive = due.sum() > _DECISIVE_SHARE * (~is_open).sum()

    def verdict(self) -> tuple[Floats, bool]:
        """When each row was last seen, and whether that is clear."""
        from scipy.special import gammaincc

        if not (tested := np.count_nonzero(self._surprise)):
            return self._until, False
        evidence = np.maximum(self._surprise - self._rule.chosen_for, 0)
        together, alone = gammaincc(tested, evidence.sum()), tested * np.exp(-evidence)
        chance, is_earlier = min(together, alone.min()), alone <= self._rule.alone
        is_common = tested > 1 and together <= _DOUBTFUL and np.median(self._surprise[self._surprise > 0]) > 2
        if is_common or (self._is_decisive and min(chance, self._chance_of_so_few_late()) <= _DOUBTFUL_IF_DECISIVE):
            is_earlier |= self._matters
        return np.where(is_earlier[self._parts], self._saved, self._until), bool(chance <= _CLEAR and is_earlier.any())

    def _chance_of_so_few_late(self) -> float:
        """That so few endings come after the last start of their cohort, if the parts share a rough pace.

        This pools the parts that have too few endings to show a pace of their own.
        """
        from scipy.special import bdtr

        start, last_start = self._start, _latest_of_each(_cohorts(self._parts, self._start), self._start)
        ages = np.fmin(self._end, self._until) - start
        late, whole = (self._hazard.due(since, ages).sum() for since in (last_start - start, -1.0))
        ended = int((~np.isnan(self._end)).sum())
        return float(bdtr(int((self._end > last_start).sum()), ended, _SLOWER_LATER * late / whole)) if whole else 1.0

    def are_page_breaks(self, is_silent: Bools) -> bool:
        """Whether the later parts take over the endings where the silent ones stop, as pages sorted by update do.

        Files that were saved later record endings all along. Such pages hold few from before their turn, beside both
        the silent part's pace at that time and their own afterwards.
        """
        from scipy.special import pdtr

        found, expected = 0, 0.0
        silent = np.flatnonzero(is_silent)
        for row in silent[np.unique(self._parts[silent], return_index=True)[1]][-_MOST_BREAKS:]:
            since, saved = self._since[row], self._saved[row]
            is_later = (self._saved > saved) & (self._until == self._until[row]) & (self._start < saved)
            ended, due = self._endings(is_later, since, saved)
            beside = (
                self._endings(self._parts == self._parts[row], since, saved),
                self._endings(is_later, saved, np.inf),
            )
            found, expected = found + ended, expected + due * min(count / max(of, 1) for count, of in beside)
        return bool(found < expected / 2 and pdtr(found, expected) < 0.05)

    def _endings(self, rows: Bools, since: float, until: float) -> tuple[int, float]:
        """How many these rows record between two times, and how many were due."""
        start, end = self._start[rows], self._end[rows]
        due = self._hazard.due(since - start, np.minimum(np.fmin(end, self._saved[rows]), until) - start)
        return int(((end > since) & (end < until)).sum()), float(due.sum())
