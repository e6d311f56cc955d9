"""Bytes to text."""


def decode(content: bytes) -> str:
    """Reads UTF-8, UTF-16 with a byte-order mark, and Windows-1252, whatever the content declares."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
