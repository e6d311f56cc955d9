"""The first steps: a source's documents, and what they hold."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from baserate.priors import InputError
from baserate.priors.data.items import Items
from baserate.sources import fetching
from baserate.sources.readers.history import without_history
from baserate.sources.source import Document, Source, SourceError
from baserate.store import DamagedError, Store
from baserate.store.store import Snapshot


@dataclass(frozen=True)
class Fetched:
    addresses: list[str]
    documents: Sequence[Document] = ()
    """Empty for the packaged baseline."""
    fresh: bool = False
    """Read from the source just now, not from the store."""

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Fetched":
        return cls(snapshot.addresses, [Document(**document) for document in snapshot.documents])


def public_addresses(source: Source) -> list[str]:
    return [fetching.redact(address) for address in source.addresses]


def is_on_this_machine(source: Source) -> bool:
    return all(map(fetching.is_local, source.addresses))


def fetch(store: Store, source: Source, mirror: str, progress: Callable[[int], None] | None) -> Fetched:
    # A service's changes are added to the current version, so one that was held or rolled back leaves no gap.
    earlier = _current_snapshot if source.service else _last_snapshot
    last = None if is_on_this_machine(source) or source.query else earlier(store, source)
    documents = fetching.fetch(source, mirror=mirror, previous=last.documents if last else (), progress=progress)
    return Fetched(public_addresses(source), documents, fresh=True)


def fetch_offline(store: Store, source: Source) -> Fetched | None:
    """The source's own files if it has any, else its last snapshot if there is one."""
    if is_on_this_machine(source):
        try:
            # A mirror that holds nothing keeps a saved page's links off the network.
            documents = fetching.fetch(source, mirror=os.devnull)
            return Fetched(public_addresses(source), documents, fresh=True)
        except InputError:
            if not _last_snapshot(store, source):
                raise
    return _last_snapshot(store, source)


def parse(source: Source, documents: Sequence[Document]) -> Items:
    return source.parse(documents)


def no_snapshot(source: Source) -> SourceError:
    where = ", ".join(public_addresses(source))
    return SourceError(f"The store has no whole snapshot of {where}. Refresh {source.name} without --offline.")


def _last_snapshot(store: Store, source: Source) -> Fetched | None:
    snapshot = store.last_fetch(source.name)
    return _if_of(source, snapshot) if snapshot else _current_snapshot(store, source)


def _current_snapshot(store: Store, source: Source) -> Fetched | None:
    with suppress(DamagedError):
        if store.current(source.name):
            return _if_of(source, store.snapshot(source.name))
    return None


def _if_of(source: Source, snapshot: Snapshot) -> Fetched | None:
    if snapshot.documents and snapshot.addresses == public_addresses(source):
        return Fetched(snapshot.addresses, without_history(Fetched.from_snapshot(snapshot).documents))
    return None
