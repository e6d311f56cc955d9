"""`--keep N`: pruning a prior after a run, and thinning its old forecasts."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from baserate.store import Store
from baserate.store.upkeep import prune
from baserate.store.writer import writing

NEWEST_FORECASTS = 200
DAILY_FOR = timedelta(days=90)


def keep_only(store: Store, name: str, keep: int) -> None:
    """Leaves `keep` versions, a held one, and the forecasts that `forecasts_to_thin` spares."""
    prune(store, name, keep)
    if len(versions := store.forecast_versions(name)) <= NEWEST_FORECASTS:
        return
    with writing(store, name) as writer:
        wanted = set(versions)
        first = {entry.version: entry for entry in reversed(writer.log.entries) if entry.version in wanted}
        times = {event.version: event.time for event in writer.log.events(list(first.values()))}
        made_at = {version: datetime.fromisoformat(times[version]) for version in versions if times[version]}
        stored = set(store.versions(name))
        writer.drop_forecasts(v for v in forecasts_to_thin(made_at, datetime.now(UTC)) if v not in stored)


def forecasts_to_thin(made_at: Mapping[str, datetime], now: datetime) -> list[str]:
    """Of versions, oldest first, all but the newest 200, the first of each of the last 90 days, and of each week.

    The rule knows nothing of how a forecast turned out, so those that stay are a fair sample.
    """
    seen, thinned = set(), []
    for version, time in list(made_at.items())[:-NEWEST_FORECASTS]:
        period = time.isocalendar()[: 3 if now - time <= DAILY_FOR else 2]
        if period in seen:
            thinned.append(version)
        seen.add(period)
    return thinned
