"""The window in which a log's endings were watched: from when, and whether its open items were left out."""

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.priors.data.timeline import expected_running
from baserate.priors.errors import TooYoungError
from baserate.sources.readers.columns import NONE, Columns
from baserate.sources.readers.due import Hazard
from baserate.sources.readers.ledger import Ledger
from baserate.sources.readers.spans import Spans
from baserate.sources.values.units import DAY

_MANY_DUE, _MANY_RUNNING = 8.0, 5.0
_DUE_DESPITE_STRAYS, _LEAP = 30.0, 20.0
_LEAST_ENDINGS = 10
_FIRST_ENDINGS = 2_000
_LONGEST_HOLIDAY = 21 * DAY
_LONG_BESIDE_LOG = 0.05
"""Totals below this share of a log's span are nearly all seen to end, which shortens their mean by under 2%."""
_LEAST_OLDEST, _MOST_LATE = 50, 0.15
"""Where this share ends in the second half of its time, about a tenth of all totals lie beyond the log's span."""


def watched_from(start: Floats, totals: Floats, finished: Bools, known: float, kind: str) -> float | None:
    """When endings began to be recorded, if many were due between the time `known` and that.

    A stretch that is no longer than the log's other silences, or than a holiday in a long log, is no window.
    """
    ends = np.sort((start + totals)[finished])
    if len(ends) < _LEAST_ENDINGS:
        return None
    began = max(start.min(), known)
    for strays in dict.fromkeys([_stray_endings(ends, start, began), 0]):
        first, gaps = (
            float(ends[strays]),
            np.diff(ends[strays:][: max(len(ends) // 2, _LEAST_ENDINGS)][:_FIRST_ENDINGS]),
        )
        holiday = min(0 if kind == "numbers" else _LONGEST_HOLIDAY, 0.15 * (ends[-1] - began))
        if not gaps.any() or first - began <= max(holiday, 2 * gaps.max()):
            continue
        seen = start + totals >= first
        hazard = Hazard(totals[seen], finished[seen], np.maximum(first - start[seen], 0))
        earlier = seen & (start < first)
        due = hazard.due(known - start[earlier], first - start[earlier]).sum()
        if due >= (max(_DUE_DESPITE_STRAYS, 4 * strays) if strays else _MANY_DUE):
            # The window opened about one usual gap before its first ending; with dates alone, half a day before.
            return first - max(float(np.median(gaps[:_LEAST_ENDINGS])), float(gaps[gaps > 0].min()) / 2)
    return None


def _stray_endings(ends: Floats, start: Floats, began: float) -> int:
    """How many endings come before a leap in their rate, as old items do in an export of those updated lately.

    The leap is the likeliest change in a Poisson process. It counts only if far fewer rows started before it than
    after it, as when only the survivors were exported. A log that was merely slow to end things has all its starts.
    """
    middle = len(ends) // 2
    before = np.arange(len(ends) // 8)
    before = before[(ends[before] > began) & (ends[before] < ends[middle])]
    if not len(before):
        return 0
    early, late = before / (ends[before] - began), (middle - before) / (ends[middle] - ends[before])
    best = int(np.argmax(before * np.log(early + (before == 0)) + (middle - before) * np.log(late)))
    leap = ends[before[best]]
    if not before[best] or late[best] < _LEAP * early[best]:
        return 0
    started_early, started_late = (start < leap).sum() / (leap - began), (start >= leap).sum() / (ends[-1] - leap)
    return int(before[best]) if started_early < started_late / 3 else 0


def lacks_open_items(
    start: Floats, totals: Floats, since: float | None, seen: Floats, many: float = _MANY_RUNNING
) -> bool:
    """Of finished rows: whether `many` open ones were to be expected, in a log young enough for that to matter."""
    span = np.quantile(seen - start, 0.99) if since is None else seen.max() - since
    matters = np.quantile(totals, 0.95) > _LONG_BESIDE_LOG * span
    return bool(matters and expected_running(totals, seen - start) >= many)


def _is_too_young(totals: Floats, limits: Floats) -> bool:
    """Of finished rows: whether many of the oldest took more than half of the time for which they were watched."""
    oldest = np.argsort(-limits)[: max(len(limits) // 10, _LEAST_OLDEST)]
    return len(limits) >= 2 * _LEAST_OLDEST and (totals[oldest] > limits[oldest] / 2).mean() > _MOST_LATE


def read_window(
    spans: Spans, totals: Floats, finished: Bools, keep: Bools, since: float | None, columns: Columns, ledger: Ledger
) -> tuple[Floats | None, Floats | None]:
    """For each row, the least and the greatest total with which it would be in the export; None for no such bound.

    `since` is the start of the window as the user gave it. A later one is still found, since a rolling export moves on.
    """
    start, seen = spans.start.seconds, spans.seen
    if columns.finished_only:
        ledger.drop(keep, ~finished & ~(spans.end.seconds <= seen), "unfinished, with --finished-only")
    if since is not None:
        ledger.drop(keep, (start < since) & (start + totals <= since), "ended before --entry")
    if not keep.any():
        return None, None
    if columns.entry.casefold() != NONE and (since is not None or not columns.entry):
        found = watched_from(start[keep], totals[keep], finished[keep], -np.inf if since is None else since, spans.kind)
        if found is not None:
            since = found
            ledger.drop(keep, (start < since) & (start + totals <= since), "ended before the window that was watched")
            ledger.notes.append(
                f"Many endings were due before {spans.spell(since)} but are not recorded, so older items count from "
                "then on (late entry). --entry sets that time, and --entry none counts them from their start."
            )
    return _bounds(spans, totals, finished, keep, since, columns, ledger)


def _bounds(
    spans: Spans, totals: Floats, finished: Bools, keep: Bools, since: float | None, columns: Columns, ledger: Ledger
) -> tuple[Floats | None, Floats | None]:
    """Those of a window that opened at `since`, and which may hold finished items only."""
    start, seen = spans.start.seconds, spans.seen
    entry = None if since is None else np.fmax(np.round(since - start, 6), 0)
    as_of, unfinished = float(seen[keep].max()), (keep & ~finished).sum()
    if not columns.finished_only:
        done = keep & finished
        if columns.entry.casefold() == NONE or unfinished > done.sum() / 20:
            return entry, None
        # A few empty ends, where twenty times as many items would be running, are gaps in the records.
        if unfinished and not lacks_open_items(start[done], totals[done], since, seen[done], 20.0 * unfinished + 20):
            return entry, None
        ledger.drop(keep, ~finished, "no end, among finished items")
    if since is not None and as_of - since < np.quantile(totals[keep], 0.9):
        # In a window this short, the bounds would leave almost nothing to learn from. But all totals are seen alike.
        ledger.notes.append("All rows ended within one short window, so they are taken as they are: a steady flow.")
        return None, None
    if not columns.finished_only and not lacks_open_items(start[keep], totals[keep], since, seen[keep]):
        return entry, None
    if not columns.finished_only and since is None and _is_too_young(totals[keep], (seen - start)[keep]):
        raise TooYoungError(
            "The export holds finished items only, and even its oldest ones were still ending when it was made, so it "
            "cannot show how many take longer. Export the open items too. Or give --finished-only to extrapolate, "
            "which may be out by a factor of two or more."
        )
    ledger.notes.append(
        "The export holds finished items only, so long ones that started lately are missing. They are allowed for "
        "(right truncation), but an export with the open items too would give surer forecasts."
    )
    return entry, np.round(seen - start, 6)
