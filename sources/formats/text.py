"""Bytes to text, and typed cells to text."""

import io
import json
import re
import shutil
from datetime import timedelta
from typing import Any

_USUAL_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030"]
# Western text has its accents among plain letters, and next to none of the bytes with which kana begin.
_NOT_WESTERN = re.compile(rb"[\x80-\x9f\xa1-\xff]{3}|(?:^| )[\xb4-\xff][\xa1-\xff](?: |$)|[\x81-\x83\x86-\x90]")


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
    name = encoding or _detected(content)
    if not encoding and not name.lower().startswith("utf") and (first := re.search(rb"[\x80-\xff]", content)):
        # In a table, a few labels repeat among digits, which misleads a detector that expects prose.
        words = re.findall(rb"[\x40-\xff]+", content[max(first.start() - 40, 0) : first.start() + 2**20])
        foreign = b" ".join(dict.fromkeys(word for word in words if not word.isascii()))
        name = _detected(foreign) if _NOT_WESTERN.search(foreign) else "cp1252"
    return io.TextIOWrapper(io.BytesIO(content), name, "strict" if encoding else "replace", newline)


def _detected(content: bytes) -> str:
    import chardet

    return (
        chardet.detect(content, include_encodings=_USUAL_ENCODINGS, max_bytes=len(content) + 1)["encoding"] or "utf-8"
    )
