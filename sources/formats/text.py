"""Bytes to text."""

import io
import shutil

_USUAL_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030"]


def decode(content: bytes, encoding: str = "") -> str:
    """The text of a file, in the named encoding or else the one that its bytes suggest. Line ends become "\\n"."""
    return _opened(content, encoding).read().removeprefix("\ufeff")


def as_utf8(content: bytes, encoding: str = "") -> bytes:
    """The same text as `decode` gives, in UTF-8. A long file is never held as one Python string."""
    if not encoding and content.isascii() and b"\r" not in content:
        return content
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", newline="")
    shutil.copyfileobj(_opened(content, encoding), output)
    return output.detach().getvalue().removeprefix("\ufeff".encode())


def _opened(content: bytes, encoding: str) -> io.TextIOWrapper:
    import chardet

    found = (
        encoding or chardet.detect(content, include_encodings=_USUAL_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    )
    return io.TextIOWrapper(io.BytesIO(content), found or "utf-8", "strict" if encoding else "replace")
