"""Which files the store wrote, by its own records: the manifests, the log, the last fetch and the pending list.

A prior's folder may also hold files of the user's, under any name. Nothing is deleted that is not listed here.
"""

from collections.abc import Iterable
from contextlib import suppress

from baserate.store.atomic import DRAFT
from baserate.store.format import EXAMPLE_VERSION, NAME, DamagedError, Fetch, Manifest, Pending, decode
from baserate.store.log import ARCHIVE
from baserate.store.snapshots import document_keys
from baserate.store.store import WRITTEN_BY_STORE, Store
from baserate.store.tables import SCHEMAS

PENDING = ".baserate-pending.json"
ALERTED = {channel: f".baserate-alerted-{channel}.json" for channel in ("events", "notify")}
SCORED = b"baserate_scored"
"""In the metadata of forecasts that were written beside a track record of the store's."""
_FOLDERS = ("snapshots", "raw", "fetched", "open", "forecasts", "log")


def table_keys(name: str, version: str, tables: Iterable[str]) -> list[str]:
    """A version's own files, the manifest first."""
    folder = f"{name}/{version}"
    return [f"{folder}/manifest.json", *(f"{folder}/{t}.parquet" for t in tables), f"{name}/open/{version}.parquet"]


def example_keys(name: str) -> list[str]:
    """One of each kind of file that the store writes for a prior, with zeros for ids."""
    version, digest = EXAMPLE_VERSION, "0" * 64
    own = ("LATEST", "track_record.parquet", f"forecasts/{version}.parquet", "fetched/index.json")
    logged = (f"log/00000001-published-{version}.json", f"log/{ARCHIVE}")
    documents = (document_keys(name, digest, folder)[0] for folder in ("snapshots", "fetched"))
    return [*(f"{name}/{key}" for key in (*own, *logged)), *table_keys(name, version, [*SCHEMAS, "items"]), *documents]


def fetched_keys(name: str, fetch: Fetch | None) -> list[str]:
    return _document_keys(name, fetch, "fetched", compressed=bool(fetch and fetch.checksums))


def _document_keys(name: str, record: Manifest | Fetch | None, folder: str, *, compressed: bool) -> list[str]:
    """An uncompressed document that was damaged is restored as a compressed one, so it may be under either key."""
    digests = dict.fromkeys(document["sha256"] for document in record.documents) if record else {}
    keys = (document_keys(name, digest, folder) for digest in digests if digest.isalnum())
    return [key for both in keys for key in (both[:1] if compressed else both)]


def pending_keys(store: Store, name: str) -> list[str]:
    """What a writer was about to write or delete when it stopped."""
    with suppress(DamagedError):
        keys = decode(Pending, store.files.read(f"{name}/{PENDING}"), PENDING).keys
        return [key for key in keys if key.startswith(f"{name}/") and ".." not in key]
    return []


def has_track_record(store: Store, name: str) -> bool:
    """Whether there is one that the store wrote. If damage took its own mark, the latest forecasts vouch for it."""
    content = store.files.read(f"{name}/track_record.parquet")
    if content is None or WRITTEN_BY_STORE in content:
        return content is not None
    made = (store.forecasts(name, version) for version in reversed(store.forecast_versions(name)))
    return next((SCORED in (table.schema.metadata or {}) for table in made if table is not None), False)


def drafts(store: Store, name: str, pending: Iterable[str]) -> list[str]:
    """The files that a kill cut short. Release 0.1.0 also drafted whole folders."""
    found: list[str] = []
    for folder in sorted({name, *(f"{name}/{f}" for f in _FOLDERS), *(key.rpartition("/")[0] for key in pending)}):
        for draft in filter(DRAFT.fullmatch, store.files.children(folder)):
            found += store.files.sizes(f"{folder}/{draft}") or [f"{folder}/{draft}"]
    return found


class Inventory:
    """The records of one prior, as they were when this object was made."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._manifests = {version: self._manifest(version) for version in store.versions(name)}

    def of_versions(self, versions: Iterable[str]) -> dict[str, list[str]]:
        """The files that go with each version if all these are dropped. A shared document goes with the first."""
        dropped = list(versions)
        remaining = [self._manifests[version] for version in self._manifests.keys() - dropped]
        taken = {key for manifest in remaining for key in self._documents(manifest)}
        found, are_known = {}, all(remaining)
        for version in dropped:
            # What a damaged manifest needs is unknown, so then every document stays.
            documents = self._documents(self._manifests.get(version)) if are_known else []
            found[version] = [*self._tables(version), *(key for key in documents if key not in taken)]
            taken.update(documents)
        return found

    def leftovers(self) -> list[str]:
        """What a writer that was killed left behind, and nothing needs."""
        pending = pending_keys(self._store, self._name)
        needed = {key for keys in self.of_versions(self._manifests).values() for key in keys}
        needed.update(fetched_keys(self._name, self._store.fetch_record(self._name)))
        needed.update(self.in_doubt())
        unneeded = [key for key in pending if key not in needed]
        return [*unneeded, *drafts(self._store, self._name, pending)]

    def in_doubt(self) -> list[str]:
        """The pending documents, while a damaged manifest may be one that needs them."""
        folders = () if all(self._manifests.values()) else (f"{self._name}/snapshots/", f"{self._name}/raw/")
        return [key for key in pending_keys(self._store, self._name) if key.startswith(folders)]

    def data(self) -> list[str]:
        """The files of all versions and of the last fetch. Some may not exist."""
        fetch = self._store.fetch_record(self._name)
        keys = [key for keys in self.of_versions(self._manifests).values() for key in keys]
        # The record of a fetch is written only after a check or a hold, so then even a damaged one is the store's.
        if fetch or self._store.log(self._name).last("checked", "held"):
            keys += [f"{self._name}/fetched/index.json", *fetched_keys(self._name, fetch)]
        return keys

    def everything(self) -> dict[str, int]:
        """The size of each file of the prior, in an order in which they can be deleted: the records last."""
        name, store, log = self._name, self._store, self._store.log(self._name)
        keys = [f"{name}/LATEST"] if log.last_move() or self._manifests else []
        keys += [*self.data(), *self.leftovers(), *self.in_doubt()]
        keys += [f"{name}/forecasts/{version}.parquet" for version in store.forecast_versions(name)]
        # The `prune` of release 0.1.0 leaves a version's open rows behind.
        keys += [f"{name}/open/{entry.version}.parquet" for entry in log.entries if entry.kind == "pruned"]
        keys += [f"{name}/track_record.parquet"] if has_track_record(store, name) else []
        keys += [f"{name}/{file}" for file in ALERTED.values()]
        sizes = store.files.sizes(name)
        return {key: sizes[key] for key in (*keys, f"{name}/{PENDING}", *log.keys()) if key in sizes}

    def _manifest(self, version: str) -> Manifest | None:
        with suppress(DamagedError):
            return self._store.manifest_of(self._name, version)
        return None

    def _tables(self, version: str) -> list[str]:
        """The log vouches for a version whose manifest is damaged, and its tables have the usual names."""
        manifest = self._manifests.get(version)
        usual = {*SCHEMAS, "items"}.union(*(m.tables for m in self._manifests.values() if m and not manifest))
        return table_keys(self._name, version, filter(NAME.fullmatch, manifest.tables if manifest else sorted(usual)))

    def _documents(self, manifest: Manifest | None) -> list[str]:
        return _document_keys(self._name, manifest, "snapshots", compressed=bool(manifest and manifest.compressed))
