"""Who may read the store's copies of a source."""

from collections.abc import Iterable
from pathlib import Path

from baserate.flows.destinations import access_for_rows
from baserate.priors.models.provenance import Provenance
from baserate.sources.fetching.addresses import is_local
from baserate.sources.readers.history import HISTORY
from baserate.sources.source import Source
from baserate.store import Store
from baserate.store.atomic import PRIVATE


def access_for(store: Store, source: Source, documents: Iterable[str]) -> int:
    """The most that the prior's files may allow, given the addresses of the documents that were read."""
    own = [address for address in documents if is_local(address) and address != HISTORY]
    # The rows of earlier exports stay as private as they were.
    earlier = store.access(*[source.name] * bool(source.settings.get("keep_history") and store.versions(source.name)))
    return PRIVATE if source.token_env else access_for_rows(Path(store.location), *source.addresses, *own) & earlier


def access_for_saved(store: Store, provenance: Provenance) -> int:
    """The same for a prior in memory: it was built from an address or from none, or it was loaded."""
    addresses = [provenance.source_url] if provenance.source_url else []
    loaded = [provenance.name] if provenance.version else []
    return access_for_rows(Path(store.location), *addresses) & store.access(*loaded)
