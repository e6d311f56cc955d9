"""The store's format: the names that are allowed, and the records that lie beside the tables."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, TypeVar

from baserate.priors.errors import BaserateError, InputError

FORMAT_VERSION = 1
"""Raised only by a change that an older release would misread. New fields and tables are not such changes."""

NAME = re.compile(r"\w[\w-]{0,63}")
VERSION_DIGITS = 12
VERSION = re.compile(f"[0-9a-f]{{{VERSION_DIGITS}}}")
EXAMPLE_VERSION = "0" * VERSION_DIGITS

Record = TypeVar("Record", "Manifest", "Fetch", "Event", "Pending", "Alerted")


class DamagedError(BaserateError):
    """A file of the store is missing or is not what was written."""


class NewerFormatError(BaserateError):
    """A later release wrote this store."""


@dataclass(frozen=True)
class Fetch:
    """What a source's documents were. Their bytes are kept by checksum."""

    addresses: list[str] = field(default_factory=list)
    documents: list[dict[str, str]] = field(default_factory=list)
    """Each with `address`, `sha256`, `etag` and `last_modified`."""
    reading: str = ""
    """A digest of the documents, the settings and the release: all that decides what parsing gives."""
    version: str = ""
    """The version that they gave."""
    detail: str = ""
    """What a refresh says on finding that version unchanged."""
    checksums: Mapping[str, str] = field(default_factory=dict)
    """By key, the SHA-256 of the files outside that version's folder which were made from these documents."""


@dataclass(frozen=True)
class Alerted:
    """What one way of alerting has been told of a prior, so that it is told nothing twice."""

    conditions: list[str] = field(default_factory=list)
    """The kinds of trouble that last."""
    version: str = ""
    overdue: list[str] = field(default_factory=list)
    """A digest for each item that is open in that version, and has been reported as overdue."""
    unsent: list[list[str]] = field(default_factory=list)
    """The kind and the text of each alert that has not got through yet, oldest first."""


@dataclass(frozen=True)
class Pending:
    """Files that a writer is about to write or delete. The next writer deletes those that no record needs."""

    keys: list[str]


@dataclass(frozen=True)
class Manifest:
    """Describes one version."""

    name: str
    version: str
    inputs: str
    """A digest of all that identifies the version but for the fitter."""
    origin: str
    unit: str
    created_at: str
    n: float = 0.0
    unreadable: int = 0
    population: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    addresses: list[str] = field(default_factory=list)
    documents: list[dict[str, str]] = field(default_factory=list)
    tables: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each `<table>.parquet`."""
    blocks: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For large tables, the checksums of their blocks, so that a part can be read and checked alone."""
    compressed: bool = False
    """Whether its documents are in snapshots/, and not in raw/ as release 0.1.0 kept them."""

    @property
    def sample_size(self) -> float | None:
        """None for a prior without rows, and for a population, whose `n` is only a radix."""
        return None if self.population else self.n or None


@dataclass(frozen=True)
class Event:
    """One entry of a prior's log."""

    kind: str
    """published, checked, failed, held, rolled_back, kept (rolled back under another id), rebuilt or pruned."""
    time: str
    version: str = ""
    detail: str = ""
    rejected: str = ""
    """After a rollback, the `inputs` of the version that was left. For `kept`, those of its own version."""


def check_name(name: str) -> str:
    """The name, if it can be nothing but one folder inside the store."""
    if not NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be the name of a prior. Use up to 64 letters, digits, '_' and '-', as in 'build_times'."
        )
    return name


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def encode(record: Manifest | Fetch | Event | Pending | Alerted | None = None) -> bytes:
    """JSON that carries the format version and its own checksum."""
    return _sealed({"format_version": FORMAT_VERSION, **(asdict(record) if record else {})})


def decode(kind: type[Record], content: bytes | None, where: str) -> Record:
    values = unseal(content, where)
    return kind(**{known.name: values[known.name] for known in fields(kind) if known.name in values})


def unseal(content: bytes | None, where: str) -> dict[str, Any]:
    """The fields of a record that is whole and of a format that this release knows."""
    if content is None:
        raise DamagedError(f"{where} is missing.")
    try:
        values = dict(json.loads(content))
        is_newer = values["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise DamagedError(f"{where} cannot be read.") from None
    if is_newer:
        raise NewerFormatError(
            f"{where} has store format {values['format_version']}, and this release knows format {FORMAT_VERSION}. "
            "Upgrade baserate, or choose another --store."
        )
    values.pop("checksum", None)
    if _sealed(values) != content:
        raise DamagedError(f"{where} does not match its checksum.")
    return values


def _sealed(values: dict[str, Any]) -> bytes:
    digest = checksum(json.dumps(values, separators=(",", ":")).encode())
    return json.dumps({**values, "checksum": digest}, indent=1).encode()
