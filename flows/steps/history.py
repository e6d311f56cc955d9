"""Carrying the rows of earlier exports from the current version to the next."""

from collections.abc import Sequence

from baserate.flows.steps.acquiring import Fetched, public_addresses
from baserate.flows.steps.gate import current_version
from baserate.sources.catalog import source_from_settings
from baserate.sources.readers.history import HISTORY, without_history
from baserate.sources.source import Document, Source
from baserate.store import DamagedError, Store
from baserate.store.format import Manifest, checksum

_MEASURED = ("value", "lower", "start")


def with_earlier_rows(store: Store, source: Source, documents: Sequence[Document]) -> Sequence[Document]:
    """The documents and, for a source that keeps its history, one more with every item of the current version.

    Only the current version is asked, so one that was held or rolled back adds nothing.
    """
    documents = without_history(documents)
    if not source.settings.get("keep_history"):
        return documents
    name = source.name
    if not (version := current_version(store, name) or store.log(name).last_move()):
        return documents
    try:
        stored = store.manifest_of(name, version)
        if not _is_same_log(stored, source):
            return documents
        own = [record["sha256"] for record in stored.documents if record["address"] != HISTORY]
        if own == [checksum(document.content) for document in documents]:
            kept = [store.raw(name, record)["content"] for record in stored.documents if record["address"] == HISTORY]
            return [*documents, *(Document(HISTORY, content) for content in kept)]
        snapshot = Fetched.from_snapshot(store.snapshot(f"{name}@{version}"))
    except DamagedError as error:
        raise DamagedError(
            f"The history of {name} cannot be read, and a refresh without it would lose its older items. {error} "
            f"Or go on from the version before, with `baserate rollback {name}`."
        ) from None
    settings = {**stored.settings, "keep_history": True}
    if not stored.settings.get("keep_history"):
        settings["key"] = source.settings.get("key", "")
    history = source_from_settings(name, settings).parse(snapshot.documents).history
    return documents if history is None else [*documents, Document(HISTORY, history)]


def _is_same_log(stored: Manifest, source: Source) -> bool:
    """A name may have been added again for other data."""
    follows_on = stored.settings.get("keep_history") or stored.addresses == public_addresses(source)
    same_columns = all(
        str(stored.settings.get(key)).casefold() == str(source.settings.get(key)).casefold() for key in _MEASURED
    )
    return bool(stored.documents and follows_on and same_columns)
