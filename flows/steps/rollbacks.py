"""Recognising data that a user rolled back, also when an earlier release gave it another id."""

from contextlib import suppress

from baserate.store import DamagedError, Store
from baserate.store.format import Fetch, Manifest
from baserate.store.log import Log

ROLLED_BACK = "This data was rolled back."


def was_rolled_back_as_another_version(store: Store, log: Log, candidate: Manifest) -> bool:
    """Whether the same bytes and settings gave a version that was rolled back. Asked once, when the id is new."""
    rejected = log.rejected()
    if not rejected or not candidate.documents or any(entry.version == candidate.version for entry in log.entries):
        return False
    for version in rejected:
        with suppress(DamagedError):
            old = store.manifest_of(candidate.name, version)
            if _checksums(old) == _checksums(candidate) and dict(old.settings) == dict(candidate.settings):
                return True
    # The version may have been pruned since, and then only the record of the last fetch knows its bytes.
    fetch, last = store.fetch_record(candidate.name), log.last("checked", "held", "published", "rolled_back")
    if not fetch or not last or _checksums(fetch) != _checksums(candidate):
        return False
    with suppress(DamagedError):
        current = store.manifest_of(candidate.name, log.last_move())
        is_rejected = last.kind == "rolled_back" or log.event(last).detail.startswith(ROLLED_BACK)
        return is_rejected and _checksums(current) != _checksums(fetch) and current.settings == candidate.settings
    return False


def _checksums(record: Manifest | Fetch) -> list[str]:
    return sorted(document["sha256"] for document in record.documents)
