"""Finding damage, and freeing space."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from baserate.priors.errors import InputError
from baserate.store.format import DamagedError
from baserate.store.inventory import PENDING, Inventory, has_track_record
from baserate.store.store import Store
from baserate.store.version import StoredVersion
from baserate.store.writer import Writer


def all_names(store: Store) -> list[str]:
    """Finding no fault in a mistyped folder must not pass for a sound store."""
    if names := store.names(unpublished=True):
        return names
    raise InputError(f"There are no priors in {store.location}. Check --store, or run `baserate refresh`.")


def verify(store: Store, ref: str) -> list[dict[str, Any]]:
    """A row for each version of NAME, or for NAME@VERSION alone, and one for each fault that is found."""
    name, at, _ = ref.partition("@")
    versions = [store.resolve(ref)[1]] if at else store.versions(name)
    log = store.log(name)
    if not versions and not log:
        raise store.unknown(name)
    sound_raw: set[str] = set()
    found = [(v, fault) for v in versions for fault in list(_version_faults(store, name, v, sound_raw)) or [""]]
    if not at:
        checks: list[Callable[[], object]] = [partial(log.read, entry) for entry in log.recent()]
        checks += [partial(_check_forecasts, store, name, version) for version in store.forecast_versions(name)]
        checks += [partial(check, store, name) for check in (_check_track_record, _check_nothing_vanished)]
        if log.last_move() or store.files.read(f"{name}/LATEST") is not None:
            checks.append(partial(_check_pointer, store, name))
        found += [("", fault) for fault in map(_fault, checks) if fault]
    return [{"name": name, "version": version, "ok": not fault, "fault": fault} for version, fault in found]


def prune(store: Store, ref: str, keep: int, *, dry_run: bool = False) -> dict[str, list[str]]:
    """Removes NAME@VERSION, or all but `keep` versions of NAME, sparing the current and a held one.

    Returns the keys of the files that go, by version. Those under "" were left by a writer that was killed.
    """
    name = store.resolve(ref)[0]
    with store.files.lock(name):
        inventory, sizes = Inventory(store, name), store.files.sizes(name)
        doomed = inventory.of_versions([*_doomed(store, ref, keep), *_vanished(store, name)])
        going = doomed | {"": [*inventory.leftovers(), f"{name}/{PENDING}"]}
        if not dry_run:
            Writer(store, name).drop(doomed)
    return {version: found for version, keys in going.items() if (found := [key for key in keys if key in sizes])}


def remove(store: Store, name: str, *, dry_run: bool = False) -> list[str]:
    """Deletes a prior with all its versions, snapshots, forecasts and log. Returns the keys of the files that go."""
    if not is_stored(store, name):
        raise store.unknown(name)
    with store.files.lock(name):
        keys = list(Inventory(store, name).everything())
        if not dry_run:
            Writer(store, name).remove()
    return keys


def is_stored(store: Store, name: str) -> bool:
    """Whether the store has a log or a version under this name."""
    return bool(store.log(name) or store.versions(name))


def size_of(store: Store, name: str) -> int:
    """The bytes of all the files of a prior."""
    return sum(Inventory(store, name).everything().values())


def _doomed(store: Store, ref: str, keep: int) -> list[str]:
    name, version = store.resolve(ref)
    log, current, stored = store.log(name), store.resolve(name)[1], store.versions(name)
    if current not in stored:
        raise DamagedError(f"The current version of {name} is missing. Run `baserate refresh {name}` first.")
    if "@" in ref:
        if version == current:
            raise InputError(f"{name}@{version} is the current version, which is never pruned. Roll back first.")
        return [version]
    spared = {current, held.version if (held := log.held()) else ""}
    # Versions that a rollback can reach are worth more than those which were held or rolled back.
    lineage = set(log.lineage())
    others = sorted((version for version in stored if version not in spared), key=lineage.__contains__)
    return others[: max(len(others) - max(keep - 1, 0), 0)]


def _version_faults(store: Store, name: str, version: str, sound_raw: set[str]) -> Iterator[str]:
    try:
        manifest = store.manifest_of(name, version)
    except DamagedError as error:
        yield str(error)
        return
    stored = StoredVersion(store.files, manifest)
    yield from filter(None, (_fault(partial(stored.content, table)) for table in manifest.tables))
    for document in manifest.documents:
        if document["sha256"] not in sound_raw:
            if fault := _fault(partial(store.raw, name, document)):
                yield fault
            else:
                sound_raw.add(document["sha256"])


def _vanished(store: Store, name: str) -> list[str]:
    """The versions that the log knows, and that are gone without having been pruned."""
    last_event = {entry.version: entry.kind for entry in store.log(name).entries if entry.version}
    stored = set(store.versions(name))
    return [version for version, kind in last_event.items() if kind != "pruned" and version not in stored]


def _check_nothing_vanished(store: Store, name: str) -> None:
    for number, entry in enumerate(store.log(name).entries, 1):
        if entry.number != number:
            raise DamagedError(f"Entry {number} of {store.location}/{name}/log is missing.")
    if gone := _vanished(store, name):
        raise DamagedError(
            f"{store.location}/{name}/{gone[0]} is missing. Restore it, or let `baserate prune {name}` strike it off."
        )


def _check_forecasts(store: Store, name: str, version: str) -> None:
    if store.forecasts(name, version) is None and version in store.forecast_versions(name):
        raise DamagedError(f"{store.location}/{name}/forecasts/{version}.parquet is damaged. Restore it, or delete it.")


def _check_track_record(store: Store, name: str) -> None:
    if has_track_record(store, name) and store.track_record(name) is None:
        raise DamagedError(
            f"{store.location}/{name}/track_record.parquet is damaged. "
            "Restore it, or the next new version starts it again from the stored versions' forecasts."
        )


def _check_pointer(store: Store, name: str) -> None:
    version = store.current(name)
    if version not in store.versions(name):
        fault = f"names {version}, which is missing" if version else "is missing"
        raise DamagedError(f"{store.location}/{name}/LATEST {fault}. Run `baserate refresh {name}`.")


def _fault(check: Callable[[], object]) -> str:
    try:
        check()
    except DamagedError as error:
        return str(error)
    return ""
