"""The gate: a candidate is compared with the version that it would replace."""

from contextlib import suppress
from dataclasses import dataclass, replace

from baserate.flows.forecasts.subjects import items_of_snapshot
from baserate.flows.steps.candidate import Candidate
from baserate.priors import BaserateError
from baserate.priors.checks import drift, editions
from baserate.priors.data.items import Items
from baserate.sources.values.units import seconds_in
from baserate.store import DamagedError, Store

_MOST_REASONS = 3


@dataclass(frozen=True)
class Verdict:
    current: str
    """The version that was current when the verdict was reached."""
    objection: str = ""


def check(store: Store, candidate: Candidate) -> Verdict:
    name, current = candidate.manifest.name, current_version(store, candidate.manifest.name)
    # Damage to the current version must not open the gate, so the one before it stands in.
    for version in dict.fromkeys(filter(None, [current, *reversed(store.log(name).lineage())])):
        if version in store.versions(name):
            with suppress(DamagedError):
                checks = compare(items_of(store, f"{name}@{version}"), candidate.items)
                return Verdict(current, _objection(checks))
    return Verdict(current)


def current_version(store: Store, name: str) -> str:
    """Empty also where the pointer is damaged, which the next publish repairs."""
    try:
        return store.current(name)
    except DamagedError:
        return ""


def compare(old: Items | None, new: Items | None) -> list[drift.Check]:
    """The gate's checks between the items of two versions. A stated prior has none, and nothing to check."""
    if old is None or new is None:
        return []
    if old.unit != new.unit and (old_seconds := seconds_in(old.unit)) and (new_seconds := seconds_in(new.unit)):
        old = _scaled(old, old_seconds / new_seconds)
    return editions.compare(old, new)


def _scaled(items: Items, factor: float) -> Items:
    started, as_of = (None if time is None else time * factor for time in (items.started, items.as_of))
    calendar = items.calendar and items.calendar._replace(seconds_per_unit=items.calendar.seconds_per_unit / factor)
    data = drift.Edition(items.observations).scaled(factor).observations
    return replace(items, observations=data, started=started, as_of=as_of, calendar=calendar)  # type: ignore[arg-type]


def items_of(store: Store, ref: str) -> Items | None:
    """A version from 0.1.0 holds only a tally, whose rows were counted by other rules. Its snapshot has the items."""
    if "items" not in store.manifest(ref).tables:
        with suppress(BaserateError):
            if (items := items_of_snapshot(store, ref, keeps_time=False)) is not None:
                return items
    return store.items(ref)


def _objection(checks: list[drift.Check]) -> str:
    reasons = [f"in {c.group!r} {c.note}" if c.group else c.note for c in checks if not c.passed]
    more = [f"and {len(reasons) - _MOST_REASONS} more"] if len(reasons) > _MOST_REASONS else []
    return "; ".join(reasons[:_MOST_REASONS] + more)
