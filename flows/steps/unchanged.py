"""A refresh that finds the same bytes and settings as the last one, and so needs to parse nothing."""

from dataclasses import fields, replace
from functools import cache
from pathlib import Path

from baserate import priors
from baserate.flows.steps.acquiring import Fetched
from baserate.flows.steps.candidate import document_records
from baserate.flows.steps.identity import digest, version_id
from baserate.flows.steps.publishing import FROM_SNAPSHOT, result_of
from baserate.flows.steps.result import RefreshResult
from baserate.sources.builtin import BUILTINS
from baserate.sources.source import Source
from baserate.store import Store
from baserate.store.format import Fetch, checksum
from baserate.store.writer import is_whole, writing


def fetch_of(source: Source, fetched: Fetched) -> Fetch:
    """The record of these documents, with a digest of all that a version made from them depends on.

    A reader is pure, so that is their addresses and bytes, the source's settings and the code. There is no digest for
    the baseline, nor for a source that was made in Python, whose reader may be any function.
    """
    records = document_records(fetched.documents)
    if not records or not (source.settings or source.name in BUILTINS):
        return Fetch(fetched.addresses, records)
    facts = {field.name: value for field in fields(source) if not callable(value := getattr(source, field.name))}
    documents = [(record["address"], record["sha256"]) for record in records]
    return Fetch(fetched.addresses, records, digest(documents, facts, version_id(_release())))


def is_as_before(store: Store, name: str, fetch: Fetch) -> bool:
    """Whether these very documents and settings gave the current version, and all that they gave is still whole."""
    last = store.fetch_record(name)
    if not (last and fetch.reading and last.reading == fetch.reading):
        return False
    return (
        store.files.read(f"{name}/LATEST") == last.version.encode()
        and all(store.files.checksum(key) == wanted for key, wanted in last.checksums.items())
        and is_whole(store, name, last.version)
    )


def confirm(store: Store, name: str, fetch: Fetch, fresh: bool, access: int) -> RefreshResult | None:
    """Logs the check, after `is_as_before`. None if another writer has changed the prior meanwhile."""
    with writing(store, name, access) as writer:
        last = store.fetch_record(name)
        if not last or (last.reading, last.version) != (fetch.reading, writer.current):
            return None
        if not fresh:
            return result_of(store, name, "unchanged", FROM_SNAPSHOT)
        if last.documents != fetch.documents:  # The host has given the same bytes another ETag or date.
            writer.keep_fetch_record(replace(last, documents=fetch.documents))
        writer.record("checked", writer.current, last.detail)
        return result_of(store, name, "unchanged", last.detail)


@cache
def _release() -> str:
    """A digest of the code itself, since two installs from git may carry one version number."""
    package = Path(priors.__file__).parents[1]
    files = (file for folder in ("priors", "sources", "store", "flows") for file in (package / folder).rglob("*.py"))
    return checksum(b"".join(file.read_bytes() for file in sorted(files)))
