"""Who may read the store's copies of a source."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from baserate.priors.errors import InputError
from baserate.priors.models.provenance import Provenance
from baserate.sources.fetching.addresses import MASK, VARIABLE, is_database, is_local, list_files, redact
from baserate.sources.source import Source
from baserate.store import Store
from baserate.store.atomic import PRIVATE, PUBLIC, access_for_copies


def access_for(store: Store, source: Source, documents: Iterable[str]) -> int:
    """The most that the prior's files may allow, given the addresses of the documents that were read."""
    if source.token_env or any(map(_needs_credential, source.addresses)):
        return PRIVATE
    return access_for_copies(map(Path, filter(is_local, documents)), Path(store.location))


def access_for_saved(store: Store, provenance: Provenance) -> int:
    """The same for a prior in memory: it was built from an address or from none, or it was loaded."""
    address = provenance.source_url
    if _needs_credential(address):
        return PRIVATE
    access = store.access(provenance.name) if provenance.version else PUBLIC
    with suppress(InputError):
        if address and is_local(address):
            access &= access_for_copies(map(Path, list_files(address)), Path(store.location))
    return access


def _needs_credential(address: str) -> bool:
    return not is_local(address) and bool(
        is_database(address) or VARIABLE.search(address) or MASK in address or redact(address) != address
    )
