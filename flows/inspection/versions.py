"""A prior's versions as rows: its history, the difference between two, and a rollback."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from baserate.flows.inspection.medians import total_cell
from baserate.priors.errors import InputError
from baserate.store import DamagedError, Store
from baserate.store.writer import writing

_QUANTILES = (0.1, 0.5, 0.9)


def history_rows(store: Store, ref: str, checks: bool) -> list[dict[str, Any]]:
    """The events of NAME, or those of NAME@VERSION. `state` marks the latest row of the current and a held version."""
    name, at, _ = ref.partition("@")
    events = store.history(name, checks=checks)
    if at:
        version = store.resolve(ref)[1]
        events = [event for event in events if event.version == version]
    elif not events:
        raise store.unknown(name)
    about: dict[str, dict[str, Any]] = {}
    states = {store.status(name).held: "held"}
    with suppress(DamagedError):
        states[store.current(name)] = "current"
    for version in store.versions(name):
        with suppress(DamagedError):
            manifest = store.manifest_of(name, version)
            about[version] = {"origin": manifest.origin, "n": manifest.sample_size}
    rows = [
        {"name": name, "time": event.time, "event": event.kind, "version": event.version, "state": ""}
        | about.get(event.version, {"origin": "", "n": None})
        | {"detail": event.detail}
        for event in events
    ]
    for row in reversed(rows):
        if row["event"] in ("published", "rolled_back", "held"):
            row["state"] = states.pop(row["version"], "")
    return rows


def roll_back(store: Store, ref: str) -> dict[str, str]:
    name, at, _ = ref.partition("@")
    if not store.versions(name):
        raise store.unknown(name)
    with writing(store, name) as writer:
        previous = writer.current
        version = writer.roll_back(store.resolve(ref)[1] if at else "")
    return {"name": name, "version": version, "previous": previous}


def pair_to_compare(store: Store, old: str, new: str | None) -> tuple[str, str]:
    """Two references in full, the older first."""
    name, version = store.resolve(old)
    if new:
        is_version = "@" not in new and new not in store.names()
        return f"{name}@{version}", "@".join(store.resolve(f"{name}@{new}" if is_version else new))
    current, held = store.resolve(name)[1], store.status(name).held
    if held and version in (current, held):
        return f"{name}@{current}", f"{name}@{held}"
    if version == current:
        stored = [other for other in store.versions(name) if other != current]
        earlier = [other for other in store.log(name).lineage() if other in stored]
        if not stored:
            raise InputError(f"{name} has only one version, {current}, so there is nothing to compare it with.")
        version = (earlier or stored)[-1]
    return f"{name}@{version}", f"{name}@{current}"


def diff_rows(store: Store, old: str, new: str, group: str, *, in_words: bool) -> list[dict[str, Any]]:
    """A row for each measure of the two versions, then one for each of the gate's checks, with `passed`.

    `in_words`, a total that never comes or is far past the time watched is not given as a number.
    """
    from baserate.flows.steps import gate

    before, after = (_measures(store, ref, group, in_words) for ref in (old, new))
    blank = {"measure": "", "group": group, "old": None, "new": None, "change": "", "passed": None, "note": ""}
    pairs = [(measure, before.get(measure), after.get(measure)) for measure in before | after]
    checks = gate.compare(gate.items_of(store, old), gate.items_of(store, new))
    return [
        *(blank | {"measure": name, "old": was, "new": now, "change": _change(was, now)} for name, was, now in pairs),
        *(blank | {"measure": c.name, "group": c.group, "passed": c.passed, "note": c.note} for c in checks),
    ]


def _measures(store: Store, ref: str, group: str, in_words: bool) -> dict[str, Any]:
    prior = store.load(ref)
    part, provenance = prior.part(group), prior.provenance
    data = part.observations
    totals = np.ravel(prior.predict([0.0], quantiles=_QUANTILES, sampling="survival", group=group)).tolist()
    cells = [total_cell(prior, group, total) for total in totals] if in_words else totals
    return {
        "version": provenance.version,
        "origin": provenance.origin,
        "published_at": provenance.published_at,
        "data_as_of": provenance.data_as_of,
        "unit": prior.unit,
        "sampling": prior.sampling,
        "groups": len(prior.groups),
        "n": data.n if data else 0,
        "n_censored": data.n_censored if data else 0,
        "dropped": sum(provenance.dropped.values()),
        "best family": part.fits[0].family if part.fits else "",
        **{f"{level:.0%} quantile": cell for level, cell in zip(_QUANTILES, cells, strict=True)},
    }


def _change(was: Any, now: Any) -> str:
    if isinstance(was, int | float) and isinstance(now, int | float) and was != now and 0 < was < math.inf > now:
        return f"{now / was - 1:+.1%}"
    return ""
