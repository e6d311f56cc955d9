"""Changing one prior under its lock. The order of writes is what makes a kill at any point harmless."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import pyarrow as pa

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.store.format import (
    Alerted,
    DamagedError,
    Event,
    Fetch,
    Manifest,
    Pending,
    check_name,
    checksum,
    encode,
    now,
)
from baserate.store.inventory import (
    ALERTED,
    PENDING,
    SCORED,
    Inventory,
    drafts,
    fetched_keys,
    has_track_record,
    pending_keys,
    table_keys,
)
from baserate.store.items import items_table
from baserate.store.parquet import READ_BY_GROUP, to_parquet
from baserate.store.partial import blocks_of
from baserate.store.snapshots import compressed, document_keys, holds_document
from baserate.store.store import MARKER, WRITTEN_BY_STORE, Store


@contextmanager
def writing(store: Store, name: str, access: int | None = None) -> Iterator[Writer]:
    """The only way to change a prior: one writer at a time.

    None of the prior's files will allow more than `access`, by default that of its log, nor more than its pointer does.
    """
    with store.files.lock(check_name(name)):
        if store.files.read(MARKER) is None:
            store.files.write(MARKER, encode())
        yield Writer(store, name, access)


def refuse_other_case(name: str, names: Iterable[str]) -> None:
    """On macOS and Windows, two names that differ only in case would share one folder."""
    taken = list(names)
    if name not in taken and (twins := [other for other in taken if other.casefold() == name.casefold()]):
        raise InputError(f"{name!r} differs from {twins[0]!r} only in case. Write {twins[0]!r}, or use another name.")


class Writer:
    """Made under the prior's lock, as by `writing`. It first tidies up after a writer that was killed."""

    def __init__(self, store: Store, name: str, access: int | None = None) -> None:
        self._store, self._files, self._name = store, store.files, name
        self._pointer = self._files.read(f"{name}/LATEST")
        self.log = store.log(name)
        # A prior that has only ever failed has no pointer, and its log may quote a private source.
        self._access = store.access(name) & (self._files.access(self.log.keys()[-1]) if access is None else access)
        self._sound: set[str] = set()
        self._in_doubt: list[str] = []
        self.current = ""
        with suppress(DamagedError):
            self.current = store.current(name)
            if self.current:
                store.manifest_of(name, self.current)  # Refuses a newer format before anything is written.
        self._refuse_what_is_in_the_way()
        self._reconcile()
        self._clear_leftovers()
        if access is not None and self._pointer is not None and self._access != store.access(name):
            # The pointer comes last, so that after a kill the next writer starts again.
            for key in reversed(Inventory(store, name).everything()):
                self._files.restrict(key, self._access)

    def record(self, kind: str, version: str = "", detail: str = "", rejected: str = "") -> None:
        self.log.append(Event(kind, now(), version, detail, rejected), self._access)

    def add(self, manifest: Manifest, tables: Mapping[str, pa.Table], raw: Mapping[str, bytes]) -> None:
        """Stores a version without making it current. One that is already there and whole stays as it is."""
        name, version = self._name, manifest.version
        if is_whole(self._store, name, version):
            self.restore_raw(version, raw)
            return
        documents = [document_keys(name, digest)[0] for digest in raw]
        with self._pending([*documents, *table_keys(name, version, tables)]), ThreadPoolExecutor() as threads:
            packing = threads.map(to_parquet, tables.values(), tables)
            for digest, content in raw.items():
                self._keep(document_keys(name, digest)[0], digest, content)
            contents = dict(zip(tables, packing, strict=True))
            for table, content in contents.items():
                self._write(f"{version}/{table}.parquet", content)
            checksums = {table: checksum(content) for table, content in contents.items()}
            blocks = {t: found for t in READ_BY_GROUP if (found := blocks_of(contents.get(t, b"")))}
            manifest = replace(manifest, tables=checksums, blocks=blocks, compressed=True)
            self._write(f"{version}/manifest.json", encode(manifest))

    def restore_raw(self, version: str, raw: Mapping[str, bytes]) -> None:
        """Repairs a stored version's snapshot with those of these documents that belong to it."""
        for document in self._store.manifest_of(self._name, version).documents:
            if (digest := document["sha256"]) in raw and not self._sound_copy(digest):
                self._keep(document_keys(self._name, digest)[0], digest, raw[digest])

    def keep_open(self, version: str, items: Items) -> None:
        """Replaces a version's open items, whose other columns can change while the prior does not."""
        self._write(f"open/{version}.parquet", to_parquet(items_table(self._name, items)))

    def keep_forecasts(self, version: str, table: pa.Table) -> None:
        """Writes the forecasts that a version made, unless they are there: a forecast is never rewritten."""
        if self._store.forecasts(self._name, version) is None:
            marked = _marked(table, SCORED) if has_track_record(self._store, self._name) else table
            self._write(f"forecasts/{version}.parquet", to_parquet(marked))

    def keep_track_record(self, table: pa.Table) -> None:
        """Replaces the running table that earlier forecasts are scored from."""
        if not has_track_record(self._store, self._name):
            self._refuse_if_there("track_record.parquet")
        self._write("track_record.parquet", to_parquet(_marked(table, WRITTEN_BY_STORE)))

    def keep_alerted(self, channel: str, alerted: Alerted) -> None:
        self._write(ALERTED[channel], encode(alerted))

    def publish(self, version: str, detail: str = "") -> None:
        """Makes a stored version the current one."""
        self._point_at(version)
        self.record("published", version, detail)

    def remember(self, fetch: Fetch, raw: Mapping[str, bytes]) -> None:
        """Keeps the latest documents, which may differ from any version's, for conditional GET and `--offline`."""
        name, before = self._name, self._store.fetch_record(self._name)
        places = {digest: self._sound_copy(digest) for digest in raw}
        apart = {digest: document_keys(name, digest, "fetched")[0] for digest in raw if not places[digest]}
        stale = [key for key in fetched_keys(name, before) if key not in apart.values()]
        with self._pending([*apart.values(), *stale]):
            for digest, key in apart.items():
                self._keep(key, digest, raw[digest])
            made = [*(places | apart).values(), f"{name}/open/{fetch.version}.parquet"]
            self.keep_fetch_record(replace(fetch, checksums={key: self._files.checksum(key) for key in made}))
            self._delete(stale)

    def keep_fetch_record(self, fetch: Fetch) -> None:
        self._write("fetched/index.json", encode(fetch))

    def roll_back(self, version: str = "") -> str:
        """Makes `version`, or the whole one before the current one, current again. Returns its id."""
        earlier = (v for v in reversed(self.log.lineage()) if v != self.current)
        version = version or next((v for v in earlier if is_whole(self._store, self._name, v)), "")
        if not version:
            raise InputError(f"{self._name} has no earlier version. See `baserate history {self._name}`.")
        if version == self.current:
            return version
        self._store.tables(f"{self._name}@{version}")
        rejected = ""
        with suppress(DamagedError):
            rejected = self._store.manifest_of(self._name, self.current).inputs
        # Logged first: if the pointer moved alone, the next refresh would undo the rollback.
        self.record("rolled_back", version, f"from {self.current}" if self.current else "", rejected)
        self._point_at(version)
        return version

    def drop(self, files_of_version: Mapping[str, Sequence[str]]) -> None:
        """Deletes versions that are not current, with the files that `Inventory.of_versions` gives for them."""
        with self._pending([key for keys in files_of_version.values() for key in keys]):
            for version, keys in files_of_version.items():
                self.record("pruned", version)
                self._delete(keys)

    def drop_forecasts(self, versions: Iterable[str]) -> None:
        self._delete(f"{self._name}/forecasts/{version}.parquet" for version in versions)

    def remove(self) -> None:
        """Deletes what the store wrote for this prior, and nothing else that lies in its folder."""
        inventory = Inventory(self._store, self._name)
        keys, data = list(inventory.everything()), inventory.data()
        with self._pending(data):
            self._delete([key for key in keys[:1] if key.endswith("/LATEST")] + data)
        self._delete(keys)

    def _refuse_what_is_in_the_way(self) -> None:
        """A file of the user's where the store would write one of its own."""
        refuse_other_case(self._name, (n for n in self._files.children("") if self._is_twin(n)))
        if not self.log.last_move() and not self._store.versions(self._name):
            self._refuse_if_there("LATEST")
        if not self.log.last("checked", "held") and not self._store.fetch_record(self._name):
            self._refuse_if_there("fetched/index.json")

    def _is_twin(self, other: str) -> bool:
        return other.casefold() == self._name.casefold() and (other == self._name or bool(self._store.log(other)))

    def _refuse_if_there(self, path: str) -> None:
        if self._files.checksum(f"{self._name}/{path}"):
            raise InputError(
                f"{self._store.location}/{self._name}/{path} was not written by baserate, and would be replaced. "
                "Move it, or choose another name or --store."
            )

    def _clear_leftovers(self) -> None:
        store, name = self._store, self._name
        if not pending_keys(store, name):
            self._delete(drafts(store, name, ()))
            return
        inventory = Inventory(store, name)
        self._in_doubt = inventory.in_doubt()
        self._delete(inventory.leftovers())
        self._set_pending([])

    @contextmanager
    def _pending(self, keys: list[str]) -> Iterator[None]:
        """Records the files that the block writes or deletes, since after a kill no other record may name them."""
        if keys:
            self._set_pending(keys)
        yield
        if keys:
            self._set_pending([])

    def _set_pending(self, keys: list[str]) -> None:
        if keys or self._in_doubt:
            self._write(PENDING, encode(Pending([*keys, *self._in_doubt])))
        else:
            self._files.delete(f"{self._name}/{PENDING}")

    def _reconcile(self) -> None:
        """The pointer is the truth and the log catches up with it, unless the pointer is lost or leads nowhere."""
        logged = self.log.last_move()
        if self.current == logged:
            return
        stored = self._store.versions(self._name)
        if self.current in stored:
            self.record("published", self.current)
        elif logged in stored:
            self._point_at(logged)

    def _keep(self, key: str, digest: str, content: bytes) -> None:
        """Writes a document, unless a sound copy is there."""
        if key not in self._sound and not holds_document(self._files, key, digest):
            self._files.write(key, compressed(content), self._access)
        self._sound.add(key)

    def _sound_copy(self, digest: str) -> str:
        """The key of a version's document; empty if it is missing or damaged."""
        for key in document_keys(self._name, digest):
            if key in self._sound or holds_document(self._files, key, digest):
                self._sound.add(key)
                return key
        return ""

    def _write(self, path: str, content: bytes) -> None:
        self._files.write(f"{self._name}/{path}", content, self._access)

    def _delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._files.delete(key)

    def _point_at(self, version: str) -> None:
        self._files.swap(f"{self._name}/LATEST", self._pointer, version.encode(), self._access)
        self._pointer, self.current = version.encode(), version


def _marked(table: pa.Table, mark: bytes) -> pa.Table:
    return table.replace_schema_metadata((table.schema.metadata or {}) | {mark: b""})


def is_whole(store: Store, name: str, version: str) -> bool:
    """Whether the version is stored and each of its tables matches its checksum."""
    try:
        tables = store.manifest_of(name, version).tables
    except DamagedError:
        return False
    return all(store.files.checksum(f"{name}/{version}/{table}.parquet") == tables[table] for table in tables)
