"""A prior's log, and what follows from it: a small file for each recent event, and one table of the older ones."""

import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cached_property, lru_cache
from typing import NamedTuple

import pyarrow as pa

from baserate.store.atomic import PUBLIC
from baserate.store.files import Files
from baserate.store.format import DamagedError, Event, decode, encode
from baserate.store.parquet import from_sound_parquet, to_parquet

# The kind and the version are in the file's name, so that one listing answers most questions about a long log.
# The leading zero tells an entry from a user's 20240131-failed.json.
_ENTRY = re.compile(r"(0\d{7})-([a-z_]+)(?:-([0-9a-f]{12}))?\.json")
_KINDS = ("published", "checked", "failed", "held", "rolled_back", "kept", "rebuilt", "pruned")
ARCHIVE = "baserate-archive.parquet"
_ARCHIVE_SCHEMA = pa.schema({"number": pa.int64()} | {field.name: pa.string() for field in fields(Event)})
RECENT_ENTRIES = 100
"""When there are twice as many files as this, the older half moves to the archive."""
_MOVES = ("published", "rolled_back")


class Entry(NamedTuple):
    number: int
    kind: str
    version: str


@dataclass(frozen=True)
class Status:
    """Times are ISO 8601 in UTC. Whatever has not happened is empty text."""

    checked_at: str = ""
    """When the source was last read and its data published or found unchanged."""
    failed_at: str = ""
    failure: str = ""
    failing: bool = False
    """Whether the last failure is the latest news of the source."""
    held: str = ""
    """The version that waits for `--accept`."""
    hold_reason: str = ""


class Log:
    """The log as it was when this object was made, and what has been appended through it."""

    def __init__(self, files: Files, name: str) -> None:
        self._files = files
        self._folder = f"{name}/log"
        # Listed before the archive is read: an entry joins the archive before its file goes.
        found = filter(None, map(_ENTRY.fullmatch, files.children(self._folder)))
        named = (Entry(int(m[1]), m[2], m[3] or "") for m in found)
        self._recent = [entry for entry in named if entry.kind in _KINDS or self._is_sealed(entry)]

    @cached_property
    def entries(self) -> list[Entry]:
        """All of them, oldest first."""
        archived = self._archive().entries
        last = archived[-1].number if archived else 0
        return [*archived, *(entry for entry in self._recent if entry.number > last)]

    def __bool__(self) -> bool:
        return bool(self._recent or self.entries)

    def append(self, event: Event, access: int = PUBLIC) -> None:
        """The caller holds the prior's lock."""
        latest = self._recent or self.entries
        entry = Entry(latest[-1].number + 1 if latest else 1, event.kind, event.version)
        self._files.write(self.key(entry), encode(event), access)
        self._recent.append(entry)
        if "entries" in vars(self):
            self.entries.append(entry)
        if entry.number % RECENT_ENTRIES == 0 and len(self._recent) >= 2 * RECENT_ENTRIES:
            self._move_to_archive(self._recent[:-RECENT_ENTRIES], access)

    def key(self, entry: Entry) -> str:
        return f"{self._folder}/{entry.number:08}-{entry.kind}{'-' if entry.version else ''}{entry.version}.json"

    def keys(self) -> list[str]:
        """The log's files, oldest first."""
        return [f"{self._folder}/{ARCHIVE}", *map(self.key, self._recent)]

    def read(self, entry: Entry) -> Event:
        content = self._files.read(self.key(entry))
        if content is None and (event := self._archive().event(entry)):
            return event
        return decode(Event, content, f"{self._files.location}/{self.key(entry)}")

    def events(self, entries: list[Entry]) -> list[Event]:
        """Like `event` for each, reading the archive once."""
        archive = self._archive()
        return [archive.event(entry) or self.event(entry) for entry in entries]

    def recent(self) -> list[Entry]:
        """The entries that have files of their own."""
        return list(self._recent)

    def event(self, entry: Entry) -> Event:
        """Like `read`, but a damaged entry gives what its name says: it must not stop a refresh or a forecast."""
        with suppress(DamagedError):
            return self.read(entry)
        return Event(entry.kind, "", entry.version, "This entry of the log is damaged.")

    def last(self, *kinds: str) -> Entry | None:
        for entry in reversed(self._recent[-RECENT_ENTRIES:]):
            if entry.kind in kinds:
                return entry
        return next((entry for entry in reversed(self.entries) if entry.kind in kinds), None)

    def last_move(self) -> str:
        """The version that the log believes to be current."""
        entry = self.last(*_MOVES)
        return entry.version if entry else ""

    def lineage(self) -> list[str]:
        """The versions that led to the current one, oldest first, without those that a rollback left."""
        versions: dict[str, None] = {}
        for entry in self.entries:
            if entry.kind == "rolled_back" and entry.version in versions:
                while entry.version in versions:
                    versions.popitem()
            if entry.kind in _MOVES:
                versions.pop(entry.version, None)
                versions[entry.version] = None
        return list(versions)

    def rejected(self) -> dict[str, str]:
        """The versions that were rolled back and have not been current since, each with its `inputs`."""
        inputs_of: dict[str, str] = {}
        current = ""
        for entry in self.entries:
            if entry.kind in ("rolled_back", "kept"):
                inputs_of[entry.version if entry.kind == "kept" else current] = self.event(entry).rejected
            if entry.kind in _MOVES:
                current = entry.version
                inputs_of.pop(current, None)
        return inputs_of

    def held(self) -> Entry | None:
        """The hold that no later check or move has settled."""
        entry = self.last("held", "checked", *_MOVES)
        if entry is None or entry.kind != "held":
            return None
        later = (e for e in self.entries if e.number > entry.number)
        return None if any(e.kind == "pruned" and e.version == entry.version for e in later) else entry

    def status(self) -> Status:
        nothing = Event("", "")
        checked, failed, held = (
            self.event(entry) if entry else nothing
            for entry in (self.last("checked"), self.last("failed"), self.held())
        )
        latest = self.last("checked", "failed", "held")
        failing = latest is not None and latest.kind == "failed"
        return Status(checked.time, failed.time, failed.detail, failing, held.version, held.detail)

    def _is_sealed(self, entry: Entry) -> bool:
        with suppress(DamagedError):
            return bool(self.read(entry))
        return False

    def _archive(self) -> "_Archive":
        return _parsed_archive(self._files.read(f"{self._folder}/{ARCHIVE}"))

    def _move_to_archive(self, entries: list[Entry], access: int) -> None:
        archive = self._archive()
        if archive.is_damaged:
            return  # It may yet be restored from a backup, so it is not overwritten.
        last = archive.entries[-1].number if archive.entries else 0
        rows = [{"number": entry.number} | asdict(self.event(entry)) for entry in entries if entry.number > last]
        table = pa.concat_tables([archive.table, pa.Table.from_pylist(rows, _ARCHIVE_SCHEMA)])
        self._files.write(f"{self._folder}/{ARCHIVE}", to_parquet(table), access)
        # Release 0.1.0 reads no archive, and must not publish again what was rolled back.
        for entry in (entry for entry in entries if entry.kind != "rolled_back"):
            self._files.delete(self.key(entry))
            self._recent.remove(entry)


class _Archive:
    def __init__(self, content: bytes | None) -> None:
        table = from_sound_parquet(content)
        self.is_damaged = content is not None
        self.table = pa.Table.from_batches([], _ARCHIVE_SCHEMA)  # Not `empty_table`, which imports pandas.
        if table is not None and table.schema == _ARCHIVE_SCHEMA:
            self.table, self.is_damaged = table, False
        self.entries = list(map(Entry, *(self.table[column].to_pylist() for column in Entry._fields)))

    def event(self, entry: Entry) -> Event | None:
        row = bisect_left(self.entries, entry)
        if self.entries[row : row + 1] != [entry]:
            return None
        return Event(*(column[row].as_py() for column in self.table.columns[1:]))


_parsed_archive = lru_cache(maxsize=8)(_Archive)
