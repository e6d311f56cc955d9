"""The gate: a candidate is compared with the version that it would replace."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.flows.steps.candidate import Candidate
from baserate.priors import Observations, drift
from baserate.priors.groups import Groups
from baserate.sources.units import seconds_in
from baserate.store import DamagedError, Store
from baserate.store.format import Manifest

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
                checks = compare(stored(store, f"{name}@{version}"), _observed(store, candidate))
                return Verdict(current, _objection(checks))
    return Verdict(current)


def current_version(store: Store, name: str) -> str:
    """Empty also where the pointer is damaged, which the next publish repairs."""
    try:
        return store.current(name)
    except DamagedError:
        return ""


def stored(store: Store, ref: str) -> tuple[Manifest, pa.Table]:
    manifest = store.manifest(ref)
    return manifest, store.tables(f"{manifest.name}@{manifest.version}", ["observations"])["observations"]


def compare(old: tuple[Manifest, pa.Table], new: tuple[Manifest, pa.Table]) -> list[drift.Check]:
    """The gate's checks between two versions, each given as its manifest and its table of observations."""
    if not (len(old[1]) and len(new[1])):
        return []
    before, after = _edition(*old), _edition(*new)
    old_unit, new_unit = old[0].unit, new[0].unit
    if old_unit != new_unit and (old_seconds := seconds_in(old_unit)) and (new_seconds := seconds_in(new_unit)):
        before = before.scaled(old_seconds / new_seconds)
    return drift.compare(before, after)


def _observed(store: Store, candidate: Candidate) -> tuple[Manifest, pa.Table]:
    manifest = candidate.manifest
    if candidate.tables is None:
        return manifest, stored(store, f"{manifest.name}@{manifest.version}")[1]
    return manifest, candidate.tables["observations"]


def _edition(manifest: Manifest, table: pa.Table) -> drift.Edition:
    lower, upper, weight, entry = (table[column].to_numpy() for column in ("lower", "upper", "weight", "entry"))
    labels = table["group"].cast(pa.string())
    names = sorted(labels.unique().to_pylist())
    codes = pc.index_in(labels, pa.array(names)).to_numpy().astype(np.intp)
    groups = None if names == [""] else Groups(codes, tuple(names))
    return drift.Edition(Observations(lower, upper, weight, entry, manifest.population), groups, manifest.unreadable)


def _objection(checks: list[drift.Check]) -> str:
    reasons = [f"in {c.group!r} {c.note}" if c.group else c.note for c in checks if not c.passed]
    more = [f"and {len(reasons) - _MOST_REASONS} more"] if len(reasons) > _MOST_REASONS else []
    return "; ".join(reasons[:_MOST_REASONS] + more)
