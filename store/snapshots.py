"""The documents that versions were built from: compressed with Zstandard, and named by the SHA-256 of their bytes."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from baserate.store.files import Files
from baserate.store.format import checksum

_FRAME_BYTES = 1 << 24
_QUICK_ABOVE_BYTES = 1 << 20
# Release 0.1.0 kept them uncompressed. Its `prune` empties raw/ of all that it does not know, hence another folder.
_UNCOMPRESSED_FOLDER = {"snapshots": "raw", "fetched": "fetched"}


def document_keys(name: str, digest: str, folder: str = "snapshots") -> tuple[str, str]:
    """Where a document is written, and where release 0.1.0 would have written it."""
    return f"{name}/{folder}/{digest}.zst", f"{name}/{_UNCOMPRESSED_FOLDER[folder]}/{digest}"


def compressed(content: bytes) -> Iterator[bytes]:
    """The frames of a .zst file, one at a time, so that a large document is not held twice."""
    codec = pa.Codec("zstd", 1 if len(content) > _QUICK_ABOVE_BYTES else 12)
    for start in range(0, len(content) or 1, _FRAME_BYTES):
        yield codec.compress(memoryview(content)[start : start + _FRAME_BYTES], asbytes=True)


def read_document(files: Files, key: str, digest: str) -> bytes | None:
    """None if the file is missing, or does not hold the document with this checksum."""
    content = b"".join(_pieces(files, key)) if key.endswith(".zst") else files.read(key)
    return content if content is not None and checksum(content) == digest else None


def holds_document(files: Files, key: str, digest: str) -> bool:
    """Like `read_document`, without holding the document in memory."""
    if not key.endswith(".zst"):
        return files.checksum(key) == digest
    found, exists = hashlib.sha256(), False
    for piece in _pieces(files, key):
        found.update(piece)
        exists = True
    return exists and found.hexdigest() == digest


def _pieces(files: Files, key: str) -> Iterator[bytes]:
    """As much as can be decompressed, ending with an empty piece; nothing for a file that is missing."""
    if (content := files.read(key)) is not None:
        with suppress(OSError, pa.ArrowException), pa.input_stream(pa.py_buffer(content), "zstd") as stream:
            while piece := stream.read(_FRAME_BYTES):
                yield piece
        yield b""
