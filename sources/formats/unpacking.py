"""The tables inside compressed files and archives, within a limit on what they expand to."""

import io
import re
import zipfile

from baserate.priors.errors import InputError
from baserate.sources.fetching.compression import ZIP, check_archive, decompress
from baserate.sources.source import Document

LARGEST_UNPACKED = 2**30

_TABLE_FILE = re.compile(r"(?!__MACOSX/).*\.(csv|tsv|json|jsonl|ndjson|parquet|xls[xmb]?|ods)", re.I)
_TEXT_FILE = re.compile(r"(?!__MACOSX/|.*(readme|licen[cs]e)).*\.txt", re.I)
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


def unpack(document: Document) -> list[Document]:
    """The file inside a gzip, bzip2 or xz file, the tables inside a zip file, or else the document itself."""
    check_archive(document, _check_size, InputError)
    parts = _members(document) if document.content.startswith(ZIP) else [decompress(document)]
    for part in parts:
        if part is not document:  # It may be a workbook, which is packed in turn.
            check_archive(part, _check_size, InputError)
    return parts


def _check_size(size: int, address: str) -> None:
    if size > LARGEST_UNPACKED:
        raise InputError(
            f"{address} unpacks to more than {LARGEST_UNPACKED / 2**30:g} GiB, which is the limit. Save it as Parquet."
        )


def _members(document: Document) -> list[Document]:
    with zipfile.ZipFile(io.BytesIO(document.content)) as archive:
        names = archive.namelist()
        if _WORKBOOK_PARTS.intersection(names):
            return [document]
        texts = [name for name in names if _TEXT_FILE.fullmatch(name)]
        tables = sorted(filter(_TABLE_FILE.fullmatch, names)) or sorted(texts) or names[: len(names) == 1]
        if not tables:
            raise InputError(f"{document.address} holds no CSV, JSON, Parquet or Excel file. Unpack it and name one.")
        return [Document(f"{document.address}/{name}", archive.read(name)) for name in tables]
