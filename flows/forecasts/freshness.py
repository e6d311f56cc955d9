"""Whether a stored prior is as fresh as its source's own rhythm leads one to expect."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from baserate.priors.data.timeline import Timeline
from baserate.sources.baseline import BUILTIN_NAMES

if TYPE_CHECKING:
    from baserate.priors.data.items import Items
    from baserate.store import Store
    from baserate.store.log import Log

_REMEMBERED = 60
_RECENT_DAYS = 365
_PATIENCE = 3
_SHORTEST_WAIT = timedelta(days=1)
# Trying out some options in one sitting makes versions, but no rhythm.
_LEAST_GAPS, _LEAST_SPAN = 3, timedelta(hours=2)
_WAIT_WITHOUT_RHYTHM = timedelta(days=400)
_LOG_WAIT_WITHOUT_RHYTHM = timedelta(days=30)


def staleness(store: Store, name: str, now: datetime | None = None) -> str:
    """Why the current version of `name` is stale, such as "no new data for 9 days"; empty if it is not.

    A source is stale when it has given no new data, or has not been read, for three times its longest recent pause
    and for at least a day. Until its pauses are known, a log with start times may go 30 days without new data, and any
    source 400 days without being read. A built-in need not change, and the packaged baseline is never stale.
    """
    manifest, log = store.manifest(name), store.log(name)
    if manifest.origin in ("baseline", "subjective"):
        return ""
    now = now or datetime.now(UTC)
    if manifest.settings.get("service", "none") != "none" and (silence := _standstill(store.items(name))):
        return f"no item has started or ended for {silence}"
    if name not in BUILTIN_NAMES:
        wait = _LOG_WAIT_WITHOUT_RHYTHM if manifest.settings.get("start") else timedelta.max
        if silence := _silence(log, "published", now, wait):
            return f"no new data for {silence}"
    silence = _silence(log, "checked", now, _WAIT_WITHOUT_RHYTHM)
    return silence and f"its source has not been read for {silence}"


def cautions(store: Store, name: str) -> list[str]:
    """What someone who is given a forecast should know: that the prior is held, failing or stale."""
    status, found = store.status(name), []
    if status.held:
        found.append(
            f"{name} is held, so this is its last good version: {status.hold_reason}. See `baserate diff {name}`."
        )
    if status.failing and store.manifest(name).origin != "baseline":
        found.append(f"{name} is failing, so this is its last good version. Its last refresh said: {status.failure}")
    if reason := staleness(store, name):
        found.append(f"{name} is stale: {reason}. Check its source, and run `baserate refresh {name}`.")
    return found


def _silence(log: Log, kind: str, now: datetime, wait: timedelta) -> str:
    """How long ago the last event of a kind was, if that is too long. `wait` holds where the events show no rhythm."""
    entries = [entry for entry in log.entries if entry.kind == kind][-_REMEMBERED:]
    times = (datetime.fromisoformat(time) for entry in reversed(entries) if (time := log.event(entry).time))
    last = next(times, now)
    if (silence := now - last) <= _SHORTEST_WAIT:
        return ""
    gaps = [later - earlier for later, earlier in pairwise([last, *times])]
    if len(gaps) >= _LEAST_GAPS and sum(gaps, timedelta()) >= _LEAST_SPAN:
        wait = _PATIENCE * max(gaps)
    elif wait < timedelta.max:
        wait = max([wait, *(_PATIENCE * gap for gap in gaps)])
    return _in_words(silence) if silence > wait else ""


def _standstill(items: Items | None) -> str:
    """A service that nobody uses still gives a new version for each query, so its rhythm is read from its items."""
    if not (items and items.as_of and (rows := Timeline.of(items)) and rows.day):
        return ""
    times = np.append(rows.started, (rows.started + rows.age)[~rows.data.censored])
    days = np.unique(times[np.isfinite(times)]) / rows.day
    silence, pauses = items.as_of / rows.day - days[-1], np.diff(days)[days[1:] > days[-1] - _RECENT_DAYS]
    # Less than a week of items shows no weekend.
    wait = timedelta(_PATIENCE * pauses.max()) if days[-1] - days[0] > 7 else _LOG_WAIT_WITHOUT_RHYTHM
    return _in_words(timedelta(silence)) if timedelta(silence) > max(wait, _SHORTEST_WAIT) else ""


def _in_words(silence: timedelta) -> str:
    return f"{silence.days:,} days" if silence.days > 1 else f"{silence // timedelta(hours=1)} hours"
