"""Reading the store. Readers take no lock: a version never changes, and the pointer moves in one step."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import platformdirs
import pyarrow as pa

from baserate.priors.data.items import Items
from baserate.priors.errors import BaserateError, InputError, unknown_name
from baserate.priors.models.backtest import Backtest
from baserate.priors.models.prior import Prior
from baserate.store.atomic import PUBLIC
from baserate.store.backtests import backtest_from_table
from baserate.store.files import Disk, Files
from baserate.store.format import (
    NAME,
    VERSION,
    DamagedError,
    Event,
    Fetch,
    Manifest,
    NewerFormatError,
    check_name,
    decode,
    unseal,
)
from baserate.store.items import items_from_table
from baserate.store.log import Log, Status
from baserate.store.parquet import from_sound_parquet
from baserate.store.snapshots import document_keys, read_document
from baserate.store.version import StoredVersion, damaged

Read = TypeVar("Read")

MARKER = "store.json"
WRITTEN_BY_STORE = b"baserate_store"
"""In the metadata of a table that no other record of the store lists."""


@dataclass(frozen=True)
class Snapshot:
    """What a version was built from."""

    settings: dict[str, Any]
    addresses: list[str]
    documents: list[dict[str, Any]]
    """Each with `address`, `content`, `etag` and `last_modified`: the fields of a `sources.source.Document`."""


class Store:
    """Versioned priors in a folder or a bucket. A method's `ref` is NAME or NAME@VERSION.

    Args:
        location: A folder or `s3://bucket/prefix`. By default, BASERATE_STORE or your data folder.

    >>> import baserate
    >>> _ = baserate.save(baserate.build({"days": [3, 4, 5, 6, 9]}), "visits", store="priors")
    >>> store = Store("priors")
    >>> store.names(), store.load("visits").unit
    (['visits'], 'days')
    """

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        given = location or os.environ.get("BASERATE_STORE") or _default_folder()
        self.files = _open(os.fspath(given))
        self.location = self.files.location
        # The marker holds nothing but the format, which each manifest repeats, so damage to it stops no reader.
        with suppress(DamagedError):
            unseal(self.files.read(MARKER), f"The store {self.location}")

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    def __reduce__(self) -> tuple[type[Store], tuple[str]]:
        return Store, (self.location,)

    @property
    def catalog_path(self) -> Path:
        """Where the user's sources are listed: in the store, or for S3 in the user's settings folder."""
        if isinstance(self.files, Disk):
            return Path(self.location, "catalog.toml")
        return platformdirs.user_config_path("baserate") / f"{quote(self.location, safe='')}.toml"

    def names(self, *, unpublished: bool = False) -> list[str]:
        """The priors that have a current version; with `unpublished`, also those that only have a log."""
        return [
            name
            for name in filter(NAME.fullmatch, self.files.children(""))
            if self._has_pointer(name) or (unpublished and self.log(name))
        ]

    def current(self, name: str) -> str:
        """The current version's id; empty if there is none."""
        pointer = self.files.read(f"{check_name(name)}/LATEST")
        if pointer is None:
            return ""
        version = pointer.decode(errors="replace").strip()
        if not VERSION.fullmatch(version):
            raise DamagedError(f"{self.location}/{name}/LATEST holds no version. Run `baserate refresh {name}`.")
        return version

    def versions(self, name: str) -> list[str]:
        """The ids of the stored versions, held ones too, with the most recently used last."""
        last = {entry.version: entry for entry in self.log(name).entries}
        stored = [
            version
            for version in filter(VERSION.fullmatch, self.files.children(name))
            if (version in last and last[version].kind != "pruned") or self._has_manifest(name, version)
        ]
        return sorted(stored, key=lambda version: last[version].number if version in last else 0)

    def resolve(self, ref: str) -> tuple[str, str]:
        """The name and the full version id. VERSION may be the start of an id, or `held`."""
        name, at, wanted = ref.partition("@")
        if not at:
            if version := self.current(name):
                return name, version
            raise self.unknown(name)
        if wanted == "held" and (held := self.log(name).held()):
            return name, held.version
        if VERSION.fullmatch(wanted) and self._has_manifest(check_name(name), wanted):
            return name, wanted
        versions = self.versions(name)
        if not versions:
            raise self.unknown(name)
        matches = [version for version in versions if version.startswith(wanted.lower())]
        if len(matches) != 1 or not wanted:
            fault = "several versions that start with" if len(matches) > 1 else "no version"
            raise InputError(f"{name} has {fault} {wanted!r}. `baserate history {name}` lists its versions.")
        return name, matches[0]

    def unknown(self, name: str) -> BaserateError:
        """The error for a name that has no current version."""
        if self.versions(name):
            return DamagedError(f"{self.location}/{name}/LATEST is missing. Run `baserate refresh {name}`.")
        if failure := self.status(name).failure:
            return BaserateError(f"{name} has never been published. Its last refresh failed: {failure}")
        if names := self.names():
            return unknown_name("prior", name, names)
        return InputError(
            f"There is no prior {name!r}: the store {self.location} is empty. "
            "Fill it with `baserate refresh` (add --offline to use no network) or `baserate add`."
        )

    def manifest(self, ref: str) -> Manifest:
        return self.manifest_of(*self.resolve(ref))

    def manifest_of(self, name: str, version: str) -> Manifest:
        key = f"{name}/{version}/manifest.json"
        try:
            return decode(Manifest, self.files.read(key), f"{self.location}/{key}")
        except DamagedError as error:
            raise DamagedError(f"{error} Run `baserate refresh {name}`, or `baserate rollback {name}`.") from None

    def tables(self, ref: str, names: Iterable[str] | None = None) -> dict[str, pa.Table]:
        """The named tables, or all, of one version. The bytes that are parsed are those that passed the checksum."""
        return self._while_current(ref, partial(StoredVersion.tables, names=list(names or ())))

    def load(self, ref: str, *, lazily: bool = False) -> Prior:
        """The prior of NAME or NAME@VERSION, without its items.

        `lazily` reads a group of a large prior only when it is asked for, so the version must stay until then.
        """
        return self._while_current(ref, partial(StoredVersion.prior, lazily=lazily))

    def items(self, ref: str) -> Items | None:
        """What a version was built from; None for a stated prior. A version with no table of items gives its tally."""
        manifest = self.manifest(ref)
        wanted = "items" if "items" in manifest.tables else "observations"
        table = self.tables(f"{manifest.name}@{manifest.version}", [wanted])[wanted]
        if not len(table):
            return None
        return replace(items_from_table(table, manifest.population), unit=manifest.unit, unreadable=manifest.unreadable)

    def backtest(self, ref: str) -> Backtest:
        """How a version's backlog forecasts did at past dates; empty where it had no past, or is from 0.1.0."""
        if "backtest" not in self.manifest(ref).tables:
            return Backtest.empty()
        return backtest_from_table(self.tables(ref, ["backtest"])["backtest"])

    def open_items(self, ref: str) -> Items | None:
        """A version's open items, with their columns in the latest export that gave it; None if they are not kept."""
        table = from_sound_parquet(self.files.read("{}/open/{}.parquet".format(*self.resolve(ref))))
        return None if table is None else items_from_table(table)

    def forecast_versions(self, name: str) -> list[str]:
        """The versions whose forecasts are kept, oldest first. Forecasts outlive a version that is pruned."""
        files = set(self.files.children(f"{check_name(name)}/forecasts"))
        logged = dict.fromkeys(entry.version for entry in self.log(name).entries if entry.version)
        return [version for version in logged if f"{version}.parquet" in files]

    def forecasts(self, name: str, version: str) -> pa.Table | None:
        """The open items' forecasts as that version made them; None if they are missing or damaged."""
        return from_sound_parquet(self.files.read(f"{check_name(name)}/forecasts/{version}.parquet"))

    def track_record(self, name: str) -> pa.Table | None:
        """The running table that earlier forecasts are scored from; None if it is missing or damaged."""
        table = from_sound_parquet(self.files.read(f"{check_name(name)}/track_record.parquet"))
        return table if table is not None and WRITTEN_BY_STORE in (table.schema.metadata or {}) else None

    def access(self, *names: str) -> int:
        """The most that a copy of these priors' data may allow: PUBLIC, GROUP or PRIVATE."""
        return min((self.files.access(f"{check_name(name)}/LATEST") for name in names), default=PUBLIC)

    def log(self, name: str) -> Log:
        return Log(self.files, check_name(name))

    def history(self, name: str, *, checks: bool = False) -> list[Event]:
        """What has happened to a prior, oldest first. Checks that found nothing new are left out unless asked for."""
        log = self.log(name.partition("@")[0])
        return log.events([entry for entry in log.entries if checks or entry.kind != "checked"])

    def status(self, name: str) -> Status:
        return self.log(name.partition("@")[0]).status()

    def snapshot(self, ref: str) -> Snapshot:
        """The settings and raw documents that a version was built from. The baseline has no documents."""
        manifest = self.manifest(ref)
        documents = [self.raw(manifest.name, document) for document in manifest.documents]
        return Snapshot(dict(manifest.settings), manifest.addresses, documents)

    def fetch_record(self, name: str) -> Fetch | None:
        """What was last read and understood, whether or not it was published."""
        key = f"{check_name(name)}/fetched/index.json"
        with suppress(DamagedError):
            return decode(Fetch, self.files.read(key), f"{self.location}/{key}")
        return None

    def last_fetch(self, name: str) -> Snapshot | None:
        """The documents of `fetch_record`, if they are all whole."""
        with suppress(DamagedError):
            if fetch := self.fetch_record(name):
                folders = ("snapshots", "fetched")
                return Snapshot({}, fetch.addresses, [self.raw(name, d, folders) for d in fetch.documents])
        return None

    def raw(self, name: str, document: dict[str, str], folders: Iterable[str] = ("snapshots",)) -> dict[str, Any]:
        """A document of a manifest, with its `content` in place of its `sha256`."""
        digest = document["sha256"]
        if not digest.isalnum():
            raise DamagedError(f"A record of {name} in {self.location} names {digest!r}, which is no checksum.")
        keys = [key for folder in folders for key in document_keys(name, digest, folder)]
        for key in keys:
            if (content := read_document(self.files, key, digest)) is not None:
                return {key: value for key, value in document.items() if key != "sha256"} | {"content": content}
        raise damaged(self.files, keys, f"`baserate refresh {name}` restores it if the source still has these bytes.")

    def _while_current(self, ref: str, read: Callable[[StoredVersion], Read]) -> Read:
        """Reads one version, and starts again if it was replaced and pruned meanwhile."""
        name, version = self.resolve(ref)
        try:
            return read(StoredVersion(self.files, self.manifest_of(name, version)))
        except DamagedError:
            if self.resolve(ref) == (name, version):
                raise
            return self._while_current(ref, read)

    def _has_pointer(self, name: str) -> bool:
        """Whether there is a LATEST, sound or damaged, that is not some file of the user's."""
        pointer = self.files.read(f"{name}/LATEST")
        if pointer is None:
            return False
        return self._has_manifest(name, pointer.decode(errors="replace").strip()) or bool(self.versions(name))

    def _has_manifest(self, name: str, version: str) -> bool:
        try:
            return bool(VERSION.fullmatch(version)) and self.manifest_of(name, version).version == version
        except DamagedError:
            return False
        except NewerFormatError:
            return True


def _default_folder() -> Path:
    return platformdirs.user_data_path("baserate")


def _open(location: str) -> Files:
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        root = Path(location).expanduser().absolute()
        return Disk(root, private=root == _default_folder().absolute())
    if scheme.lower() != "s3":
        raise InputError(f"A store cannot be at {scheme}://. Give a folder or s3://bucket/prefix.")
    try:
        from baserate.store.s3 import Bucket
    except ModuleNotFoundError:
        raise InputError("A store on S3 needs boto3. Install baserate with its extra: baserate[s3].") from None
    return Bucket(location)
