"""Changing one prior under its lock. The order of writes is what makes a kill at any point harmless."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from baserate.priors.data.items import Items
from baserate.priors.errors import InputError
from baserate.store.files import UNFINISHED
from baserate.store.format import VERSION, DamagedError, Event, Fetch, Manifest, check_name, checksum, encode, now
from baserate.store.items import items_table
from baserate.store.store import MARKER, Store

_FOLDERS = ("raw", "fetched", "open", "log")


@contextmanager
def writing(store: Store, name: str) -> Iterator[Writer]:
    """The only way to change a prior: one writer at a time."""
    with store.files.lock(check_name(name)):
        if store.files.read(MARKER) is None:
            store.files.write(MARKER, encode())
        yield Writer(store, name)


class Writer:
    """Made by `writing`. It first tidies up after a writer that was killed."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._files, self._name = store, store.files, name
        self._pointer = self._files.read(f"{name}/LATEST")
        self.log = store.log(name)
        self._kept: set[str] = set()
        self.current = ""
        with suppress(DamagedError):
            self.current = store.current(name)
            if self.current:
                store.manifest_of(name, self.current)  # Refuses a newer format before anything is written.
        self._reconcile()
        for folder in (name, *(f"{name}/{folder}" for folder in _FOLDERS)):
            for child in self._files.children(folder):
                if child.startswith(UNFINISHED):
                    self._files.delete(f"{folder}/{child}")

    def record(self, kind: str, version: str = "", detail: str = "", rejected: str = "") -> None:
        self.log.append(Event(kind, now(), version, detail, rejected))

    def add(self, manifest: Manifest, tables: Mapping[str, pa.Table], raw: Mapping[str, bytes]) -> None:
        """Stores a version without making it current. One that is already there and whole stays as it is."""
        if is_whole(self._store, self._name, manifest.version):
            self.restore_raw(manifest.version, raw)
            return
        for digest, content in raw.items():
            self._keep("raw", digest, content)
        with ThreadPoolExecutor() as threads:
            contents = dict(zip(tables, threads.map(_parquet, tables.values()), strict=True))
        manifest = replace(manifest, tables={table: checksum(content) for table, content in contents.items()})
        files = {f"{table}.parquet": content for table, content in contents.items()}
        self._files.write_folder(f"{self._name}/{manifest.version}", files | {"manifest.json": encode(manifest)})

    def restore_raw(self, version: str, raw: Mapping[str, bytes]) -> None:
        """Repairs a stored version's snapshot with those of these documents that belong to it."""
        for document in self._store.manifest_of(self._name, version).documents:
            if document["sha256"] in raw:
                self._keep("raw", document["sha256"], raw[document["sha256"]])

    def keep_open(self, version: str, items: Items) -> None:
        """Replaces a version's open items, whose other columns can change while the prior does not."""
        self._files.write(f"{self._name}/open/{version}.parquet", _parquet(items_table(self._name, items)))

    def publish(self, version: str, detail: str = "") -> None:
        """Makes a stored version the current one."""
        self._point_at(version)
        self.record("published", version, detail)

    def remember(self, fetch: Fetch, raw: Mapping[str, bytes]) -> None:
        """Keeps the latest documents, which may differ from any version's, for conditional GET and `--offline`."""
        in_versions = set(self._files.children(f"{self._name}/raw"))
        for digest, content in raw.items():
            self._keep("raw" if digest in in_versions else "fetched", digest, content)
        self._files.write(f"{self._name}/fetched/index.json", encode(fetch))
        for stale in set(self._files.children(f"{self._name}/fetched")) - (set(raw) - in_versions) - {"index.json"}:
            self._files.delete(f"{self._name}/fetched/{stale}")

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

    def drop(self, version: str) -> None:
        """Deletes the tables of a version that is not current. `drop_unused_raw` then deletes its documents."""
        self.record("pruned", version)
        self._files.delete(f"{self._name}/open/{version}.parquet")
        self._files.delete(f"{self._name}/{version}")

    def drop_unused_raw(self) -> None:
        # What a damaged manifest needs is unknown, so then everything stays.
        with suppress(DamagedError):
            manifests = [self._store.manifest_of(self._name, v) for v in self._store.versions(self._name)]
            used = {document["sha256"] for manifest in manifests for document in manifest.documents}
            for digest in set(self._files.children(f"{self._name}/raw")) - used:
                self._files.delete(f"{self._name}/raw/{digest}")

    def remove(self) -> None:
        """Deletes what the store wrote for this prior, and nothing else that lies in its folder."""
        versions = filter(VERSION.fullmatch, self._files.children(self._name))
        for child in ("LATEST", *versions, *_FOLDERS):
            self._files.delete(f"{self._name}/{child}")

    def _reconcile(self) -> None:
        """The pointer is the truth and the log catches up with it, unless the pointer is lost or leads nowhere."""
        logged, stored = self.log.last_move(), self._files.children(self._name)
        if self.current == logged:
            return
        if self.current in stored:
            self.record("published", self.current)
        elif logged in stored:
            self._point_at(logged)

    def _keep(self, folder: str, digest: str, content: bytes) -> None:
        """Writes a document unless a sound copy is there."""
        key = f"{self._name}/{folder}/{digest}"
        if key not in self._kept and self._files.checksum(key) != digest:
            self._files.write(key, content)
        self._kept.add(key)

    def _point_at(self, version: str) -> None:
        self._files.swap(f"{self._name}/LATEST", self._pointer, version.encode())
        self._pointer, self.current = version.encode(), version


def is_whole(store: Store, name: str, version: str) -> bool:
    """Whether the version is stored and each of its tables matches its checksum."""
    try:
        manifest = store.manifest_of(name, version)
        for table in manifest.tables:
            store.table_bytes(manifest, table)
    except DamagedError:
        return False
    return True


def _parquet(table: pa.Table) -> bytes:
    buffer = pa.BufferOutputStream()
    # Numbers seldom repeat, so a dictionary of them makes the file larger and slower to write.
    text = [column.name for column in table.schema if column.type == pa.string()]
    pq.write_table(table, buffer, compression="zstd", use_dictionary=text)
    return buffer.getvalue().to_pybytes()
