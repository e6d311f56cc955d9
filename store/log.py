"""A prior's log: one small file an event, numbered in order, and what follows from it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from baserate.store.files import Files
from baserate.store.format import DamagedError, Event, decode, encode

# The kind and the version are in the file's name, so that one listing answers most questions about a long log.
_ENTRY = re.compile(r"(\d{8,})-([a-z_]+)(?:-([0-9a-f]+))?\.json")
_MOVES = ("published", "rolled_back")


class Entry(NamedTuple):
    number: int
    kind: str
    version: str
    key: str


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
        found = filter(None, map(_ENTRY.fullmatch, files.children(self._folder)))
        self.entries = sorted(Entry(int(m[1]), m[2], m[3] or "", f"{self._folder}/{m[0]}") for m in found)

    def append(self, event: Event) -> None:
        """The caller holds the prior's lock."""
        number = self.entries[-1].number + 1 if self.entries else 1
        key = f"{self._folder}/{number:08}-{event.kind}{'-' if event.version else ''}{event.version}.json"
        self._files.write(key, encode(event))
        self.entries.append(Entry(number, event.kind, event.version, key))

    def read(self, entry: Entry) -> Event:
        return decode(Event, self._files.read(entry.key), f"{self._files.location}/{entry.key}")

    def event(self, entry: Entry) -> Event:
        """Like `read`, but a damaged entry gives what its name says: it must not stop a refresh or a forecast."""
        with suppress(DamagedError):
            return self.read(entry)
        return Event(entry.kind, "", entry.version, "This entry of the log is damaged.")

    def last(self, *kinds: str) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.kind in kinds), None)

    def last_move(self) -> str:
        """The version that the log believes to be current."""
        entry = self.last(*_MOVES)
        return entry.version if entry else ""

    def lineage(self) -> list[str]:
        """The versions that led to the current one, oldest first, without those that a rollback left."""
        versions: list[str] = []
        for entry in self.entries:
            if entry.kind == "rolled_back" and entry.version in versions:
                del versions[versions.index(entry.version) + 1 :]
            elif entry.kind in _MOVES:
                versions = [*(version for version in versions if version != entry.version), entry.version]
        return versions

    def rejected(self) -> set[str]:
        """The inputs of the versions that were rolled back and have not been current since."""
        inputs_of: dict[str, str] = {}
        current = ""
        for entry in self.entries:
            if entry.kind == "rolled_back":
                inputs_of[current] = self.event(entry).rejected
            if entry.kind in _MOVES:
                current = entry.version
                inputs_of.pop(current, None)
        return set(inputs_of.values())

    def held(self) -> Entry | None:
        """The hold that no later check or move has settled."""
        entry = self.last("held", "checked", *_MOVES)
        if entry is None or entry.kind != "held":
            return None
        later = self.entries[self.entries.index(entry) :]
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
