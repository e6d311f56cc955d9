"""Bytes to text, and typed cells to text."""

import io
import json
import re
import shutil
from datetime import timedelta
from typing import Any

_WESTERN = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_OTHERS = "cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp850 cp874 mac_roman koi8-r cp932 euc_jp gb18030 big5 cp949"
# Left to choose, chardet reads "£12" as DOS text and "naïve" as Czech. So it may choose only where Windows-1252 would
# give many words a run of accents, or a sign or rare letter inside them.
_NOT_WESTERN = re.compile(
    rb"[\x80-\x9f\xa1-\xff]{3}|^\xdd[a-z]|^[\xb4-\xff][\xa1-\xff]$|[\x81-\x83\x86-\x90]"
    rb"|[a-zA-Z\xe7][\x84\x94\x98-\x9b\x9d-\x9f\xa1-\xa5\xb1\xb3\xb6\xb9\xba\xbe\xbf\xec\xf0\xfd\xfe][a-z\xb9]"
)
_ASCII = bytes(range(128))


def encoding_of(content: bytes) -> str:
    """chardet expects prose, so it is shown each word that is not ASCII once, without the digits of a table."""
    import chardet

    start = max(len(content) - len(content.lstrip(_ASCII)) - 40, 0)
    words = re.findall(rb"[\x40-\xff]+", content[start : content.find(b"\n", start + 2**20) + 1 or None])
    sample = [word for word in dict.fromkeys(words) if not word.isascii()]
    is_western = sum(bool(_NOT_WESTERN.search(word)) for word in sample) <= len(sample) / 3
    possible = _WESTERN if is_western else _WESTERN + _OTHERS.split()
    return chardet.detect(b" ".join(sample) + b"\n", include_encodings=possible)["encoding"] or "utf-8"


def decode(content: bytes, encoding: str = "") -> str:
    """The text of a file, in the named encoding or else the one that its bytes suggest."""
    return _opened(content, encoding, newline="").read().removeprefix("\ufeff")


def as_utf8(content: bytes, encoding: str = "") -> bytes:
    """The text of a file in UTF-8 with Unix line ends. A long file is never held as one Python string."""
    if not encoding and content.isascii() and b"\r" not in content:
        return content
    output = io.BytesIO()
    writer = io.TextIOWrapper(output, "utf-8", "replace", newline="", write_through=True)
    shutil.copyfileobj(_opened(content, encoding, newline=None), writer)
    return output.getvalue().removeprefix("\ufeff".encode())


def opening_markup(content: bytes, size: int) -> bytes:
    """The first bytes of a file that begins with a tag, else none. UTF-16 comes out as ASCII."""
    start = content[:size].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start if start.startswith(b"<") else b""


def as_text(cell: Any) -> str:
    """A cell of a header or of a column of mixed types, spelled so that its meaning is not in doubt."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds():.4f}s"
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", str(cell)):
        return f"{cell}0"  # With exactly three decimals, the point might be taken to separate thousands.
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str) if cell else ""
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _opened(content: bytes, encoding: str, newline: str | None) -> io.TextIOWrapper:
    errors = "strict" if encoding else "replace"
    return io.TextIOWrapper(io.BytesIO(content), encoding or encoding_of(content), errors, newline)
