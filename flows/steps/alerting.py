"""Speaking up once when a source gets into trouble or out of it, and when items become overdue."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from baserate.flows.forecasts.freshness import staleness
from baserate.flows.forecasts.rows import most_overdue_first
from baserate.flows.forecasts.track_record import stopped_covering
from baserate.flows.steps.gate import current_version
from baserate.flows.steps.result import RefreshResult
from baserate.flows.text import printable, readable
from baserate.priors.errors import BaserateError
from baserate.store import Store
from baserate.store.format import Alerted, decode
from baserate.store.inventory import ALERTED
from baserate.store.writer import writing

_HEADLINES = {
    "held": "is held",
    "failed": "has failed",
    "stale": "is stale",
    "recovered": "has recovered",
    "miscalibrated": "has ranges that no longer cover",
    "overdue": "has overdue items",
}
_TROUBLE_WITH_THE_SOURCE = {"held", "failed", "stale"}
_MOST_ITEMS_NAMED = 20
_MOST_UNSENT = 50


class Alert(NamedTuple):
    name: str
    kind: str
    """held, failed, stale, recovered, miscalibrated or overdue."""
    text: str

    @property
    def headline(self) -> str:
        return f"baserate: {self.name} {_HEADLINES[self.kind]}"


Channel = Callable[[Alert], bool]
"""Delivers an alert, and says whether it got through."""


def alert(store: Store, result: RefreshResult, channels: Mapping[str, Channel]) -> RefreshResult:
    """Tells each channel what is new to it since its last refresh. The result mentions what did not get through.

    Each channel has a memory of its own, so a refresh by hand takes no alert away from the scheduled one.
    """
    unsent = sum(_tell(store, result, name, channel) for name, channel in channels.items())
    note = f"Alerts that could not be sent: {unsent}. The next refresh tries again." * bool(unsent)
    return replace(result, detail=f"{result.detail} {note}".strip())


def _tell(store: Store, result: RefreshResult, channel: str, deliver: Channel) -> int:
    """How many alerts are left unsent."""
    name, told = result.name, _alerted(store, result.name, channel)
    news = _brought_up_to_date(told, store, result)
    if news == told and not news.unsent:
        return 0
    try:
        with writing(store, name) as writer:
            if (latest := _alerted(store, name, channel)) != told:  # Another refresh got here first.
                news = _brought_up_to_date(latest, store, result)
            writer.keep_alerted(channel, news)
            while news.unsent and deliver(Alert(name, *news.unsent[0])):
                news = replace(news, unsent=news.unsent[1:])
                writer.keep_alerted(channel, news)
        return len(news.unsent)
    except (BaserateError, OSError):
        # A store that cannot be written to is the worst time for silence, even if the alert then repeats.
        return sum(not deliver(Alert(name, *waiting)) for waiting in news.unsent)


def _alerted(store: Store, name: str, channel: str) -> Alerted:
    with suppress(BaserateError, OSError):
        return decode(Alerted, store.files.read(f"{name}/{ALERTED[channel]}"), channel)
    return Alerted()


def _brought_up_to_date(told: Alerted, store: Store, result: RefreshResult) -> Alerted:
    """With the alerts that the present state calls for added to the unsent ones."""
    conditions = {"failed": result.detail} if result.status == "failed" else {}
    overdue, late_items = told, ""
    try:
        conditions = _conditions(store, result, told) | conditions
        overdue, late_items = _newly_overdue(store, result.name, told)
    except (BaserateError, OSError):  # What cannot be read now stands as it was.
        conditions = dict.fromkeys(told.conditions, "") | conditions
    alerts = [[kind, printable(text)] for kind, text in conditions.items() if kind not in told.conditions]
    if (past := _TROUBLE_WITH_THE_SOURCE & set(told.conditions)) and not _TROUBLE_WITH_THE_SOURCE & set(conditions):
        alerts.append(["recovered", f"It is no longer {' or '.join(sorted(past)).replace('failed', 'failing')}."])
    alerts += [["overdue", late_items]] if late_items else []
    return replace(overdue, conditions=sorted(conditions), unsent=[*told.unsent, *alerts][-_MOST_UNSENT:])


def _conditions(store: Store, result: RefreshResult, told: Alerted) -> dict[str, str]:
    name, status = result.name, store.status(result.name)
    found = {
        "held": status.held and f"The new data are held because {status.hold_reason}. See `baserate diff {name}`.",
        # A host that often refuses scripts is no news.
        "failed": status.failure if status.failing and result.status != "blocked" else "",
    }
    if current_version(store, name):
        found["stale"] = (reason := staleness(store, name)) and f"{reason.capitalize()}."
        found["miscalibrated"] = stopped_covering(store, name, already="miscalibrated" in told.conditions)
    return {kind: text for kind, text in found.items() if text}


def _newly_overdue(store: Store, name: str, told: Alerted) -> tuple[Alerted, str]:
    """What has been told once the current forecasts have, and the text for their overdue items that are new."""
    version = current_version(store, name)
    if version == told.version or (forecasts := store.forecasts(name, version)) is None:
        return told, ""
    rows = (
        forecasts.take(most_overdue_first(forecasts)).select(["key", "group", "started_at", "t", "overdue"]).to_pylist()
    )
    known, digests = set(told.overdue), [_digest(row) for row in rows]
    new = [row for row, digest in zip(rows, digests, strict=True) if row["overdue"] and digest not in known]
    reported = {digest for row, digest in zip(rows, digests, strict=True) if row["overdue"] or digest in known}
    unit = store.manifest_of(name, version).unit
    lines = [printable(f"{_label(row)}: {readable(row['t'])} {unit} so far") for row in new[:_MOST_ITEMS_NAMED]]
    more = [f"and {len(new) - len(lines):,} more"] * (len(new) > len(lines))
    opening = f"Newly overdue, having outlasted 90% of items like them: {len(new):,} of {len(rows):,} open items."
    text = "\n".join([opening, *lines, *more, f"See `baserate predict {name} --open`."]) if new else ""
    return replace(told, version=version, overdue=sorted(reported)), text


def _label(row: Mapping[str, Any]) -> str:
    item = row["key"] or (f"An item of {row['started_at']}" if row["started_at"] else "An item")
    return f"{item} ({row['group']})" if row["group"] else item


def _digest(row: Mapping[str, Any]) -> str:
    """Items with neither a key nor a start cannot be told apart, so each group of them is reported once."""
    return hashlib.sha256(repr(row["key"] or (row["group"], str(row["started_at"]))).encode()).hexdigest()[:12]
