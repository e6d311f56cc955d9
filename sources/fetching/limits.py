"""How much a source may download. Local files have no limit."""

import gzip
import io
import zipfile
import zlib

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

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"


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


def check_archive(content: bytes, address: str) -> None:
    """Measures a gzip file or a workbook without holding what it expands to, before any reader opens it."""
    try:
        if content.startswith(_GZIP):
            with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
                while stream.read(MEBIBYTE):
                    check_size(stream.tell(), address)
        elif content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_size(sum(member.file_size for member in archive.infolist()), address)
                # A member that understates its size fails its checksum.
                if archive.testzip():
                    raise zipfile.BadZipFile
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile):
        raise SourceError(f"{address} is a damaged or cut-off archive. Try again, or check the file.") from None


def gunzip(content: bytes, address: str) -> bytes:
    """The content itself, unless it is a gzip file."""
    if not content.startswith(_GZIP):
        return content
    check_archive(content, address)
    return gzip.decompress(content)
