"""From a source's addresses to its documents."""

from baserate.sources.fetching.addresses import is_local, redact
from baserate.sources.fetching.crawl import fetch, read_address

__all__ = ["fetch", "is_local", "read_address", "redact"]
