"""How much a source may download. Local files have no limit."""

from baserate.sources.source import SourceError

MEBIBYTE = 2**20
MOST_BYTES = 256 * MEBIBYTE
"""In one download, also after decompression."""
MOST_CRAWL_BYTES = 512 * MEBIBYTE
MOST_PAGES = 2_000
MOST_REDIRECTS = 10
MOST_SECONDS = 600
"""For one download."""
MOST_SILENT_SECONDS = 30
MOST_WAIT_SECONDS = 60
"""The longest Retry-After or Crawl-delay that is waited for."""
MOST_SERVICE_WAIT_SECONDS = 900
"""For one request to a named service, however many waits it asks for."""
MOST_SERVICE_REQUESTS = 20_000
"""Only a few fields of each reply are kept, so a service has no limit on their bytes together."""


def check_size(size: int, address: str) -> None:
    if size > MOST_BYTES:
        raise SourceError(
            f"{address} holds more than {MOST_BYTES / MEBIBYTE:g} MiB, the limit for one download after "
            "decompression. Download it yourself and give its path."
        )


def check_crawl(pages: int, size: int, address: str) -> None:
    if pages > MOST_PAGES or size > MOST_CRAWL_BYTES:
        raise SourceError(
            f"The crawl stopped at {address}: one source may fetch {MOST_PAGES:,} pages and "
            f"{MOST_CRAWL_BYTES / MEBIBYTE:g} MiB. Give fewer addresses, or save the pages and give their folder."
        )


def check_requests(requests: int, address: str) -> None:
    if requests > MOST_SERVICE_REQUESTS:
        raise SourceError(
            f"Stopped at {address}: one source may send a service {MOST_SERVICE_REQUESTS:,} requests. "
            "Narrow the address to one project, workflow or label."
        )
