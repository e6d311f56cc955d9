"""Values as text for people."""

import math
import re
import sys
from collections.abc import Mapping
from typing import Any
from unicodedata import east_asian_width

PROGRESS_LOG = "baserate.progress"
"""The logger on which the Prefect flow tells, at the level DEBUG, what each source is doing."""
# Control characters and direction overrides in a user's text could redraw the terminal or reorder what it shows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """The text with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda found: "\n" if keep_lines and found[0] == "\n" else ascii(found[0])[1:-1], text)


def width_of(text: str) -> int:
    """How many cells of a terminal the text takes: two for each East Asian character or emoji.

    >>> width_of("Bug 修正")
    8
    """
    return len(text) if text.isascii() else sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def note(text: str) -> None:
    """Tells the user something that is not data, on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def in_unit(number: str, unit: str) -> str:
    """A number as it is written, with its unit.

    >>> in_unit("1", "days"), in_unit("1.5", "days"), in_unit("1", "USD"), in_unit("3", "")
    ('1 day', '1.5 days', '1 USD', '3')
    """
    is_one = number == "1" and re.fullmatch("(.*second|minute|hour|day|week|month|year)s", unit)
    return f"{number} {unit[:-1] if is_one else unit}".strip()


def readable(value: Any) -> str:
    """A cell for people: four significant digits, and whole numbers in full."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={readable(item)}" for key, item in value.items())
    return str(value)
