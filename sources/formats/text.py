"""Bytes to text, and typed cells to text."""

import io
import json
import re
import shutil
from datetime import timedelta
from typing import Any

_USUAL_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030"]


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
    import chardet

    name = (
        encoding or chardet.detect(content, include_encodings=_USUAL_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    )
    return io.TextIOWrapper(io.BytesIO(content), name or "utf-8", "strict" if encoding else "replace", newline)
