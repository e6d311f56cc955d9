"""The window in which a log's endings were watched: from when, and whether its open items were left out."""

import numpy as np

from baserate.priors.arrays import Bools, Floats
from baserate.sources.readers.columns import NONE, Columns
from baserate.sources.readers.due import Hazard, expected_running
from baserate.sources.readers.ledger import Ledger
from baserate.sources.readers.spans import Spans
from baserate.sources.values.units import DAY

_MANY_DUE = 8.0
_LEAST_ENDINGS = 10
_FIRST_ENDINGS = 2_000
_LONGEST_HOLIDAY = 21 * DAY
_LONG_BESIDE_LOG = 0.05
"""Totals below this share of a log's span are nearly all seen to end, which shortens their mean by under 2%."""


def watched_from(start: Floats, totals: Floats, finished: Bools, known: float, kind: str) -> float | None:
    """When endings began to be recorded, if many were due between the time `known` and that.

    A stretch that is no longer than the log's other silences, or than a holiday in a long log, is no window.
    """
    ends = (start + totals)[finished]
    if len(ends) < _LEAST_ENDINGS:
        return None
    first, began = float(ends.min()), max(start.min(), known)
    if first - began <= min(0 if kind == "numbers" else _LONGEST_HOLIDAY, 0.15 * (ends.max() - began)):
        return None
    ends = np.sort(ends)
    gaps = np.diff(ends[: max(len(ends) // 2, _LEAST_ENDINGS)][:_FIRST_ENDINGS])
    if first - began <= 2 * gaps.max() or not gaps.any():
        return None
    seen = start + totals >= first
    hazard = Hazard(totals[seen], finished[seen], np.maximum(first - start[seen], 0))
    earlier = seen & (start < first)
    if hazard.due(known - start[earlier], first - start[earlier]).sum() < _MANY_DUE:
        return None
    # The window opened about one usual gap before its first ending; with dates alone, half a day before.
    return first - max(float(np.median(gaps[:_LEAST_ENDINGS])), float(gaps[gaps > 0].min()) / 2)


def lacks_open_items(start: Floats, totals: Floats, since: float | None, as_of: float) -> bool:
    """Of a log with no open row: whether many were to be expected, and it is young enough for their lack to matter."""
    span = as_of - (np.quantile(start, 0.01) if since is None else since)
    matters = np.quantile(totals, 0.95) > _LONG_BESIDE_LOG * span
    return bool(matters and expected_running(start, start + totals, as_of) >= _MANY_DUE)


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
            ledger.drop(keep, (start < since) & (start + totals <= since), "last seen before any ending was recorded")
            ledger.notes.append(
                f"No ending is recorded before {spans.spell(since)}, though many were due, so older items count from "
                "then on (late entry). --entry sets that time, and --entry none counts them from their start."
            )
    entry = None if since is None else np.fmax(np.round(since - start, 6), 0)
    if not columns.finished_only and not finished[keep].all():
        return entry, None
    as_of = float(seen[keep].max())
    if since is not None and as_of - since < np.quantile(totals[keep], 0.9):
        # In a window this short, the bounds would leave almost nothing to learn from. But all totals are seen alike.
        ledger.notes.append("All rows ended within one short window, so they are taken as they are: a steady flow.")
        return None, None
    if not columns.finished_only and not lacks_open_items(start[keep], totals[keep], since, as_of):
        return entry, None
    ledger.notes.append(
        "The export holds finished items only, so long ones that started lately are missing. They are allowed for "
        "(right truncation), but an export with the open items too would give surer forecasts."
    )
    return entry, np.round(seen - start, 6)
