"""Compressed files and archives, within a limit on what they expand to."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from baserate.priors.errors import InputError
from baserate.sources.source import Document

LARGEST_UNPACKED = 2**30

_OPENERS: dict[bytes, Callable[[io.BytesIO], Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_TABLE_FILE = re.compile(r"(?!__MACOSX/).*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx)", re.I)
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_STEP = 2**24


def unpack(document: Document) -> list[Document]:
    """The file inside a gzip, bzip2 or xz file, the tables inside a zip file, or else the document itself."""
    try:
        for magic, opener in _OPENERS.items():
            if document.content.startswith(magic):
                return [Document(document.address, _expand(document, opener))]
        return _members(document) if document.content.startswith(b"PK\x03\x04") else [document]
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"Cannot unpack {document.address}: {error}. Download or export it again.") from None


def check_size(address: str, size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise InputError(
            f"{address} unpacks to more than {LARGEST_UNPACKED / 2**30:g} GiB, which is the limit. Save it as Parquet."
        )


def _expand(document: Document, opener: Callable[[io.BytesIO], Any]) -> bytes:
    # Measured first and kept second, so that a file past the limit costs no memory.
    with opener(io.BytesIO(document.content)) as file:
        while file.read(_STEP):
            check_size(document.address, file.tell())
        file.seek(0)
        return bytes(file.read())


def _members(document: Document) -> list[Document]:
    with zipfile.ZipFile(io.BytesIO(document.content)) as archive:
        check_size(document.address, sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        if _WORKBOOK_PARTS.intersection(names):
            return [document]
        tables = sorted(filter(_TABLE_FILE.fullmatch, names)) or names[: len(names) == 1]
        if not tables:
            raise InputError(f"{document.address} holds no CSV, JSON, Parquet or Excel file. Unpack it and name one.")
        return [Document(f"{document.address}/{name}", archive.read(name)) for name in tables]
