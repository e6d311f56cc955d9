"""Compressed files: how large they are inside, and what they hold."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from baserate.priors.errors import BaserateError
from baserate.sources.source import Document, SourceError

ZIP = b"PK\x03\x04"

_OPENERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_STEP = 2**22


def check_archive(
    document: Document, check_size: Callable[[int, str], None], fault: type[BaserateError] = SourceError
) -> None:
    """Passes the unpacked size to `check_size` without holding the contents. A damaged file raises `fault`."""
    with _damage_as(fault, document):
        if document.content.startswith(ZIP):
            with zipfile.ZipFile(io.BytesIO(document.content)) as archive:
                check_size(sum(member.file_size for member in archive.infolist()), document.address)
                # A member that understates its size fails its checksum.
                if member := archive.testzip():
                    raise zipfile.BadZipFile(f"bad checksum of {member}")
        elif stream := _stream(document):
            while stream.read(_STEP):
                check_size(stream.tell(), document.address)


def decompress(document: Document) -> Document:
    """The file inside a gzip, bzip2 or xz file that `check_archive` has passed, or else the document itself."""
    stream = _stream(document)
    return Document(document.address, stream.read()) if stream else document


def _stream(document: Document) -> Any:
    content = document.content
    return next((opener(io.BytesIO(content)) for magic, opener in _OPENERS.items() if re.match(magic, content)), None)


@contextmanager
def _damage_as(fault: type[BaserateError], document: Document) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise fault(
            f"Cannot unpack {document.address}, a damaged or cut-off archive: {error}. Download or export it again."
        ) from None
